//! Fitting, and the factorizations behind deviances and standard errors.

use ancestral_core::likelihood::{self, Cholesky, Fitting};
use ancestral_core::{Control, Result, Vertex};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::calculus::NativeGraph;
use crate::data::{NativeCorrelations, indices};
use crate::runtime::{Job, inline};

/// Runs `work` on this thread if it is `short`, since waking another would take longer than the work.
fn run<T: Send>(job: &Job, short: bool, work: impl FnOnce(&Control) -> Result<T> + Send) -> PyResult<T> {
    if short { inline(&job.labels, || work(&Control::default())) } else { job.run(work) }
}

#[pyclass(frozen, get_all)]
struct Estimates {
    vertices: Py<PyArray1<f64>>,
    edges: Py<PyArray1<f64>>,
    objective: f64,
    sweeps: usize,
    unconverged: Vec<Vertex>,
    multimodal: Vec<Vertex>,
}

#[pyfunction]
fn fit(
    graph: &NativeGraph,
    correlations: &NativeCorrelations,
    columns: PyReadonlyArray1<i64>,
    most_sweeps: usize,
    job: Job,
) -> PyResult<Estimates> {
    let (py, columns) = (columns.py(), &indices(&columns));
    let fitting =
        Fitting { graph: &graph.graph, correlations: &correlations.correlations, columns, most_sweeps };
    let found = run(&job, columns.len() <= 12, |control| fitting.estimates(control))?;
    Ok(Estimates {
        vertices: found.vertices.into_pyarray(py).unbind(),
        edges: found.edges.into_pyarray(py).unbind(),
        objective: found.objective,
        sweeps: found.sweeps,
        unconverged: found.unconverged,
        multimodal: found.multimodal,
    })
}

#[pyfunction]
fn saturated_objective(
    correlations: &NativeCorrelations,
    columns: PyReadonlyArray1<i64>,
    job: Job,
) -> PyResult<Option<f64>> {
    let columns = indices(&columns);
    run(&job, columns.len() <= 100, |control| {
        likelihood::saturated_objective(&correlations.correlations, &columns, control)
    })
}

/// For each part of the undirected subgraph: its vertices, how many it shares, and whether it is complete.
#[pyfunction]
fn decompose(graph: &NativeGraph, job: Job) -> PyResult<Vec<(Vec<Vertex>, usize, bool)>> {
    let parts = job.run(|control| likelihood::decompose(&graph.graph, control))?;
    Ok(parts.into_iter().map(|part| (part.vertices, part.shared, part.complete)).collect())
}

/// `None` if the matrix is not positive definite.
#[pyfunction]
fn inverse_diagonal(matrix: PyReadonlyArray2<f64>, job: Job) -> PyResult<Option<Vec<f64>>> {
    let matrix = matrix.as_array();
    run(&job, matrix.nrows() <= 200, |control| {
        Cholesky::new(matrix.to_owned(), control)?.map(|factor| factor.inverse_diagonal(control)).transpose()
    })
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Estimates>()?;
    module.add_function(wrap_pyfunction!(fit, module)?)?;
    module.add_function(wrap_pyfunction!(saturated_objective, module)?)?;
    module.add_function(wrap_pyfunction!(decompose, module)?)?;
    module.add_function(wrap_pyfunction!(inverse_diagonal, module)?)
}
