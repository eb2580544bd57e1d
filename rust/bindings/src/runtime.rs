//! Runs core functions without the GIL, and turns their errors into Python's.

use std::collections::BTreeMap;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use ancestral_core::{Control, Error, Message, Progress, Result};
use pyo3::exceptions::{PyKeyboardInterrupt, PyRuntimeError};
use pyo3::import_exception;
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

import_exception!(ancestral.errors, DataError);
import_exception!(ancestral.errors, GraphError);

/// How often a waiting call looks for Ctrl-C and reports progress.
const POLL: Duration = Duration::from_millis(50);

/// The message with each vertex shown as the `repr` of its item in `labels`.
pub fn render(message: &Message, labels: &Bound<'_, PyAny>) -> String {
    message.render(|v| {
        labels.get_item(v).and_then(|label| label.repr()).map_or(v.to_string(), |s| s.to_string())
    })
}

pub fn exception(error: Error, labels: &Bound<'_, PyAny>) -> PyErr {
    match error {
        Error::Graph(message) => GraphError::new_err(render(&message, labels)),
        Error::Data(message) => DataError::new_err(render(&message, labels)),
        Error::Interrupted => PyKeyboardInterrupt::new_err(()),
        Error::Foreign(cause) => match cause.downcast::<PyErr>() {
            Ok(raised) => *raised,
            Err(other) => PyRuntimeError::new_err(other.to_string()),
        },
    }
}

/// Runs short work on the calling thread. It must not use rayon: the global pool does not survive a fork.
pub fn inline<T: Send>(labels: &Bound<'_, PyAny>, work: impl FnOnce() -> Result<T> + Send) -> PyResult<T> {
    labels.py().detach(work).map_err(|error| exception(error, labels))
}

/// The attributes of an `ancestral.runtime.Job`.
#[derive(FromPyObject)]
pub struct Job<'py> {
    pub labels: Bound<'py, PyAny>,
    threads: usize,
    memory: usize,
    budget: f64,
    report: Bound<'py, PyAny>,
}

impl Job<'_> {
    fn control(&self) -> Control {
        Control::with_memory(self.memory).with_budget(self.budget)
    }

    /// As `run`, but work that is `short` stays on this thread, since waking another would take longer. Such
    /// work must take its threads through `numeric::each`, if at all.
    pub fn run_unless<T: Send>(
        &self,
        short: bool,
        work: impl FnOnce(&Control) -> Result<T> + Send,
    ) -> PyResult<T> {
        let control = self.control();
        if short { inline(&self.labels, || work(&control)) } else { self.run(work) }
    }

    /// Runs `work` on a thread pool, while this thread reports progress and watches for Ctrl-C.
    pub fn run<T: Send>(&self, work: impl FnOnce(&Control) -> Result<T> + Send) -> PyResult<T> {
        if rayon::current_thread_index().is_some() {
            // A user's test has called back into the library. Waiting for the pool here would be waiting
            // for this very thread.
            return self.run_unless(true, work);
        }
        let (pool, control) = (pool(self.threads)?, &self.control());
        let report = self.report.as_unbound();
        let watch = |py: Python<'_>| {
            py.check_signals()?;
            let Progress { stage, done, total } = control.progress();
            report.call1(py, (stage, done, total))
        };
        let outcome = self.labels.py().detach(|| {
            pool.in_place_scope(|scope| {
                let (sender, receiver) = mpsc::channel();
                scope.spawn(move |_| drop(sender.send(work(control))));
                loop {
                    match receiver.recv_timeout(POLL) {
                        Ok(result) => return result,
                        // The work panicked; the scope passes that on.
                        Err(RecvTimeoutError::Disconnected) => return Err(Error::Interrupted),
                        Err(RecvTimeoutError::Timeout) => {}
                    }
                    if let Err(raised) = Python::attach(watch) {
                        control.stop();
                        return Err(Error::Foreign(Box::new(raised)));
                    }
                }
            })
        });
        outcome.map_err(|error| exception(error, &self.labels))
    }
}

/// Pools are kept by process, because a forked child inherits its parent's pools without their threads.
/// The lock is taken only under the GIL, so no fork happens while it is held.
fn pool(threads: usize) -> PyResult<Arc<ThreadPool>> {
    static POOLS: Mutex<BTreeMap<(u32, usize), Arc<ThreadPool>>> = Mutex::new(BTreeMap::new());
    let mut pools = POOLS.lock().expect("nothing panics under this lock");
    let key = (std::process::id(), threads);
    if let Some(pool) = pools.get(&key) {
        return Ok(pool.clone());
    }
    let built = ThreadPoolBuilder::new().num_threads(threads).build();
    let pool =
        built.map_err(|error| PyRuntimeError::new_err(format!("cannot start {threads} threads: {error}")))?;
    Ok(pools.entry(key).or_insert(Arc::new(pool)).clone())
}
