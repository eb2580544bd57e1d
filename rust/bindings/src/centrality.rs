//! Shortest paths in a weighted network.

use ancestral_core::{Vertex, centrality};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::runtime::Job;

type Column<'py> = Bound<'py, PyArray1<f64>>;

/// The arrays are those of a symmetric matrix of edge lengths, in compressed rows. Returns the sums of
/// distances, and of paths through each vertex.
#[pyfunction]
fn path_sums<'py>(
    starts: PyReadonlyArray1<i64>,
    columns: PyReadonlyArray1<i64>,
    lengths: PyReadonlyArray1<f64>,
    sources: Vec<(Vertex, f64)>,
    job: Job<'py>,
) -> PyResult<(Column<'py>, Column<'py>)> {
    let (starts, columns, lengths) = (starts.as_slice()?, columns.as_slice()?, lengths.as_slice()?);
    let sums = job.run_unless(sources.len() * columns.len() < 100_000, |control| {
        let row = |span: &[i64]| {
            (span[0] as usize..span[1] as usize).map(|i| (columns[i] as Vertex, lengths[i])).collect()
        };
        centrality::path_sums(&starts.windows(2).map(row).collect::<Vec<_>>(), &sources, control)
    })?;
    let py = job.labels.py();
    Ok((sums.distance.into_pyarray(py), sums.through.into_pyarray(py)))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(path_sums, module)?)
}
