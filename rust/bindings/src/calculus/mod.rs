//! Graphs and the questions that are asked of them.

mod adjacencies;
mod labeled;
mod native;
mod queries;
mod separation;
mod transform;

use ancestral_core::graph::Graph;
use ancestral_core::{Control, Result};
use pyo3::prelude::*;

use crate::runtime::Job;

pub use native::NativeGraph;

/// Up to this many vertices, work of polynomial cost is over sooner than another thread could take it up.
const SMALL: usize = 64;

fn run<T: Send>(graph: &Graph, job: &Job, work: impl FnOnce(&Control) -> Result<T> + Send) -> PyResult<T> {
    job.run_unless(graph.vertex_count() <= SMALL, work)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<NativeGraph>()?;
    module.add_class::<labeled::Labeled>()?;
    module.add_class::<queries::Queries>()?;
    adjacencies::register(module)?;
    separation::register(module)?;
    transform::register(module)
}
