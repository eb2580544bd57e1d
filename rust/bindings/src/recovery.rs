//! `recover`.

use ancestral_core::recovery;
use numpy::{IntoPyArray, PyArray2};
use pyo3::prelude::*;

use crate::levelwise::edge_rows;
use crate::moments::NativeCorrelations;
use crate::runtime::Job;

/// The edges, and for each its partial correlation and log odds.
type EdgesAndEvidence<'py> = (Bound<'py, PyArray2<i64>>, Bound<'py, PyArray2<f64>>);

#[pyfunction]
pub fn recover<'py>(
    correlations: &NativeCorrelations,
    skewness: Vec<f64>,
    factors: usize,
    fdr: Option<f64>,
    job: Job<'py>,
) -> PyResult<EdgesAndEvidence<'py>> {
    let py = job.labels.py();
    let found =
        job.run(|control| recovery::recover(&correlations.correlations, &skewness, factors, fdr, control))?;
    let evidence: Vec<[f64; 2]> =
        found.iter().map(|edge| [edge.partial_correlation, edge.log_odds]).collect();
    Ok((
        edge_rows(found.iter().map(|edge| (edge.a, edge.b))).into_pyarray(py),
        ndarray::Array2::from(evidence).into_pyarray(py),
    ))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(recover, module)?)
}
