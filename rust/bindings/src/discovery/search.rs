//! The search over MAGs by BIC.

use ancestral_core::discovery::search::{self as core, LARGEST_DISTRICT, Settings};
use pyo3::prelude::*;

use super::knowledge::NativeKnowledge;
use crate::calculus::NativeGraph;
use crate::moments::NativeCorrelations;
use crate::runtime::Job;

/// The fields of `Settings`, in order.
type Options = (f64, f64, f64, f64, usize, u64);

#[pyclass(frozen, get_all)]
struct Found {
    mags: Vec<Py<NativeGraph>>,
    objectives: Vec<f64>,
    distances: Vec<f64>,
    reach: f64,
    edge_scores: Vec<f64>,
    work: f64,
}

#[pyfunction]
fn search(
    correlations: &NativeCorrelations,
    knowledge: &NativeKnowledge,
    options: Options,
    job: Job,
) -> PyResult<Found> {
    let (rows, edge_cost, caution, effort, models, seed) = options;
    let settings = Settings { rows, edge_cost, caution, effort, models, seed };
    let found =
        job.run(|control| core::search(&correlations.correlations, &knowledge.knowledge, settings, control))?;
    let core::Found { mags, objectives, distances, reach, edge_scores, work } = found;
    let mags = mags.into_iter().map(|mag| Py::new(job.labels.py(), NativeGraph::from(mag)));
    Ok(Found { mags: mags.collect::<PyResult<_>>()?, objectives, distances, reach, edge_scores, work })
}

/// The PAG of a MAG that agrees with the knowledge, with the marks that the knowledge adds.
#[pyfunction]
fn pag_of(mag: &NativeGraph, knowledge: &NativeKnowledge, job: Job) -> PyResult<NativeGraph> {
    Ok(job.run(|control| knowledge.knowledge.pag_of(&mag.graph, control))?.into())
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Found>()?;
    module.add_class::<NativeKnowledge>()?;
    module.add("LARGEST_DISTRICT", LARGEST_DISTRICT)?;
    module.add_function(wrap_pyfunction!(search, module)?)?;
    module.add_function(wrap_pyfunction!(pag_of, module)?)
}
