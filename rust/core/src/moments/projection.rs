//! Linear maps of the variables: products with the correlation matrix, and regressing scores out.

use nalgebra::DMatrix;
use ndarray::{Array1, Array2, ArrayView2, ArrayViewMut2, Axis, s};
use rayon::prelude::*;

use super::correlations::Correlations;
use crate::numeric::{Buffer, DETERMINED, dot, multiply};
use crate::{Control, Result};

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
        let scores = (!self.is_matrix).then(|| self.scores(weights));
        let right = scores.as_ref().map_or(weights.view(), |scores| scores.view());
        let all = self.view();
        let parts: Vec<_> = all.axis_chunks_iter(Axis(0), CHUNK).collect();
        let one = |part: ArrayView2<f64>| control.check().map(|()| product(part, right));
        let parts = parts.into_par_iter().map(one).collect::<Result<Vec<_>>>()?;
        let entries = parts.iter().flatten().copied().collect();
        Ok(Array2::from_shape_vec(weights.dim(), entries).expect("a row for each variable"))
    }

    /// The weighted sums of the stored columns, a row for each observation.
    fn scores(&self, weights: ArrayView2<f64>) -> Array2<f64> {
        let p = self.vertex_count();
        let size = CHUNK.max(p / 16);
        let part = |first: usize| {
            let rows = s![first..p.min(first + size), ..];
            product(self.view().slice(rows).t(), weights.slice(rows))
        };
        let parts: Vec<_> = (0..p).into_par_iter().step_by(size).map(part).collect();
        parts.into_iter().reduce(|total, part| total + part).expect("there are variables")
    }

    /// What remains after regressing every variable on the sums that the columns of `weights` define. Each
    /// independent sum costs one observation. A variable that they determine becomes a constant.
    pub fn without(&self, weights: ArrayView2<f64>, control: &Control) -> Result<Self> {
        let covariances = self.times(weights, control)?;
        let whiten = whitening(product(weights.t(), covariances.view()).view());
        let loadings = product(covariances.view(), whiten.view());
        let explained = match self.is_matrix {
            true => loadings.clone(),
            false => product(self.scores(weights).view(), whiten.view()),
        };
        let left =
            |row: ndarray::ArrayView1<f64>| Some(1.0 - row.dot(&row)).filter(|&left| left > DETERMINED);
        let shares: Vec<f64> =
            loadings.rows().into_iter().map(|row| left(row).map_or(0.0, f64::sqrt)).collect();
        let scales: Vec<f64> =
            shares.iter().map(|&share| if share > 0.0 { share.recip() } else { 0.0 }).collect();
        let mut values = Buffer::zeroed(self.values.len())?;
        values.par_chunks_mut(CHUNK * self.stride).enumerate().try_for_each(|(index, part)| {
            let (first, count) = (index * CHUNK, part.len() / self.stride);
            let out = ArrayViewMut2::from_shape((count, self.stride), &mut *part).expect("whole rows");
            multiply(out, loadings.slice(s![first..first + count, ..]), explained.t(), false);
            for (row, a) in part.chunks_mut(self.stride).zip(first..) {
                row.iter_mut().zip(self.row(a)).for_each(|(entry, old)| *entry = (old - *entry) * scales[a]);
                if self.is_matrix {
                    row.iter_mut().zip(&scales).for_each(|(entry, scale)| *entry *= scale);
                }
            }
            control.check()
        })?;
        let deviations =
            self.deviations.iter().zip(shares).map(|(deviation, share)| deviation * share).collect();
        Ok(Self { values, deviations, rows: self.rows - whiten.ncols() as f64, ..*self })
    }

    /// The correlations among weighted sums of the variables, one sum for each list of terms.
    pub fn of_sums(&self, sums: &[Vec<(usize, f64)>], control: &Control) -> Result<Self> {
        let mut values = Buffer::zeroed(self.values.len())?;
        let combine = |(out, terms): (&mut [f64], &Vec<(usize, f64)>)| {
            for &(v, weight) in terms {
                out.iter_mut().zip(self.row(v)).for_each(|(total, value)| *total += weight * value);
            }
            let variance = if self.is_matrix {
                terms.iter().map(|&(v, weight)| weight * out[v]).sum()
            } else {
                dot(out, out)
            };
            control.check().map(|()| if variance > DETERMINED { variance.sqrt().recip() } else { 0.0 })
        };
        let scales: Vec<f64> =
            values.par_chunks_mut(self.stride).zip(sums).map(combine).collect::<Result<_>>()?;
        values.par_chunks_mut(self.stride).zip(&scales).try_for_each_init(
            Vec::new,
            |half, (row, scale)| {
                row.iter_mut().for_each(|entry| *entry *= scale);
                if self.is_matrix {
                    half.clear();
                    half.extend_from_slice(row);
                    for ((entry, terms), scale) in row.iter_mut().zip(sums).zip(&scales) {
                        *entry = scale * terms.iter().map(|&(v, weight)| weight * half[v]).sum::<f64>();
                    }
                }
                control.check()
            },
        )?;
        Ok(Self { values, deviations: self.deviations.clone(), ..*self })
    }
}
