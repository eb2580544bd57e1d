//! Ω⁻¹ and log det Ω, kept up to date as one member at a time leaves and comes back.

use super::District;
use crate::numeric::{DETERMINED, add_multiple};
use crate::{Control, Result};

impl District {
    /// Computes Ω⁻¹ from the lower triangle by bordering. A row that would explain more than `limit` of its
    /// error's variance is shrunk first. Fails if Ω is singular.
    #[inline(always)]
    pub(super) fn invert(&mut self, limit: f64, control: &Control) -> Result<bool> {
        let k = self.members;
        self.inverse.clear();
        self.inverse.resize(k * k, 0.0);
        self.log_determinant = 0.0;
        for member in 0..k {
            control.check()?;
            let variance = self.variance(member);
            let explained = self.predict(member);
            let shrink =
                if explained > limit * variance { (limit * variance / explained).sqrt() } else { 1.0 };
            for earlier in 0..member {
                self.omega[member * k + earlier] *= shrink;
                self.omega[earlier * k + member] = self.omega[member * k + earlier];
                self.scratch.direction[earlier] *= shrink;
            }
            let left = variance - explained * shrink * shrink;
            if left <= DETERMINED * variance {
                return Ok(false);
            }
            self.attach(member, left, member + 1);
        }
        Ok(true)
    }

    /// With `member` absent from Ω⁻¹: sets `direction` to the model's regression of its error on the other
    /// errors, and returns the variance explained.
    #[inline(always)]
    pub(super) fn predict(&mut self, member: usize) -> f64 {
        let k = self.members;
        let spouses = &self.others[self.terms[member].spouses..self.terms[member].end];
        let (direction, row) = (&mut self.scratch.direction, &self.omega[member * k..][..k]);
        direction.clear();
        direction.resize(k, 0.0);
        for &spouse in spouses {
            add_multiple(direction, row[spouse], &self.inverse[spouse * k..][..k]);
        }
        spouses.iter().map(|&spouse| row[spouse] * direction[spouse]).sum()
    }

    /// Puts `member` into the first `rows` rows of Ω⁻¹, given `direction` and its conditional variance.
    #[inline(always)]
    pub(super) fn attach(&mut self, member: usize, variance: f64, rows: usize) {
        self.scratch.direction[member] = -1.0;
        self.add_outer_product(1.0 / variance, rows);
        self.log_determinant += variance.ln();
    }

    /// Takes `member` out of Ω⁻¹, leaving the inverse for the others. Returns its conditional variance.
    #[inline(always)]
    pub(super) fn detach(&mut self, member: usize) -> f64 {
        let k = self.members;
        self.scratch.direction.copy_from_slice(&self.inverse[member * k..][..k]);
        let variance = 1.0 / self.scratch.direction[member];
        self.add_outer_product(-variance, k);
        for other in 0..k {
            (self.inverse[member * k + other], self.inverse[other * k + member]) = (0.0, 0.0);
        }
        self.log_determinant -= variance.ln();
        variance
    }

    #[inline(always)]
    fn add_outer_product(&mut self, factor: f64, rows: usize) {
        let direction = &self.scratch.direction[..rows];
        for (row, &weight) in self.inverse.chunks_exact_mut(self.members).zip(direction) {
            add_multiple(row, factor * weight, direction);
        }
    }
}
