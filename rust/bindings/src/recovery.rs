//! `recover`.

use std::collections::HashMap;

use ancestral_core::Vertex;
use ancestral_core::recovery::{self, Request, Tuning};
use numpy::{IntoPyArray, PyArray1, PyArray2};
use pyo3::prelude::*;

use crate::levelwise::edge_rows;
use crate::moments::NativeCorrelations;
use crate::runtime::Job;

/// The candidate pairs, most probable first; their log odds; the partial correlations of those that are
/// chosen, which come first; and the number of rounds, if the budget ended them.
type Recovered<'py> =
    (Bound<'py, PyArray2<i64>>, Bound<'py, PyArray1<f64>>, Bound<'py, PyArray1<f64>>, Option<u32>);

/// `tuning` replaces some of the tuned numbers, for the ablation.
#[pyfunction]
#[pyo3(signature = (correlations, job, *, factors=0, regulators=None, fdr=None, seed=0, tuning=HashMap::new()))]
pub fn recover<'py>(
    correlations: &NativeCorrelations,
    job: Job<'py>,
    factors: usize,
    regulators: Option<Vec<Vertex>>,
    fdr: Option<f64>,
    seed: u64,
    tuning: HashMap<String, f64>,
) -> PyResult<Recovered<'py>> {
    let py = job.labels.py();
    let mut request = Request { factors, regulators, fdr, seed, tuning: Tuning::default() };
    let (posterior, partials) = job.run(|control| {
        tuning.iter().try_for_each(|(name, &value)| request.tuning.set(name, value))?;
        recovery::recover(&correlations.correlations, &request, control)
    })?;
    Ok((
        edge_rows(posterior.pairs.iter().map(|pair| (pair.a, pair.b))).into_pyarray(py),
        PyArray1::from_iter(py, posterior.pairs.iter().map(|pair| pair.log_odds)),
        partials.into_pyarray(py),
        posterior.unsettled_after,
    ))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(recover, module)?)
}
