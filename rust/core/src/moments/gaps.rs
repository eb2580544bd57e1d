//! The expectation step of the EM algorithm for Gaussian rows with missing values.
//!
//! With precision K, the missing part m of a centered row x has covariance (K_mm)⁻¹ given the observed
//! part o, and mean −(K_mm)⁻¹ K_mo x_o.

use nalgebra::{DMatrix, DVector};
use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis};

use crate::numeric::{add_multiple, dot, each, vectorized};
use crate::{Control, Error, Result};

/// The rows are cut into at most this many tasks, whatever the number of threads.
const TASKS: usize = 8;

/// Replaces each NaN of the centered `rows` by its expectation. Returns what the missing cells add to the
/// expected sums of products, beyond what zeros in their place give. Both arrays are in row-major order.
pub fn fill_gaps(
    mut rows: ArrayViewMut2<f64>,
    precision: ArrayView2<f64>,
    control: &Control,
) -> Result<Array2<f64>> {
    let (n, p) = rows.dim();
    let task = |mut rows: ArrayViewMut2<f64>| {
        // Half of a symmetric matrix: the whole is this plus its transpose.
        let mut half = Array2::zeros((p, p));
        for row in rows.rows_mut() {
            control.check()?;
            fill(row.into_slice().expect("row-major"), precision, &mut half)?;
        }
        Ok(half)
    };
    let parts = each(rows.axis_chunks_iter_mut(Axis(0), n.div_ceil(TASKS).max(1024)).collect(), task)?;
    let half = parts.into_iter().fold(Array2::zeros((p, p)), |total, part| total + part);
    Ok(&half + &half.t())
}

fn fill(row: &mut [f64], precision: ArrayView2<f64>, half: &mut Array2<f64>) -> Result<()> {
    let missing: Vec<usize> = (0..row.len()).filter(|&v| row[v].is_nan()).collect();
    if missing.is_empty() {
        return Ok(());
    }
    missing.iter().for_each(|&v| row[v] = 0.0);
    let size = missing.len();
    let pull =
        DVector::from_fn(size, |i, _| -dot(precision.row(missing[i]).to_slice().expect("row-major"), row));
    let covariance = DMatrix::from_fn(size, size, |i, j| precision[[missing[i], missing[j]]])
        .cholesky()
        .ok_or_else(|| Error::data("the columns with missing values are linearly dependent; drop one", []))?
        .inverse();
    let mean = &covariance * pull;
    for (i, &a) in missing.iter().enumerate() {
        let sums = half.row_mut(a).into_slice().expect("row-major");
        vectorized(
            #[inline(always)]
            || add_multiple(sums, mean[i], row),
        );
        for (j, &b) in missing.iter().enumerate() {
            sums[b] += 0.5 * (covariance[(i, j)] + mean[i] * mean[j]);
        }
    }
    missing.iter().zip(&mean).for_each(|(&v, &value)| row[v] = value);
    Ok(())
}
