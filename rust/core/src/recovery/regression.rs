//! One variable's regression on its neighbors, kept up to date by the sweep operator.
//!
//! Adding or dropping a neighbor costs (neighbors × candidates). In return the test of any candidate,
//! given the other neighbors, is read off in constant time.

use smallvec::SmallVec;

use crate::numeric::{DETERMINED, add_multiple, prefetch, vectorized};

/// What a regression says about one candidate, given the other predictors.
#[derive(Clone, Copy)]
pub(super) struct Partial {
    /// The variances that the other predictors leave of the response and of the candidate.
    pub response: f64,
    pub candidate: f64,
    pub covariance: f64,
    /// How many other predictors there are.
    pub given: usize,
}

impl Partial {
    #[inline]
    pub(super) fn squared_correlation(&self) -> f64 {
        self.covariance.powi(2) / (self.response * self.candidate)
    }
}

/// The rows of the swept correlation matrix that belong to the response and the predictors, and its
/// diagonal. Each row has an entry for each of the vertex's slots.
#[derive(Clone, Default)]
pub(super) struct Regression {
    width: usize,
    /// The variance that the predictors leave of the response.
    residual: f64,
    /// The slots of the predictors.
    given: SmallVec<[u32; 6]>,
    /// The response's row, the diagonal, and then a row for each predictor. At a predictor's slot the
    /// first holds its coefficient, and the second is negative.
    rows: Vec<f64>,
}

impl Regression {
    /// The regression on nothing, from the response's correlation with each candidate. It has room
    /// for one more than `predictors`.
    pub(super) fn new(correlations: impl ExactSizeIterator<Item = f64>, predictors: usize) -> Self {
        let width = correlations.len();
        let mut rows = Vec::with_capacity((3 + predictors) * width);
        rows.extend(correlations);
        rows.resize(2 * width, 1.0);
        Self { width, residual: 1.0, given: SmallVec::new(), rows }
    }

    pub(super) fn given(&self) -> &[u32] {
        &self.given
    }

    pub(super) fn entries(&self) -> usize {
        self.rows.len()
    }

    pub(super) fn coefficient(&self, slot: u32) -> f64 {
        self.rows[slot as usize]
    }

    /// Asks the processor for the entries of one slot.
    #[inline]
    pub(super) fn prefetch(&self, slot: usize) {
        prefetch(&self.rows, slot);
        prefetch(&self.rows, self.width + slot);
        if let Some(place) = self.place(slot) {
            prefetch(&self.rows, (2 + place) * self.width);
        }
    }

    fn place(&self, slot: usize) -> Option<usize> {
        self.given.iter().position(|&given| given as usize == slot)
    }

    #[inline]
    pub(super) fn partial(&self, slot: usize) -> Partial {
        partial(self.residual, self.rows[slot], self.rows[self.width + slot], self.given.len())
    }

    /// The same for a variable that is no candidate, from its correlations with the response and with
    /// each predictor.
    pub(super) fn outsider(&self, with_response: f64, with_given: &[f64]) -> Partial {
        let times = |row: &[f64]| -> f64 {
            self.given
                .iter()
                .zip(with_given)
                .map(|(&slot, correlation)| row[slot as usize] * correlation)
                .sum()
        };
        let predictors = self.rows[2 * self.width..].chunks_exact(self.width.max(1));
        let lost: f64 = predictors.zip(with_given).map(|(row, correlation)| times(row) * correlation).sum();
        partial(self.residual, with_response - times(&self.rows), (1.0 + lost).max(0.0), self.given.len())
    }

    /// The candidates that could stand in for the predictor in `slot`. Given the other predictors, their
    /// squared correlation with it has odds of over `least_overlap`, and in its place they leave under
    /// `most_left` times what it leaves of the response.
    ///
    /// Gives each one's slot, what the regression would say of the predictor with the candidate added, and
    /// a number with the sign of the candidate's coefficient in the predictor's place.
    pub(super) fn substitutes(
        &self,
        slot: usize,
        least_overlap: f64,
        most_left: f64,
    ) -> impl Iterator<Item = (usize, Partial, f64)> {
        let (width, own) = (self.width, self.partial(slot));
        let (response, diagonal) = (&self.rows[..width], &self.rows[width..2 * width]);
        let row = self.place(slot).map_or(&[][..], |place| &self.rows[(2 + place) * width..][..width]);
        let least_explained = own.response - most_left * self.residual;
        row.iter().zip(response).zip(diagonal).enumerate().filter_map(
            move |(other, ((&entry, &covariance), &variance))| {
                let (shared, in_its_place) =
                    (entry * entry * own.candidate, covariance + entry * own.covariance);
                let is_substitute = (variance > DETERMINED)
                    & (shared > least_overlap * variance)
                    & (in_its_place * in_its_place > least_explained * (variance + shared));
                is_substitute.then(|| {
                    let residual = (self.residual - covariance * covariance / variance).max(DETERMINED);
                    let coefficient = response[slot] - entry * covariance / variance;
                    let pivot = diagonal[slot] - entry * entry / variance;
                    (other, partial(residual, coefficient, pivot, self.given.len() + 1), in_its_place)
                })
            },
        )
    }

    /// Whether this is a new predictor, with which something would be left of each of them and of the response.
    pub(super) fn can_add(&self, slot: usize) -> bool {
        let variance = self.rows[self.width + slot];
        variance > DETERMINED && self.residual - self.rows[slot].powi(2) / variance > DETERMINED
    }

    /// Adds a predictor, from its `correlations` with all candidates.
    pub(super) fn add(&mut self, slot: usize, correlations: &[f64]) {
        let (width, end) = (self.width, self.rows.len());
        self.rows.reserve_exact(width);
        self.rows.extend_from_slice(correlations);
        let (rows, new) = self.rows.split_at_mut(end);
        let predictors = || rows[2 * width..].chunks_exact(width).zip(&self.given);
        vectorized(
            #[inline(always)]
            || {
                for (row, &given) in predictors() {
                    add_multiple(new, -correlations[given as usize], row);
                }
            },
        );
        for (row, &given) in predictors() {
            new[given as usize] = row[slot];
        }
        self.residual -= sweep(rows, new, slot, 1.0);
        self.given.push(slot as u32);
    }

    /// Drops the predictor in `slot`, if it is one.
    pub(super) fn remove(&mut self, slot: usize) {
        let Some(place) = self.place(slot) else { return };
        let (width, end) = (self.width, self.rows.len() - self.width);
        let (rows, last) = self.rows.split_at_mut(end);
        if let Some(row) = rows.get_mut((2 + place) * width..(3 + place) * width) {
            row.swap_with_slice(last);
        }
        self.residual -= sweep(rows, last, slot, -1.0);
        self.rows.truncate(end);
        self.given.swap_remove(place);
    }
}

#[inline]
fn partial(residual: f64, entry: f64, pivot: f64, predictors: usize) -> Partial {
    if pivot < 0.0 {
        let candidate = -pivot.recip();
        let covariance = entry * candidate;
        Partial { response: residual + entry * covariance, candidate, covariance, given: predictors - 1 }
    } else {
        Partial { response: residual, candidate: pivot, covariance: entry, given: predictors }
    }
}

/// Sweeps on `slot`, whose row is `own`: forward if `direction` is 1, and back if it is −1. Returns what
/// the response's variance loses.
fn sweep(rows: &mut [f64], own: &mut [f64], slot: usize, direction: f64) -> f64 {
    let (response, rest) = rows.split_at_mut(own.len());
    let (diagonal, predictors) = rest.split_at_mut(own.len());
    let scale = diagonal[slot].recip();
    let explained = response[slot].powi(2) * scale;
    vectorized(
        #[inline(always)]
        || {
            for row in predictors.chunks_exact_mut(own.len()).chain([response]) {
                let factor = row[slot] * scale;
                add_multiple(row, -factor, own);
                row[slot] = direction * factor;
            }
        },
    );
    for (variance, entry) in diagonal.iter_mut().zip(own.iter_mut()) {
        // Rounding must not change the sign, which tells a predictor from a candidate.
        let left = *variance - *entry * *entry * scale;
        *variance = if *variance < 0.0 { left.min(-1.0) } else { left.max(0.0) };
        *entry *= direction * scale;
    }
    diagonal[slot] = -scale;
    own[slot] = -scale;
    explained
}

#[cfg(test)]
mod tests {
    use nalgebra::DMatrix;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        /// Variable 6 is the response.
        #[test]
        fn any_path_of_sweeps_gives_the_partial_covariances(
            values in prop::collection::vec(-1.0..1.0f64, 49),
            toggled in prop::collection::vec(0..6usize, 0..30),
        ) {
            let factor = DMatrix::from_vec(7, 7, values);
            let covariance = &factor * factor.transpose() + DMatrix::identity(7, 7);
            let deviations = covariance.diagonal().map(f64::sqrt);
            let matrix = covariance.component_div(&(&deviations * deviations.transpose()));
            let row = |v: usize| (0..6).map(|w| matrix[(v, w)]).collect::<Vec<_>>();
            let mut regression = Regression::new(row(6).into_iter(), 0);
            for slot in toggled {
                if regression.can_add(slot) {
                    regression.add(slot, &row(slot));
                } else {
                    regression.remove(slot);
                }
            }
            for slot in 0..6 {
                let others = regression.given().iter().map(|&v| v as usize).filter(|&v| v != slot);
                let chosen: Vec<usize> = [6, slot].into_iter().chain(others).collect();
                let inverse = matrix.select_rows(&chosen).select_columns(&chosen).try_inverse().unwrap();
                let left = inverse.view((0, 0), (2, 2)).into_owned().try_inverse().unwrap();
                let partial = regression.partial(slot);
                prop_assert_eq!(partial.given, chosen.len() - 2);
                prop_assert!((partial.response - left[(0, 0)]).abs() < 1e-9);
                prop_assert!((partial.candidate - left[(1, 1)]).abs() < 1e-9);
                prop_assert!((partial.covariance - left[(0, 1)]).abs() < 1e-9);
            }
        }
    }
}
