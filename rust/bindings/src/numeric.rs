//! Dense positive definite matrices.

use ancestral_core::independence::EXACT_ZERO;
use ancestral_core::numeric::{self, Cholesky, DETERMINED, submatrix};
use ancestral_core::{Control, Result};
use ndarray::{Array2, ArrayView2};
use numpy::{IntoPyArray, PyArray1, PyArray2, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::runtime::Job;

/// Up to this many rows, the work on a square matrix is over sooner than another thread could take it up.
pub const SMALL: usize = 128;

fn copied(matrix: ArrayView2<f64>, control: &Control) -> Result<Array2<f64>> {
    submatrix(matrix, &Vec::from_iter(0..matrix.nrows()), control)
}

/// It is an error unless each variable's variance, given all others, is over `floor`.
#[pyfunction]
fn inverse<'py>(
    matrix: PyReadonlyArray2<f64>,
    floor: f64,
    job: Job<'py>,
) -> PyResult<Bound<'py, PyArray2<f64>>> {
    let matrix = matrix.as_array();
    let inverse = job.run_unless(matrix.nrows() <= SMALL, |control| {
        let what = format!("inverting a matrix of {} variables", matrix.nrows());
        control.afford(16.0 * matrix.len() as f64, &what, "use fewer")?;
        numeric::inverse(copied(matrix, control)?, floor, control)
    })?;
    Ok(inverse.into_pyarray(job.labels.py()))
}

/// Reads the lower triangle. NaN if the matrix is not positive definite.
#[pyfunction]
fn inverse_diagonal<'py>(
    matrix: PyReadonlyArray2<f64>,
    job: Job<'py>,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    let matrix = matrix.as_array();
    let diagonal = job.run_unless(matrix.nrows() <= SMALL, |control| {
        match Cholesky::new(copied(matrix, control)?, 0.0, control)? {
            Ok(factor) => factor.inverse_diagonal(control),
            Err(_) => Ok(vec![f64::NAN; matrix.nrows()]),
        }
    })?;
    Ok(diagonal.into_pyarray(job.labels.py()))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("DETERMINED", DETERMINED)?;
    module.add("EXACT_ZERO", EXACT_ZERO)?;
    module.add_function(wrap_pyfunction!(inverse, module)?)?;
    module.add_function(wrap_pyfunction!(inverse_diagonal, module)?)
}
