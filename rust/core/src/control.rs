//! What a long computation shares with whoever waits for it: a stop flag, progress, and limits on memory
//! and work.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use crate::{Error, Result};

#[derive(Debug, Default)]
pub struct Control {
    stopped: AtomicBool,
    stage: Mutex<(String, usize)>,
    done: AtomicUsize,
    /// Bytes that one request may take; `None` is no limit.
    memory: Option<usize>,
    /// The multiple of a learner's default work that it may do; `None` is the default itself.
    budget: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Progress {
    pub stage: String,
    pub done: usize,
    pub total: usize,
}

impl Control {
    pub fn with_memory(bytes: usize) -> Self {
        Self { memory: Some(bytes), ..Self::default() }
    }

    pub fn with_budget(self, multiple: f64) -> Self {
        Self { budget: Some(multiple), ..self }
    }

    /// The work that a learner may do, given its `default` in any unit. It may be infinite.
    pub fn budget(&self, default: f64) -> f64 {
        default * self.budget.unwrap_or(1.0)
    }

    pub fn stop(&self) {
        self.stopped.store(true, Relaxed);
    }

    /// Fails once the work has been stopped. It costs one load, so inner loops may call it.
    #[inline]
    pub fn check(&self) -> Result<()> {
        if self.stopped.load(Relaxed) { Err(Error::Interrupted) } else { Ok(()) }
    }

    /// Starts a stage of `total` steps.
    pub fn begin(&self, stage: impl Into<String>, total: usize) {
        *self.stage.lock().expect("nothing panics under this lock") = (stage.into(), total);
        self.done.store(0, Relaxed);
    }

    /// Counts finished steps, then checks for a stop.
    pub fn advance(&self, steps: usize) -> Result<()> {
        self.done.fetch_add(steps, Relaxed);
        self.check()
    }

    pub fn progress(&self) -> Progress {
        let (stage, total) = self.stage.lock().expect("nothing panics under this lock").clone();
        Progress { stage, done: self.done.load(Relaxed), total }
    }

    /// Refuses work that would need more memory than there is. `remedy` says what to do instead.
    pub fn afford(&self, bytes: f64, what: &str, remedy: &str) -> Result<()> {
        if self.has_room(bytes) {
            return Ok(());
        }
        let (needed, free) = (bytes / 1e9, self.memory.unwrap_or(0) as f64 / 1e9);
        Err(Error::data(
            format!("{what} needs {needed:.1} GB of memory and {free:.1} GB are free; {remedy}"),
            [],
        ))
    }

    pub fn has_room(&self, bytes: f64) -> bool {
        self.memory.is_none_or(|limit| bytes <= limit as f64)
    }
}
