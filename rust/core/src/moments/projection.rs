//! Linear maps of the variables: products with the correlation matrix, and regressing scores out.

use nalgebra::DMatrix;
use ndarray::{Array1, Array2, ArrayView2, ArrayViewMut2, Axis, s};
use rayon::prelude::*;

use super::correlations::Correlations;
use crate::numeric::{DETERMINED, each, multiply, subtract_product};
use crate::{Control, Result, Vertex};

/// Variables in one task. It is fixed, so that sums do not depend on the number of threads.
const CHUNK: usize = 256;

pub(crate) fn product(left: ArrayView2<f64>, right: ArrayView2<f64>) -> Array2<f64> {
    let mut out = Array2::zeros((left.nrows(), right.ncols()));
    multiply(out.view_mut(), left, right, false);
    out
}

/// The eigenvalues of a symmetric matrix, largest first, and the eigenvectors as columns.
pub(crate) fn eigen(matrix: ArrayView2<f64>) -> (Array1<f64>, Array2<f64>) {
    let size = matrix.nrows();
    if size == 0 {
        return (Array1::zeros(0), Array2::zeros((0, 0)));
    }
    let found = DMatrix::from_fn(size, size, |i, j| matrix[[i, j]]).symmetric_eigen();
    let mut order: Vec<usize> = (0..size).collect();
    order.sort_by(|&a, &b| found.eigenvalues[b].total_cmp(&found.eigenvalues[a]));
    let values = order.iter().map(|&k| found.eigenvalues[k]).collect();
    (values, Array2::from_shape_fn((size, size), |(i, k)| found.eigenvectors[(i, order[k])]))
}

/// The map that turns variables with this covariance into uncorrelated ones of unit variance, as many
/// as its rank.
pub(crate) fn whitening(covariance: ArrayView2<f64>) -> Array2<f64> {
    let (values, vectors) = eigen(covariance);
    let rank = values.iter().filter(|&&value| value > DETERMINED * values[0]).count();
    &vectors.slice(s![.., ..rank]) / &values.slice(s![..rank]).mapv(f64::sqrt)
}

impl Correlations {
    /// The correlation matrix times `weights`, which has a row for each variable.
    pub fn times(&self, weights: ArrayView2<f64>, control: &Control) -> Result<Array2<f64>> {
        let scores = (!self.is_matrix).then(|| self.scores(weights, control)).transpose()?;
        let right = scores.as_ref().map_or(weights.view(), |scores| scores.view());
        let all = self.view();
        let parts: Vec<_> = all.axis_chunks_iter(Axis(0), CHUNK).collect();
        let one = |part: ArrayView2<f64>| control.check().map(|()| product(part, right));
        let parts = each(parts, one)?;
        let entries = parts.iter().flatten().copied().collect();
        Ok(Array2::from_shape_vec(weights.dim(), entries).expect("a row for each variable"))
    }

    /// The weighted sums of the stored columns, a row for each observation.
    fn scores(&self, weights: ArrayView2<f64>, control: &Control) -> Result<Array2<f64>> {
        let p = self.vertex_count();
        let size = CHUNK.max(p / 16);
        let part = |first: usize| {
            let rows = s![first..p.min(first + size), ..];
            control.check().map(|()| product(self.view().slice(rows).t(), weights.slice(rows)))
        };
        let parts = each((0..p).step_by(size).collect(), part)?;
        Ok(parts.into_iter().reduce(|total, part| total + part).expect("there are variables"))
    }

    /// What remains after regressing every variable on the sums that the columns of `weights` define. Each
    /// independent sum costs one observation. A variable that they determine becomes a constant.
    ///
    /// With `shares`, the sums must be uncorrelated and of unit variance, and each loses only its share of the
    /// variance that it explains.
    pub fn without(
        &self,
        weights: ArrayView2<f64>,
        shares: Option<&[f64]>,
        control: &Control,
    ) -> Result<Self> {
        let what = format!("adjusting {} variables", self.vertex_count());
        control.afford(8.0 * self.values.len() as f64, &what, "use fewer")?;
        self.select(&Vec::from_iter(0..self.vertex_count()), control)?
            .into_residuals(weights, shares, control)
    }

    /// As `without`, in the memory that these correlations had.
    pub fn into_residuals(
        mut self,
        weights: ArrayView2<f64>,
        shares: Option<&[f64]>,
        control: &Control,
    ) -> Result<Self> {
        let covariances = self.times(weights, control)?;
        let diagonal =
            |of: fn(f64) -> f64| Some(Array2::from_diag(&Array1::from_iter(shares?.iter().map(|&s| of(s)))));
        let to_loadings =
            diagonal(f64::sqrt).unwrap_or_else(|| whitening(product(weights.t(), covariances.view()).view()));
        let scores = if self.is_matrix {
            Array2::zeros((0, 0))
        } else {
            // With the loadings, this takes 1 − √(1 − share) of each sum from the values.
            let to_scores = diagonal(|share| share.sqrt() / (1.0 + (1.0 - share).sqrt()));
            product(self.scores(weights, control)?.view(), to_scores.as_ref().unwrap_or(&to_loadings).view())
        };
        self.subtract(product(covariances.view(), to_loadings.view()).view(), scores.view(), control)?;
        self.rows -= to_loadings.ncols() as f64;
        Ok(self)
    }

    /// As `select`, in the memory that these correlations had. `chosen` must be increasing.
    pub fn into_selection(mut self, chosen: &[Vertex], control: &Control) -> Result<Self> {
        assert!(chosen.is_sorted_by(|a, b| a < b), "an entry would be overwritten before it is read");
        let stride = if self.is_matrix { chosen.len().max(1) } else { self.stride };
        for (row, &a) in chosen.iter().enumerate() {
            let (from, to) = (a * self.stride, row * stride);
            if self.is_matrix {
                chosen.iter().enumerate().for_each(|(i, &b)| self.values[to + i] = self.values[from + b]);
            } else {
                self.values.copy_within(from..from + stride, to);
            }
            control.check()?;
        }
        self.values.truncate(chosen.len() * stride);
        Ok(Self { stride, deviations: chosen.iter().map(|&v| self.deviations[v]).collect(), ..self })
    }

    /// Takes orthonormal `scores` out of the variables, whose products with them are the `loadings`, and
    /// standardizes what is left. A stored matrix needs no scores.
    pub(super) fn subtract(
        &mut self,
        loadings: ArrayView2<f64>,
        scores: ArrayView2<f64>,
        control: &Control,
    ) -> Result<()> {
        let mut scales = Vec::with_capacity(self.vertex_count());
        for (deviation, row) in self.deviations.iter_mut().zip(loadings.rows()) {
            let left = 1.0 - row.dot(&row);
            *deviation *= if left > DETERMINED { left.sqrt() } else { 0.0 };
            scales.push(if left > DETERMINED { left.sqrt().recip() } else { 0.0 });
        }
        let (stride, is_matrix) = (self.stride, self.is_matrix);
        self.values.par_chunks_mut(CHUNK * stride).enumerate().try_for_each(|(index, part)| {
            let (first, count) = (index * CHUNK, part.len() / stride);
            let out = ArrayViewMut2::from_shape((count, stride), &mut *part).expect("whole rows");
            let own = loadings.slice(s![first..first + count, ..]);
            subtract_product(out, own, if is_matrix { loadings.t() } else { scores.t() });
            for (row, own) in part.chunks_mut(stride).zip(&scales[first..]) {
                if is_matrix {
                    row.iter_mut().zip(&scales).for_each(|(entry, other)| *entry *= own * other);
                } else {
                    row.iter_mut().for_each(|entry| *entry *= own);
                }
            }
            control.check()
        })
    }
}
