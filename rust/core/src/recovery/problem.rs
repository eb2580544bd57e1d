//! What all chains share: the data, and what is worked out from them once.

use itertools::Itertools;
use ndarray::Array2;
use rayon::prelude::*;

use super::candidates::Proposal;
use super::evidence::rescaling;
use super::tuning::Tuning;
use crate::moments::Correlations;
use crate::numeric::{Cholesky, DETERMINED};
use crate::{Control, Result, Vertex};

/// The default budget for the inverse, in p³: 2,000 variables.
const INVERSE_BUDGET: f64 = 8e9;
/// The fewest pairs for which a task that only copies or counts is worth its start.
pub(super) const GRAIN: usize = 2048;

#[derive(Clone, Debug, Default)]
pub struct Request {
    /// How many principal components were removed from the data.
    pub factors: usize,
    /// If given, in increasing order: each edge has one of these as an end.
    pub regulators: Option<Vec<Vertex>>,
    /// The false discovery rate to choose edges for. By default they are chosen for the best expected
    /// F1, unless there are regulators.
    pub fdr: Option<f64>,
    pub seed: u64,
    pub tuning: Tuning,
}

pub(super) struct Problem<'a> {
    pub correlations: &'a Correlations,
    pub tuning: &'a Tuning,
    /// The number of effective rows of the typical pair.
    pub rows: f64,
    /// The most predictors that a regression takes.
    pub most_given: usize,
    /// The partial correlations given all other variables, where the rows and the budget are enough for them.
    pub given_all: Option<Array2<f64>>,
    /// The regulators in order, if not all variables are.
    pub regulators: Option<&'a [Vertex]>,
    pub is_regulator: Vec<bool>,
    /// The variance that the removal of components adds to every correlation.
    noise: f64,
}

impl<'a> Problem<'a> {
    pub(super) fn new(
        correlations: &'a Correlations,
        request: &'a Request,
        control: &Control,
    ) -> Result<Self> {
        let p = correlations.vertex_count();
        // Removing k components leaves all pairs correlated by up to 2√k / p. That counts as noise.
        let noise = 4.0 * request.factors as f64 / (p * p) as f64;
        let rows = with_noise(correlations.rows(), noise).max(4.0);
        let regulators = request.regulators.as_deref();
        let mut is_regulator = vec![regulators.is_none(); p];
        regulators.into_iter().flatten().for_each(|&v| is_regulator[v] = true);
        let is_inverted = rows >= 1.5 * p as f64 && (p as f64).powi(3) <= control.budget(INVERSE_BUDGET);
        Ok(Self {
            correlations,
            tuning: &request.tuning,
            rows,
            most_given: request.tuning.most_given.min(rows / 2.0 - 1.0) as usize,
            given_all: if is_inverted { given_all(correlations, control)? } else { None },
            regulators,
            is_regulator,
            noise,
        })
    }

    pub(super) fn vertex_count(&self) -> usize {
        self.correlations.vertex_count()
    }

    /// With few rows, many graphs fit about equally well, and it takes twice the chains to meet them.
    pub(super) fn chains(&self) -> usize {
        self.tuning.chains as usize * if self.rows < self.tuning.most_given { 2 } else { 1 }
    }

    /// Whether the pair has a regulator.
    #[inline]
    pub(super) fn allows(&self, [a, b]: [Vertex; 2]) -> bool {
        self.is_regulator[a] || self.is_regulator[b]
    }

    /// What the pair's z given other variables is multiplied by, and the z of its plain correlation.
    pub(super) fn rescalings(&self, [a, b]: [Vertex; 2]) -> [f64; 2] {
        let (correlations, given) = (self.correlations, self.correlations.pair_rows(a, b));
        let plain = correlations.marginal_rows(a, b).map_or(given, |rows| rows.min(given));
        [given, plain].map(|rows| rescaling(with_noise(rows, self.noise), self.rows))
    }

    /// An order of the variables that follows from the data, so that their names do not steer the chains:
    /// by correlation with the variable that has the most of it among the `strongest` pairs.
    pub(super) fn order(&self, strongest: &[Proposal]) -> Vec<Vertex> {
        let mut sums = vec![0.0; self.vertex_count()];
        for &(a, b, correlation) in strongest {
            sums[a as Vertex] += correlation * correlation;
            sums[b as Vertex] += correlation * correlation;
        }
        let anchor = sums.iter().position_min_by_key(|&&sum| larger_first(sum)).unwrap_or(0);
        let mut order = (0..self.vertex_count()).collect_vec();
        order.par_sort_by_cached_key(|&v| larger_first(self.correlations.get(anchor, v)));
        order
    }
}

fn with_noise(rows: f64, noise: f64) -> f64 {
    (rows.recip() + noise).recip()
}

/// A key that sorts by size. It is rounded, so that ties stay ties when the data are rescaled or another
/// processor adds them up. Adding 1 does that for ties at zero, where the error is all there is.
pub(super) fn larger_first(value: f64) -> u32 {
    !((1.0 + value.abs()) as f32).to_bits()
}

/// `None` if the matrix has no inverse.
fn given_all(correlations: &Correlations, control: &Control) -> Result<Option<Array2<f64>>> {
    let table = correlations.table(&(0..correlations.vertex_count()).collect_vec(), control)?;
    let Ok(factor) = Cholesky::new(table, DETERMINED, control)? else { return Ok(None) };
    let mut inverse = factor.inverse(control)?;
    let scales = inverse.diag().mapv(|precision| precision.sqrt().recip());
    inverse.indexed_iter_mut().for_each(|((a, b), entry)| *entry *= -scales[a] * scales[b]);
    Ok(Some(inverse))
}
