//! The Cholesky factor and the inverse of a large matrix, by panels, so that they run on threads and can be
//! stopped.

use ndarray::{Array1, Array2, ArrayView1, ArrayViewMut2, Axis, s};

use super::product::{multiply, subtract_product};
use super::simd::vectorized;
use super::slices::add_multiple;
use super::squares::mirror;
use super::tasks::each;
use crate::{Control, Error, Result};

const PANEL: usize = 64;
/// Rows that one task updates or solves for.
const STRIP: usize = 4 * PANEL;

pub struct Cholesky {
    /// L below the diagonal blocks, and in them the inverses of L's own.
    lower: Array2<f64>,
    pub log_determinant: f64,
}

/// The weights of a sum of variables whose variance is negative or next to nothing.
pub struct Dependence {
    /// The variable whose residual it is.
    variable: usize,
    weights: Array1<f64>,
}

impl Dependence {
    /// That variable, and those whose weight is over `share` of the largest.
    pub fn variables(&self, share: f64) -> Vec<usize> {
        let largest = self.weights.fold(0.0, |largest, weight| weight.abs().max(largest));
        (0..self.weights.len())
            .filter(|&v| v == self.variable || self.weights[v].abs() > share * largest)
            .collect()
    }
}

impl Cholesky {
    /// Reads the lower triangle. Each variable's variance, given those before it, must be over `floor`.
    pub fn new(
        mut matrix: Array2<f64>,
        floor: f64,
        control: &Control,
    ) -> Result<std::result::Result<Self, Dependence>> {
        let (size, mut log_determinant) = (matrix.nrows(), 0.0);
        for start in (0..size).step_by(PANEL) {
            let width = PANEL.min(size - start);
            let (done, panel) = matrix.slice_mut(s![start.., ..start + width]).split_at(Axis(1), start);
            let (mut corner, mut below) = panel.split_at(Axis(0), width);
            let (beside, rest) = done.view().split_at(Axis(0), width);
            subtract_product(corner.view_mut(), beside, beside.t());
            let mut own = corner.as_standard_layout().into_owned();
            match invert_factor(own.as_slice_mut().expect("contiguous"), width, floor) {
                Ok(part) => log_determinant += part,
                Err(failed) => {
                    let mut weights = Array2::zeros((1, start + failed + 1));
                    weights.slice_mut(s![0, start..]).assign(&own.slice(s![failed, ..=failed]));
                    Self { lower: matrix, log_determinant }.backward(
                        weights.view_mut(),
                        0,
                        start,
                        control,
                    )?;
                    return Ok(Err(Dependence {
                        variable: start + failed,
                        weights: weights.remove_axis(Axis(0)),
                    }));
                }
            }
            corner.assign(&own);
            let strips =
                below.axis_chunks_iter_mut(Axis(0), STRIP).zip(rest.axis_chunks_iter(Axis(0), STRIP));
            each(strips.collect(), |(mut strip, left)| {
                subtract_product(strip.view_mut(), left, beside.t());
                let updated = strip.to_owned();
                multiply(strip, updated.view(), corner.t(), false);
                control.check()
            })?;
        }
        Ok(Ok(Self { lower: matrix, log_determinant }))
    }

    /// Multiplies `rows`, which begin at column `first` and are zero before it, by the transpose of L⁻¹.
    pub fn forward(&self, mut rows: ArrayViewMut2<f64>, first: usize, control: &Control) -> Result<()> {
        let (lower, size) = (self.lower.slice(s![first.., first..]), rows.ncols());
        for start in (0..size).step_by(PANEL) {
            let end = size.min(start + PANEL);
            let (known, next) = rows.multi_slice_mut((s![.., ..start], s![.., start..end]));
            let mut left = next.to_owned();
            subtract_product(left.view_mut(), known.view(), lower.slice(s![start..end, ..start]).t());
            multiply(next, left.view(), lower.slice(s![start..end, start..end]).t(), false);
            control.check()?;
        }
        Ok(())
    }

    /// Multiplies `rows`, which begin at column `first`, by L⁻¹. All but `count` columns are done already.
    fn backward(
        &self,
        mut rows: ArrayViewMut2<f64>,
        first: usize,
        count: usize,
        control: &Control,
    ) -> Result<()> {
        let (lower, size) = (self.lower.slice(s![first.., first..]), rows.ncols());
        for start in (0..count).step_by(PANEL).rev() {
            let end = count.min(start + PANEL);
            let (next, known) = rows.multi_slice_mut((s![.., start..end], s![.., end..]));
            let mut left = next.to_owned();
            subtract_product(left.view_mut(), known.view(), lower.slice(s![end..size, start..end]));
            multiply(next, left.view(), lower.slice(s![start..end, start..end]), false);
            control.check()?;
        }
        Ok(())
    }

    /// The matrix's inverse times `vector`.
    pub fn solve(&self, vector: ArrayView1<f64>, control: &Control) -> Result<Array1<f64>> {
        let mut row = vector.insert_axis(Axis(0)).to_owned();
        self.forward(row.view_mut(), 0, control)?;
        self.backward(row.view_mut(), 0, vector.len(), control)?;
        Ok(row.remove_axis(Axis(0)))
    }

    /// Small matrices get narrow strips, so that there are enough to share out.
    fn strip(&self) -> usize {
        (self.lower.nrows() / 8).next_multiple_of(PANEL).clamp(PANEL, STRIP)
    }

    /// The diagonal of the matrix's inverse: the squared lengths of the columns of L⁻¹.
    pub fn inverse_diagonal(&self, control: &Control) -> Result<Vec<f64>> {
        let (size, strip) = (self.lower.nrows(), self.strip());
        let parts = each((0..size).step_by(strip).collect(), |first| {
            let mut rows = Array2::zeros((strip.min(size - first), size - first));
            rows.diag_mut().fill(1.0);
            self.forward(rows.view_mut(), first, control)?;
            Ok(rows.map_axis(Axis(1), |row| row.dot(&row)).to_vec())
        })?;
        Ok(parts.concat())
    }

    /// The matrix's inverse, exactly symmetric.
    pub fn inverse(&self, control: &Control) -> Result<Array2<f64>> {
        let (size, strip) = (self.lower.nrows(), self.strip());
        let mut inverse = Array2::zeros((size, size));
        each(inverse.axis_chunks_iter_mut(Axis(0), strip).enumerate().collect(), |(index, rows)| {
            let first = index * strip;
            let mut rows = rows.slice_move(s![.., first..]);
            rows.diag_mut().fill(1.0);
            self.forward(rows.view_mut(), first, control)?;
            self.backward(rows, first, size - first, control)
        })?;
        mirror(inverse.view_mut().reversed_axes(), control)?;
        Ok(inverse)
    }
}

/// Turns the lower triangle of a small matrix into L⁻¹, and returns the log determinant. The error is the first
/// variable that the earlier ones leave no more than `floor`; its row then starts with the weights of its residual.
fn invert_factor(matrix: &mut [f64], size: usize, floor: f64) -> std::result::Result<f64, usize> {
    vectorized(
        #[inline(always)]
        || {
            let mut log_determinant = 0.0;
            for v in 0..size {
                let (done, later) = matrix.split_at_mut((v + 1) * size);
                let pivot = &mut done[v * size..];
                let variance = std::mem::replace(&mut pivot[v], 1.0);
                if variance.is_nan() || variance <= floor {
                    return Err(v);
                }
                for (entry, row) in pivot[v + 1..].iter_mut().zip(later.chunks_exact_mut(size)) {
                    *entry = std::mem::take(&mut row[v]);
                }
                let (precision, scale) = (variance.recip(), variance.sqrt().recip());
                for (row, &covariance) in later.chunks_exact_mut(size).zip(&pivot[v + 1..]) {
                    add_multiple(row, -covariance * precision, pivot);
                }
                pivot[..=v].iter_mut().for_each(|entry| *entry *= scale);
                pivot[v + 1..].fill(0.0);
                log_determinant += variance.ln();
            }
            Ok(log_determinant)
        },
    )
}

/// The inverse of a symmetric matrix in which each variable's variance, given all others, is over `floor`.
pub fn inverse(matrix: Array2<f64>, floor: f64, control: &Control) -> Result<Array2<f64>> {
    let dependence = match Cholesky::new(matrix, floor, control)? {
        Ok(factor) => {
            let inverse = factor.inverse(control)?;
            match inverse.diag().iter().position(|precision| precision * floor >= 1.0) {
                Some(variable) => Dependence { variable, weights: inverse.row(variable).to_owned() },
                None => return Ok(inverse),
            }
        }
        Err(dependence) => dependence,
    };
    let text = "the matrix is singular and has no inverse, as {all} are linearly dependent; drop one of them";
    Err(Error::data(text, dependence.variables(1e-4)))
}

#[cfg(test)]
mod tests {
    use nalgebra::DMatrix;
    use proptest::prelude::*;
    use rand::{RngExt, SeedableRng};

    use super::*;

    fn rows(size: usize, seed: u64) -> Array2<f64> {
        let mut random = rand_pcg::Pcg64Mcg::seed_from_u64(seed);
        Array2::from_shape_simple_fn((size + 9, size), || random.random::<f64>() - 0.5)
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(12))]

        #[test]
        fn the_inverse_undoes_the_matrix(size in 0usize..330, seed: u64) {
            let (control, rows) = (Control::default(), rows(size, seed));
            let matrix = rows.t().dot(&rows);
            let factor = Cholesky::new(matrix.clone(), 0.0, &control)?.ok().unwrap();
            let inverse = factor.inverse(&control)?;
            prop_assert!((inverse.dot(&matrix) - Array2::<f64>::eye(size)).iter().all(|error| error.abs() < 1e-9));
            let diagonal = Array1::from(factor.inverse_diagonal(&control)?);
            prop_assert!((diagonal - inverse.diag()).iter().all(|error| error.abs() < 1e-9));
            let plain = DMatrix::from_fn(size, size, |a, b| matrix[[a, b]]).cholesky().unwrap();
            prop_assert!((factor.log_determinant - plain.ln_determinant()).abs() < 1e-8);
        }

        #[test]
        fn a_sum_of_columns_is_named(chosen in prop::sample::subsequence(Vec::from_iter(0..200usize), 3), seed: u64) {
            let mut rows = rows(200, seed);
            let sum = &rows.column(chosen[0]) - &rows.column(chosen[2]);
            rows.column_mut(chosen[1]).assign(&sum);
            let found = Cholesky::new(rows.t().dot(&rows), 1e-10, &Control::default())?.err().unwrap();
            prop_assert_eq!(found.variables(1e-4), chosen);
        }
    }
}
