//! The theory of undirected graphs.

use ancestral_core::{Vertex, independence};
use pyo3::prelude::*;

use super::{NativeGraph, run};
use crate::runtime::Job;

#[pyfunction]
fn separability(native: &NativeGraph, pair: Option<(Vertex, Vertex)>, job: Job) -> PyResult<usize> {
    let graph = &native.graph;
    run(graph, &job, |control| match pair {
        Some((u, v)) => graph.separability_of(u, v, control),
        None => graph.separability(control),
    })
}

#[pyfunction]
fn between(py: Python<'_>, native: &NativeGraph, u: Vertex, v: Vertex) -> Vec<Vertex> {
    py.detach(|| native.graph.between(u, v))
}

/// `None` if there are more than `limit`. They are counted before any is stored.
#[pyfunction]
fn paths(
    native: &NativeGraph,
    u: Vertex,
    v: Vertex,
    limit: usize,
    job: Job,
) -> PyResult<Option<Vec<Vec<Vertex>>>> {
    /// What a vertex of a path takes here and in the table.
    const BYTES: f64 = 64.0;
    job.run(|control| {
        let (mut count, mut vertices, mut paths) = (0, 0, Vec::new());
        native.graph.each_path(u, v, control, |path| {
            (count, vertices) = (count + 1, vertices + path.len());
            count <= limit
        })?;
        if count > limit {
            return Ok(None);
        }
        control.afford(vertices as f64 * BYTES, "the table of paths", "use fewer variables")?;
        native.graph.each_path(u, v, control, |path| {
            paths.push(path.to_vec());
            true
        })?;
        Ok(Some(paths))
    })
}

#[pyfunction]
fn critical_correlation(alpha: f64, rows: f64, order: usize) -> f64 {
    independence::critical_correlation(alpha, rows, order)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(separability, module)?)?;
    module.add_function(wrap_pyfunction!(between, module)?)?;
    module.add_function(wrap_pyfunction!(paths, module)?)?;
    module.add_function(wrap_pyfunction!(critical_correlation, module)?)
}
