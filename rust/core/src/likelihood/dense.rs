//! The Cholesky factor of a large matrix, by panels, so that it runs on threads and can be stopped.

use nalgebra::DMatrix;
use ndarray::linalg::general_mat_mul;
use ndarray::{Array2, Axis, s};
use rayon::prelude::*;

use crate::{Control, Result};

const PANEL: usize = 96;

/// Runs `work` on each item: on the current thread pool if there is one, or else on this thread.
pub fn each<T: Send, U: Send>(items: Vec<T>, work: impl Fn(T) -> Result<U> + Sync + Send) -> Result<Vec<U>> {
    if items.len() > 1 && rayon::current_thread_index().is_some() {
        items.into_par_iter().map(work).collect()
    } else {
        items.into_iter().map(work).collect()
    }
}

pub struct Cholesky {
    /// L below the diagonal blocks, and in them the inverses of L's own.
    lower: Array2<f64>,
    pub log_determinant: f64,
    /// The least variance of a variable given those before it.
    pub least_pivot: f64,
}

impl Cholesky {
    /// `None` if the matrix is not positive definite.
    pub fn new(mut matrix: Array2<f64>, control: &Control) -> Result<Option<Self>> {
        let size = matrix.nrows();
        let (mut log_determinant, mut least_pivot) = (0.0, f64::INFINITY);
        for start in (0..size).step_by(PANEL) {
            let width = PANEL.min(size - start);
            let end = start + width;
            let corner = DMatrix::from_fn(width, width, |a, b| matrix[[start + a, start + b]]);
            let Some(factor) = corner.cholesky() else { return Ok(None) };
            log_determinant += factor.ln_determinant();
            least_pivot = least_pivot.min(factor.l_dirty().diagonal().min().powi(2));
            let mut inverse = DMatrix::identity(width, width);
            factor.l_dirty().solve_lower_triangular_unchecked_mut(&mut inverse);
            let inverse = Array2::from_shape_fn((width, width), |at| inverse[at]);
            let panel = matrix.slice(s![end.., start..end]).dot(&inverse.t());
            matrix.slice_mut(s![start..end, start..end]).assign(&inverse);
            matrix.slice_mut(s![end.., start..end]).assign(&panel);
            let mut rest = matrix.slice_mut(s![end.., end..]);
            each(rest.axis_chunks_iter_mut(Axis(0), PANEL).enumerate().collect(), |(index, mut rows)| {
                let (first, last) = (index * PANEL, index * PANEL + rows.nrows());
                let (left, right) = (panel.slice(s![first..last, ..]), panel.slice(s![..last, ..]));
                general_mat_mul(-1.0, &left, &right.t(), 1.0, &mut rows.slice_mut(s![.., ..last]));
                control.check()
            })?;
        }
        Ok(Some(Self { lower: matrix, log_determinant, least_pivot }))
    }

    /// The diagonal of the matrix's inverse: the squared lengths of the columns of L⁻¹.
    pub fn inverse_diagonal(&self, control: &Control) -> Result<Vec<f64>> {
        let size = self.lower.nrows();
        let parts = each((0..size).step_by(PANEL).collect(), |first| {
            let mut columns = Array2::zeros((size, PANEL.min(size - first)));
            columns.slice_mut(s![first.., ..]).diag_mut().fill(1.0);
            for start in (first..size).step_by(PANEL) {
                control.check()?;
                let end = size.min(start + PANEL);
                let known =
                    self.lower.slice(s![start..end, first..start]).dot(&columns.slice(s![first..start, ..]));
                let solved = self
                    .lower
                    .slice(s![start..end, start..end])
                    .dot(&(&columns.slice(s![start..end, ..]) - known));
                columns.slice_mut(s![start..end, ..]).assign(&solved);
            }
            Ok(columns.pow2().sum_axis(Axis(0)).to_vec())
        })?;
        Ok(parts.concat())
    }
}
