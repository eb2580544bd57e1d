//! Fisher's z on correlations, with kernels for each kind of sweep.
//!
//! Sweeps compare squared partial correlations with one threshold for each order; only a kept edge's
//! weakest test ever becomes a p-value.

mod dense;
mod first_order;
mod lattice;
mod marginal;

use std::sync::OnceLock;

use super::partial::{critical_correlation, fisher_z};
use super::test::{Adjacency, Outcome, Sweep, Swept, Test};
use crate::moments::Correlations;
use crate::{Control, Result, Vertex};

pub struct Gaussian<'a> {
    correlations: &'a Correlations,
    alpha: f64,
    /// The critical correlation of each low order.
    critical: Vec<f64>,
    /// Made at order 0 if G_0 is dense.
    table: OnceLock<dense::Table>,
}

impl<'a> Gaussian<'a> {
    pub fn new(correlations: &'a Correlations, alpha: f64) -> Self {
        let critical = (0..8).map(|order| critical_correlation(alpha, correlations.rows(), order)).collect();
        Self { correlations, alpha, critical, table: OnceLock::new() }
    }

    fn critical(&self, order: usize) -> f64 {
        let computed = || critical_correlation(self.alpha, self.correlations.rows(), order);
        self.critical.get(order).copied().unwrap_or_else(computed)
    }

    fn outcome(&self, correlation: Option<f64>, order: usize) -> Option<Outcome> {
        fisher_z(correlation?, self.correlations.rows(), order)
    }
}

impl Test for Gaussian<'_> {
    fn vertex_count(&self) -> usize {
        self.correlations.vertex_count()
    }

    fn alpha(&self) -> f64 {
        self.alpha
    }

    fn test(&self, x: Vertex, y: Vertex, given: &[Vertex]) -> Result<Option<Outcome>> {
        Ok(self.correlations.fisher_test(x, y, given))
    }

    fn independent(&self, x: Vertex, y: Vertex, given: &[Vertex]) -> Result<bool> {
        let small = |correlation: f64| correlation.abs() <= self.critical(given.len());
        Ok(given.len() <= self.max_order() && self.correlations.partial(x, y, given).is_some_and(small))
    }

    fn max_order(&self) -> usize {
        (self.correlations.rows() - 4.0) as usize
    }

    fn cost(&self) -> f64 {
        1.0
    }

    fn obeys_t_set_rule(&self) -> bool {
        true
    }

    fn marginal(&self, control: &Control) -> Result<Adjacency> {
        marginal::covariance_graph(self, control)
    }

    fn sweep(&self, sweep: &Sweep, control: &Control) -> Result<Swept> {
        match (sweep.order, self.table.get()) {
            (order, _) if order > self.max_order() || order > sweep.candidates.len() => {
                Ok(Swept { kept: sweep.targets.iter().map(|&y| (y, None)).collect(), ..Swept::default() })
            }
            (1, Some(table)) if table.suits(sweep) => dense::sweep(self, table, sweep, control),
            (1, _) => first_order::sweep(self, sweep, control),
            _ => lattice::sweep(self, sweep, control),
        }
    }
}

/// The candidates with their correlations with `x`, strongest first: those are the likeliest to separate.
fn strongest_first(correlations: &Correlations, sweep: &Sweep) -> Vec<(u32, f64)> {
    let mut ranked: Vec<_> =
        sweep.candidates.iter().map(|&w| (w, correlations.get(sweep.x, w as Vertex))).collect();
    ranked.sort_unstable_by_key(|&(w, correlation)| (!(correlation.abs() as f32).to_bits(), w));
    ranked
}
