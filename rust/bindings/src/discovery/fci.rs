//! FCI and RFCI.

use ancestral_core::Vertex;
use ancestral_core::discovery::fci::{self, ColliderRule, Method, Options, Source};
use numpy::IntoPyArray;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::knowledge::NativeKnowledge;
use crate::calculus::NativeGraph;
use crate::independence::{NativeTest, evidence};
use crate::moments::NativeCorrelations;
use crate::runtime::Job;

/// The attributes of `causal.fci_runs.Settings`.
#[derive(FromPyObject)]
struct Settings {
    method: String,
    alpha: f64,
    colliders: String,
    max_order: Option<usize>,
    max_candidates: Option<usize>,
    selection: bool,
}

/// The fields of the core's `Discovery`. Those of `separated` become arrays: `pairs`, their `outcomes`, the
/// `sizes` of their sets (-1 for none) and the `sets` one after another.
#[pyfunction]
fn discover<'py>(
    test: &NativeTest,
    knowledge: &NativeKnowledge,
    settings: Settings,
    correlations: Option<Py<NativeCorrelations>>,
    oracle: Option<(Py<NativeGraph>, Vec<Vertex>, Vec<Vertex>)>,
    job: Job<'py>,
) -> PyResult<Bound<'py, PyDict>> {
    let Settings { alpha, max_order, max_candidates, selection, .. } = settings;
    let method = if settings.method == "RFCI" { Method::Rfci } else { Method::Fci { max_candidates } };
    let colliders = match settings.colliders.as_str() {
        "first" => ColliderRule::First,
        "conservative" => ColliderRule::Conservative,
        _ => ColliderRule::Majority,
    };
    let correlations = correlations.as_ref().map(|native| &native.get().correlations);
    let source = match &oracle {
        Some((native, observed, selected)) => {
            Source::Oracle { graph: &native.get().graph, observed, selected }
        }
        None if correlations.is_some_and(|all| all.rows().is_infinite()) => Source::Exact,
        None => Source::Sample(correlations),
    };
    let options = Options { method, colliders, max_order, selection, source };
    let found =
        job.run(|control| fci::discover(test.at(alpha).as_ref(), &knowledge.knowledge, options, control))?;
    let (py, separated) = (job.labels.py(), &found.separated);
    let (pairs, outcomes, sizes): (Vec<_>, Vec<_>, Vec<_>) = py.detach(|| {
        let size = |pair: &fci::Separated| pair.given.as_ref().map_or(-1, |set| set.len() as i32);
        separated
            .iter()
            .map(|pair| ([pair.a as u32, pair.b as u32], evidence(pair.outcome), size(pair)))
            .collect()
    });
    let sets: Vec<u32> =
        separated.iter().flat_map(|pair| pair.given.iter().flatten()).map(|&w| w as u32).collect();
    let weakest: Vec<_> = found.weakest.into_iter().map(evidence).collect();
    let fields = PyDict::new(py);
    fields.set_item("graph", NativeGraph::from(found.graph))?;
    fields.set_item("member", NativeGraph::from(found.member))?;
    fields.set_item("by_rules", NativeGraph::from(found.by_rules))?;
    fields.set_item("given_up", found.given_up)?;
    fields.set_item("weakest", ndarray::Array2::from(weakest).into_pyarray(py))?;
    fields.set_item("pairs", ndarray::Array2::from(pairs).into_pyarray(py))?;
    fields.set_item("outcomes", ndarray::Array2::from(outcomes).into_pyarray(py))?;
    fields.set_item("sizes", sizes.into_pyarray(py))?;
    fields.set_item("sets", sets.into_pyarray(py))?;
    fields.set_item("ambiguous", found.ambiguous)?;
    fields.set_item("cut_short", found.cut_short)?;
    fields.set_item("over_budget", found.over_budget)?;
    fields.set_item("votes_skipped", found.votes_skipped)?;
    fields.set_item("bounded", found.bounded.edges)?;
    fields.set_item("bound_by_budget", found.bounded.by_budget)?;
    fields.set_item("unmet", found.unmet)?;
    Ok(fields)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(discover, module)?)
}
