//! What a long computation shares with whoever waits for it: a stop flag, progress, and limits on memory
//! and work.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};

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
    /// During `within`: the work that is allowed, and that which is spent.
    is_metered: AtomicBool,
    allowed: AtomicU64,
    spent: AtomicU64,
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

    /// Runs `task` until it has spent more than `allowed`. Returns its result and its work, or `None` if it
    /// was cut off. Calls must not overlap.
    pub fn within<T>(&self, allowed: f64, task: impl FnOnce() -> Result<T>) -> Result<Option<(T, f64)>> {
        self.allowed.store(allowed as u64, Relaxed);
        self.spent.store(0, Relaxed);
        self.is_metered.store(true, Relaxed);
        let result = task();
        self.is_metered.store(false, Relaxed);
        let spent = self.spent.load(Relaxed);
        match result {
            Err(Error::Interrupted) if spent > allowed as u64 => self.check().map(|()| None),
            result => result.map(|found| Some((found, spent as f64))),
        }
    }

    /// During `within`, counts `steps` of progress that took `work`. At other times it only checks for a
    /// stop.
    #[inline]
    pub fn spend(&self, steps: u64, work: u64) -> Result<()> {
        if self.is_metered.load(Relaxed) {
            self.done.fetch_add(steps as usize, Relaxed);
            if self.spent.fetch_add(work, Relaxed) + work > self.allowed.load(Relaxed) {
                return Err(Error::Interrupted);
            }
        }
        self.check()
    }

    pub fn progress(&self) -> Progress {
        let (stage, total) = self.stage.lock().expect("nothing panics under this lock").clone();
        let done = self.done.load(Relaxed);
        Progress { stage, done: if total > 0 { done.min(total) } else { done }, total }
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
