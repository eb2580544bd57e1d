//! Fitting, forward selection, and a model's equations.

use ancestral_core::Vertex;
use ancestral_core::likelihood::{self, Fitting, MOST_SWEEPS, Selection};
use numpy::{IntoPyArray, PyArray1, PyArray2, PyReadonlyArray1, PyReadonlyArray2, PyReadwriteArray2};
use pyo3::prelude::*;

use crate::calculus::NativeGraph;
use crate::moments::{NativeCorrelations, indices};
use crate::numeric::SMALL;
use crate::runtime::Job;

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
    let found = job.run_unless(columns.len() <= 12, |control| fitting.estimates(control))?;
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
    job.run_unless(columns.len() <= SMALL, |control| {
        likelihood::saturated_objective(&correlations.correlations, &columns, control)
    })
}

/// For each part of the undirected subgraph: its vertices, how many it shares, and whether it is complete.
#[pyfunction]
fn decompose(graph: &NativeGraph, job: Job) -> PyResult<Vec<(Vec<Vertex>, usize, bool)>> {
    let parts = job.run_unless(graph.graph.vertex_count() <= SMALL, |control| {
        likelihood::decompose(&graph.graph, control)
    })?;
    Ok(parts.into_iter().map(|part| (part.vertices, part.shared, part.complete)).collect())
}

/// The lower triangle of the information about the entries `[a, b]` of a matrix with this inverse.
#[pyfunction]
fn information<'py>(
    inverse: PyReadonlyArray2<f64>,
    a: PyReadonlyArray1<i64>,
    b: PyReadonlyArray1<i64>,
    job: Job<'py>,
) -> PyResult<Bound<'py, PyArray2<f64>>> {
    let (inverse, entries) = (inverse.as_array(), Vec::from_iter(indices(&a).into_iter().zip(indices(&b))));
    let found = job.run_unless(entries.len() <= 2 * SMALL, |control| {
        likelihood::information(inverse, &entries, control)
    })?;
    Ok(found.into_pyarray(job.labels.py()))
}

/// Adds `weights[i]` times row `sources[i]` to row `targets[i]`, for each i in turn.
#[pyfunction]
fn propagate(
    mut rows: PyReadwriteArray2<f64>,
    targets: PyReadonlyArray1<i64>,
    sources: PyReadonlyArray1<i64>,
    weights: PyReadonlyArray1<f64>,
    job: Job,
) -> PyResult<()> {
    let ends = indices(&targets).into_iter().zip(indices(&sources));
    let terms: Vec<_> =
        ends.zip(weights.as_array()).map(|((to, from), &weight)| (to, from, weight)).collect();
    let rows = rows.as_array_mut();
    job.run_unless(terms.len() * rows.ncols() < 500_000, |control| {
        likelihood::propagate(rows, &terms, control)
    })
}

#[pyclass(name = "Selection")]
struct NativeSelection {
    selection: Selection,
    is_small: bool,
}

#[pymethods]
impl NativeSelection {
    #[new]
    fn new(correlations: &NativeCorrelations, columns: PyReadonlyArray1<i64>, job: Job) -> PyResult<Self> {
        let columns = indices(&columns);
        let is_small = columns.len() <= 32;
        let selection = job.run_unless(is_small, |control| {
            correlations.correlations.table(&columns, control).map(Selection::new)
        })?;
        Ok(Self { selection, is_small })
    }

    fn step(&mut self, job: Job) -> PyResult<Option<(Vertex, Vertex, f64)>> {
        job.run_unless(self.is_small, |control| self.selection.step(control))
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("MOST_SWEEPS", MOST_SWEEPS)?;
    module.add_class::<Estimates>()?;
    module.add_class::<NativeSelection>()?;
    module.add_function(wrap_pyfunction!(information, module)?)?;
    module.add_function(wrap_pyfunction!(propagate, module)?)?;
    module.add_function(wrap_pyfunction!(fit, module)?)?;
    module.add_function(wrap_pyfunction!(saturated_objective, module)?)?;
    module.add_function(wrap_pyfunction!(decompose, module)?)
}
