//! Small dense matrices that are reused millions of times, so they allocate nothing once grown.
//!
//! Rows are padded to whole vectors. The kernels work lane by lane without fused operations, which makes
//! their results the same for every instruction set.

use std::ops::{Index, IndexMut};

use pulp::{Simd, WithSimd};

use crate::numeric::arch;

/// The widest vector, and the number of rows that the factorization updates together.
const LANES: usize = 8;
const BLOCK: usize = 4;

#[derive(Clone, Default)]
pub struct Matrix {
    entries: Vec<f64>,
    rows: usize,
    stride: usize,
}

impl Index<usize> for Matrix {
    type Output = [f64];

    #[inline(always)]
    fn index(&self, row: usize) -> &[f64] {
        &self.entries[row * self.stride..][..self.stride]
    }
}

impl IndexMut<usize> for Matrix {
    #[inline(always)]
    fn index_mut(&mut self, row: usize) -> &mut [f64] {
        &mut self.entries[row * self.stride..][..self.stride]
    }
}

impl Matrix {
    /// Becomes a matrix of zeros.
    pub fn reset(&mut self, rows: usize, columns: usize) {
        (self.rows, self.stride) = (rows, columns.next_multiple_of(LANES));
        self.entries.clear();
        self.entries.resize(rows.next_multiple_of(BLOCK) * self.stride, 0.0);
    }

    /// Becomes the upper triangle of a symmetric matrix.
    pub fn fill(&mut self, size: usize, entry: impl Fn(usize, usize) -> f64) {
        self.reset(size, size);
        for a in 0..size {
            for (b, slot) in self[a][..size].iter_mut().enumerate().skip(a) {
                *slot = entry(a, b);
            }
        }
    }

    /// Sets `target` to a sum of rows, each given with its factor.
    #[inline]
    pub fn combine(&self, terms: impl Iterator<Item = (usize, f64)>, target: &mut [f64]) {
        arch().dispatch(Combine(self, terms, target));
    }

    /// Replaces the upper triangle by U, where the matrix is UᵀU, and returns the log determinant. Returns
    /// `None` if a pivot is not above `least`.
    pub fn factor(&mut self, least: f64) -> Option<f64> {
        arch().dispatch(Factor(self, least))
    }

    /// After `factor`, solves Uᵀx = `vector` in place. Entries before `first` must be zero. A short vector
    /// stands for the leading block of the matrix, here and in `solve`.
    pub fn forward(&self, vector: &mut [f64], first: usize) {
        for i in first..vector.len() {
            let row = &self[i][i..vector.len()];
            vector[i] /= row[0];
            let solved = vector[i];
            vector[i + 1..].iter_mut().zip(&row[1..]).for_each(|(entry, u)| *entry -= solved * u);
        }
    }

    /// After `factor`, solves UᵀUx = `vector` in place.
    pub fn solve(&self, vector: &mut [f64]) {
        self.forward(vector, 0);
        for i in (0..vector.len()).rev() {
            let row = &self[i][i..vector.len()];
            vector[i] = (vector[i] - crate::numeric::inline_dot(&row[1..], &vector[i + 1..])) / row[0];
        }
    }
}

#[inline(always)]
fn add_row<S: Simd>(simd: S, target: &mut [f64], factor: f64, source: &[f64]) {
    let factor = simd.splat_f64s(factor);
    for (entry, &addend) in S::as_mut_simd_f64s(target).0.iter_mut().zip(S::as_simd_f64s(source).0) {
        *entry = simd.add_f64s(*entry, simd.mul_f64s(factor, addend));
    }
}

struct Combine<'a, I>(&'a Matrix, I, &'a mut [f64]);

impl<I: Iterator<Item = (usize, f64)>> WithSimd for Combine<'_, I> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self(matrix, terms, target) = self;
        target.fill(0.0);
        for (row, factor) in terms {
            add_row(simd, target, factor, &matrix[row]);
        }
    }
}

struct Factor<'a>(&'a mut Matrix, f64);

impl WithSimd for Factor<'_> {
    type Output = Option<f64>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Option<f64> {
        let Self(Matrix { entries, rows, stride }, least) = self;
        let (size, stride, lanes) = (*rows, *stride, size_of::<S::f64s>() / size_of::<f64>());
        let (mut log_determinant, mut product) = (0.0, 1.0);
        for first in (0..size).step_by(BLOCK) {
            let (done, block) = entries.split_at_mut(first * stride);
            let start = first / LANES * LANES;
            for column in (start..stride).step_by(lanes).filter(|_| first > 0) {
                let mut sums = [simd.splat_f64s(0.0); BLOCK];
                for row in done.chunks_exact(stride) {
                    let source = S::as_simd_f64s(&row[column..][..lanes]).0[0];
                    for (sum, &factor) in sums.iter_mut().zip(&row[first..][..BLOCK]) {
                        *sum = simd.add_f64s(*sum, simd.mul_f64s(simd.splat_f64s(factor), source));
                    }
                }
                for (offset, sum) in sums.into_iter().enumerate() {
                    let target =
                        &mut S::as_mut_simd_f64s(&mut block[offset * stride + column..][..lanes]).0[0];
                    *target = simd.sub_f64s(*target, sum);
                }
            }
            for i in first..size.min(first + BLOCK) {
                let (above, rest) = block.split_at_mut((i - first) * stride);
                let row = &mut rest[..stride];
                for earlier in above.chunks_exact(stride) {
                    add_row(simd, &mut row[start..], -earlier[i], &earlier[start..]);
                }
                let pivot = row[i];
                if pivot.is_nan() || pivot <= least {
                    return None;
                }
                product *= pivot;
                let reciprocal = simd.splat_f64s(pivot.sqrt().recip());
                for entry in S::as_mut_simd_f64s(&mut row[start..]).0 {
                    *entry = simd.mul_f64s(*entry, reciprocal);
                }
            }
            if !(1e-100..1e100).contains(&product) {
                log_determinant += std::mem::replace(&mut product, 1.0).ln();
            }
        }
        Some(log_determinant + product.ln())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn solves_and_finds_the_determinant_of_an_autoregression() {
        for size in 1..40 {
            let entry = |a: usize, b: usize| 0.6f64.powi(a.abs_diff(b) as i32);
            let mut matrix = Matrix::default();
            matrix.fill(size, entry);
            let log_determinant = matrix.factor(0.0).unwrap();
            assert!((log_determinant - (size - 1) as f64 * 0.64f64.ln()).abs() < 1e-10);
            let mut vector: Vec<f64> =
                (0..size).map(|a| (0..size).map(|b| entry(a, b) * b as f64).sum()).collect();
            matrix.solve(&mut vector);
            assert!(vector.iter().enumerate().all(|(b, x)| (x - b as f64).abs() < 1e-9));
        }
    }
}
