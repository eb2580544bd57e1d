//! Damped Newton steps on all of a district's parameters at once.
//!
//! When Ω is nearly singular the likelihood has a narrow ridge, along which one vertex at a time would crawl.

use nalgebra::{DMatrix, DVector};

use super::District;
use crate::numeric::inline_dot;
use crate::{Control, Result};

/// A step costs the cube of the number of parameters, so larger districts take none.
const MOST_PARAMETERS: usize = 400;

impl District {
    /// Lowers the objective by up to `steps` steps. Leaves Ω⁻¹ out of date.
    pub(super) fn newton(&mut self, steps: usize, tolerance: f64, control: &Control) -> Result<()> {
        let k = self.members;
        // A coefficient as its member and term; an entry of Ω as its row and column.
        let slopes: Vec<_> =
            (0..k).flat_map(|i| (self.terms[i].start..self.terms[i].spouses).map(move |t| (i, t))).collect();
        let row = |i: usize| self.others[self.terms[i].spouses..self.terms[i].end].iter().copied().chain([i]);
        let entries: Vec<_> =
            (0..k).flat_map(|i| row(i).filter(move |&j| j <= i).map(move |j| (i, j))).collect();
        if slopes.len() + entries.len() > MOST_PARAMETERS {
            return Ok(());
        }
        let (Some((mut objective, inverse)), mut damping) = (self.evaluate(), 1e-9) else { return Ok(()) };
        let (mut gradient, mut hessian) = self.derivatives(&slopes, &entries, &inverse);
        for _ in 0..steps {
            control.check()?;
            let damped = &hessian + DMatrix::from_diagonal(&hessian.diagonal().abs()) * damping;
            let Some(step) = damped.cholesky().map(|factor| -factor.solve(&gradient)) else {
                damping *= 10.0;
                continue;
            };
            let gain = -gradient.dot(&step);
            self.shift(&slopes, &entries, &step);
            match self.evaluate().filter(|&(new, _)| new < objective + 1e-12) {
                Some((new, inverse)) => {
                    (objective, damping) = (new, (damping / 5.0).max(1e-16));
                    (gradient, hessian) = self.derivatives(&slopes, &entries, &inverse);
                }
                None => {
                    self.shift(&slopes, &entries, &-step);
                    damping *= 4.0;
                }
            }
            if gain < tolerance.max(1e-15) {
                break;
            }
        }
        Ok(())
    }

    /// log det Ω + tr(Ω⁻¹ R) and Ω⁻¹, if Ω is positive definite.
    fn evaluate(&self) -> Option<(f64, DMatrix<f64>)> {
        let factor = DMatrix::from_row_slice(self.members, self.members, &self.omega).cholesky()?;
        let inverse = factor.inverse();
        Some((factor.ln_determinant() + inline_dot(inverse.as_slice(), &self.residual), inverse))
    }

    fn shift(&mut self, slopes: &[(usize, usize)], entries: &[(usize, usize)], step: &DVector<f64>) {
        let k = self.members;
        for (&(_, term), change) in slopes.iter().zip(step) {
            self.coefficients[term] += change;
        }
        for (&(i, j), change) in entries.iter().zip(step.iter().skip(slopes.len())) {
            self.omega[i * k + j] += change;
            self.omega[j * k + i] = self.omega[i * k + j];
        }
        (0..k).for_each(|member| self.update_errors(member, member + 1));
    }

    /// Half the gradient, and the lower triangle of half the Hessian.
    fn derivatives(
        &self,
        slopes: &[(usize, usize)],
        entries: &[(usize, usize)],
        inverse: &DMatrix<f64>,
    ) -> (DVector<f64>, DMatrix<f64>) {
        let (k, m, size) = (self.members, self.variables.len(), slopes.len() + entries.len());
        let cross = inverse * DMatrix::from_row_slice(k, m, &self.cross);
        let observed = inverse * DMatrix::from_row_slice(k, k, &self.residual) * inverse;
        let curvature = &observed - inverse / 2.0;
        let weight = |i: usize, j: usize| if i == j { 0.5 } else { 1.0 };
        let (mut gradient, mut hessian) = (DVector::zeros(size), DMatrix::zeros(size, size));
        for (row, &(i, term)) in slopes.iter().enumerate() {
            let parent = self.others[term];
            gradient[row] = -cross[(i, parent)];
            for (column, &(j, other)) in slopes[..=row].iter().enumerate() {
                hessian[(row, column)] = inverse[(i, j)] * self.sample[parent * m + self.others[other]];
            }
        }
        for (index, &(a, b)) in entries.iter().enumerate() {
            let row = slopes.len() + index;
            gradient[row] = weight(a, b) * (inverse[(a, b)] - observed[(a, b)]);
            for (column, &(i, term)) in slopes.iter().enumerate() {
                let part = |a, b| inverse[(i, a)] * cross[(b, self.others[term])];
                hessian[(row, column)] = weight(a, b) * (part(a, b) + part(b, a));
            }
            for (column, &(c, d)) in entries[..=index].iter().enumerate() {
                let part = |a, b| inverse[(a, c)] * curvature[(b, d)] + inverse[(a, d)] * curvature[(b, c)];
                hessian[(row, slopes.len() + column)] =
                    weight(a, b) * weight(c, d) * (part(a, b) + part(b, a));
            }
        }
        (gradient, hessian)
    }
}
