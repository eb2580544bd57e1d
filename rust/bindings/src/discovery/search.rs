//! Learning an equivalence class by its score.

use ancestral_core::Vertex;
use ancestral_core::discovery::search::{self as core, Class, LARGEST_DISTRICT};
use pyo3::prelude::*;

use super::knowledge::NativeKnowledge;
use crate::calculus::NativeGraph;
use crate::moments::NativeCorrelations;
use crate::runtime::Job;

/// The attributes of `causal.search.Settings`.
#[derive(FromPyObject)]
struct Settings {
    rows: f64,
    edge_cost: f64,
    sample: bool,
    hidden: bool,
    selection: bool,
    effort: f64,
    models: usize,
    seed: u64,
}

/// A MAG, the graph of its class, and its weight.
type NativeClass = (Py<NativeGraph>, Py<NativeGraph>, f64);

/// The fields of the core's `Found`.
#[pyclass(frozen, get_all)]
struct Found {
    classes: Vec<NativeClass>,
    draws: Vec<NativeClass>,
    distances: Option<(Vec<f64>, f64)>,
    support: Vec<f64>,
    adjacency: Vec<f64>,
    edge_scores: Vec<f64>,
    partial_correlations: Vec<f64>,
    knowledge_cost: f64,
    completed: Option<f64>,
    work: f64,
}

impl Settings {
    fn core(self) -> core::Settings {
        let Self { rows, edge_cost, sample, hidden, selection, effort, models, seed } = self;
        core::Settings { rows, edge_cost, sample, hidden, selection, effort, models, seed }
    }
}

impl Found {
    fn new(found: core::Found, py: Python<'_>) -> PyResult<Self> {
        let wrap = |graph| Py::new(py, NativeGraph::from(graph));
        let convert = |Class { mag, graph, weight }| Ok((wrap(mag)?, wrap(graph)?, weight));
        Ok(Self {
            classes: found.classes.into_iter().map(convert).collect::<PyResult<_>>()?,
            draws: found.draws.into_iter().map(convert).collect::<PyResult<_>>()?,
            distances: found.distances,
            support: found.support,
            adjacency: found.adjacency,
            edge_scores: found.edge_scores,
            partial_correlations: found.partial_correlations,
            knowledge_cost: found.knowledge_cost,
            completed: found.completed,
            work: found.work,
        })
    }
}

#[pyfunction]
fn search(
    correlations: &NativeCorrelations,
    knowledge: &NativeKnowledge,
    settings: Settings,
    job: Job,
) -> PyResult<Found> {
    let (correlations, knowledge, settings) =
        (&correlations.correlations, &knowledge.knowledge, settings.core());
    Found::new(job.run(|control| core::search(correlations, knowledge, settings, control))?, job.labels.py())
}

#[pyfunction]
fn combine(
    correlations: &NativeCorrelations,
    numeric: Vec<Vertex>,
    draws: Vec<(PyRef<'_, NativeGraph>, f64)>,
    knowledge: &NativeKnowledge,
    settings: Settings,
    job: Job,
) -> PyResult<Found> {
    let (correlations, knowledge, settings) =
        (&correlations.correlations, &knowledge.knowledge, settings.core());
    let draws = draws.into_iter().map(|(mag, weight)| (mag.graph.clone(), weight)).collect();
    let found =
        job.run(|control| core::combine(correlations, &numeric, draws, knowledge, settings, control))?;
    Found::new(found, job.labels.py())
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Found>()?;
    module.add_class::<NativeKnowledge>()?;
    module.add("LARGEST_DISTRICT", LARGEST_DISTRICT)?;
    module.add_function(wrap_pyfunction!(combine, module)?)?;
    module.add_function(wrap_pyfunction!(search, module)?)
}
