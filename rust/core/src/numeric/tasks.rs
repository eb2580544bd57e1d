//! Work that takes threads only if its caller has them.

use rayon::prelude::*;

use crate::Result;

/// Runs `work` on each item: on the current thread pool if there is one, or else on this thread.
pub fn each<T: Send, U: Send>(items: Vec<T>, work: impl Fn(T) -> Result<U> + Sync + Send) -> Result<Vec<U>> {
    if items.len() > 1 && rayon::current_thread_index().is_some() {
        items.into_par_iter().map(work).collect()
    } else {
        items.into_iter().map(work).collect()
    }
}
