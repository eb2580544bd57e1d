//! Least squares from a small covariance matrix, in storage that is reused from one problem to the next.

use crate::numeric::{DETERMINED, add_multiple, inline_dot};
use crate::{Control, Result};

/// The regression of each variable on those before it: the factorization Uᵀ D⁻¹ U of their covariance.
///
/// Unlike a library's Cholesky factor it passes over a determined variable and can say what determines it.
#[derive(Clone, Debug, Default)]
pub struct Regressions {
    /// A further share of its variance that a variable must keep, not to count as determined.
    pub margin: f64,
    size: usize,
    /// U by rows. Its diagonal D holds the residual variances, zero for a determined variable.
    upper: Vec<f64>,
    /// The reciprocal of each residual variance, zero for a determined variable.
    precision: Vec<f64>,
}

impl Regressions {
    /// Factors the matrix whose entries on and above the diagonal are `covariance(row, column)`.
    #[inline(always)]
    pub fn factor(
        &mut self,
        size: usize,
        covariance: impl Fn(usize, usize) -> f64,
        control: &Control,
    ) -> Result<()> {
        self.size = size;
        self.upper.resize(size * size, 0.0);
        self.precision.resize(size, 0.0);
        for row in 0..size {
            control.check()?;
            let (done, rest) = self.upper.split_at_mut(row * size);
            let current = &mut rest[row..size];
            for (offset, entry) in current.iter_mut().enumerate() {
                *entry = covariance(row, row + offset);
            }
            let variance = current[0];
            for (earlier, &precision) in done.chunks_exact(size).zip(&self.precision) {
                add_multiple(current, -earlier[row] * precision, &earlier[row..]);
            }
            if current[0] > (DETERMINED + self.margin) * variance {
                self.precision[row] = 1.0 / current[0];
            } else {
                (current[0], self.precision[row]) = (0.0, 0.0);
            }
        }
        Ok(())
    }

    #[inline(always)]
    pub fn residual_variance(&self, variable: usize) -> f64 {
        self.upper[variable * self.size + variable]
    }

    /// The first variable from `start` on that those before it determine.
    #[inline(always)]
    pub fn determined(&self, start: usize) -> Option<usize> {
        (start..self.size).find(|&variable| self.precision[variable] == 0.0)
    }

    /// The coefficients of `variable` on those before it.
    #[inline(always)]
    pub fn coefficients(&self, variable: usize, into: &mut Vec<f64>) {
        into.resize(variable, 0.0);
        for row in (0..variable).rev() {
            let upper = &self.upper[row * self.size..][..=variable];
            into[row] = (upper[variable] - inline_dot(&upper[row + 1..variable], &into[row + 1..]))
                * self.precision[row];
        }
    }

    /// The variance of a linear combination of the leading variables.
    #[inline(always)]
    pub fn variance_of(&self, weights: &[f64]) -> f64 {
        let part =
            |row: usize| inline_dot(&self.upper[row * self.size..][row..weights.len()], &weights[row..]);
        (0..weights.len()).map(|row| part(row).powi(2) * self.precision[row]).sum()
    }

    /// A determined variable, after the earlier ones that it depends on.
    pub fn dependence(&self, variable: usize) -> Vec<usize> {
        let mut coefficients = Vec::new();
        self.coefficients(variable, &mut coefficients);
        (0..variable).filter(|&other| coefficients[other].abs() > 1e-6).chain([variable]).collect()
    }
}
