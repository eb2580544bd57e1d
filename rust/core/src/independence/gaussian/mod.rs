//! Fisher's z on correlations, with kernels for each kind of sweep.
//!
//! Sweeps compare squared partial correlations with one threshold for each order; only a kept edge's
//! weakest test ever becomes a p-value. The threshold is that of a pair with all the rows. No pair has more, so
//! what it separates is separated, and only the edges that it keeps need their own effective sample size.

mod dense;
mod first_order;
mod lattice;
mod marginal;

use std::sync::OnceLock;

use rayon::prelude::*;

use super::partial::{critical_correlation, fisher_z};
use super::test::{Adjacency, Outcome, Sweep, Swept, Test, symmetric};
use crate::moments::Correlations;
use crate::{Control, Result, Vertex};

pub struct Gaussian<'a> {
    correlations: &'a Correlations,
    alpha: f64,
    /// The rows that the sweeps count on.
    rows: f64,
    /// The critical correlation of each low order.
    critical: Vec<f64>,
    /// Made at order 0 if G_0 is dense.
    table: OnceLock<dense::Table>,
}

impl<'a> Gaussian<'a> {
    pub fn new(correlations: &'a Correlations, alpha: f64) -> Self {
        let rows = correlations.most_rows();
        let critical = (0..8).map(|order| critical_correlation(alpha, rows, order)).collect();
        Self { correlations, alpha, rows, critical, table: OnceLock::new() }
    }

    fn critical(&self, order: usize) -> f64 {
        let computed = || critical_correlation(self.alpha, self.rows, order);
        self.critical.get(order).copied().unwrap_or_else(computed)
    }

    fn outcome(&self, correlation: Option<f64>, order: usize) -> Option<Outcome> {
        fisher_z(correlation?, self.rows, order)
    }

    /// The test of a correlation by the pair's own rows, if they are fewer than all.
    fn retested(&self, x: Vertex, y: Vertex, correlation: impl Fn() -> f64, order: usize) -> Option<Outcome> {
        let rows = self.correlations.test_rows(x, y, order);
        if rows < self.rows { fisher_z(correlation(), rows, order) } else { None }
    }

    fn sweep_with_all_rows(&self, sweep: &Sweep, control: &Control) -> Result<Swept> {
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
        let small = |correlation: f64| {
            correlation.abs() <= self.critical(given.len())
                || self
                    .retested(x, y, || correlation, given.len())
                    .is_some_and(|own| own.p_value >= self.alpha)
        };
        Ok(given.len() <= self.max_order() && self.correlations.partial(x, y, given).is_some_and(small))
    }

    fn max_order(&self) -> usize {
        (self.rows - 4.0) as usize
    }

    fn cost(&self) -> f64 {
        1.0
    }

    fn obeys_t_set_rule(&self) -> bool {
        true
    }

    fn marginal(&self, control: &Control) -> Result<Adjacency> {
        let graph = marginal::covariance_graph(self, control)?;
        if !self.correlations.has_pair_rows() {
            return Ok(graph);
        }
        let later = |(x, row): (Vertex, Vec<u32>)| {
            let is_dependent = |y: Vertex| {
                self.retested(x, y, || self.correlations.get(x, y), 0)
                    .is_none_or(|own| own.p_value < self.alpha)
            };
            control.check()?;
            Ok(row.into_iter().filter(|&y| y as Vertex > x && is_dependent(y as Vertex)).collect())
        };
        Ok(symmetric(&graph.into_par_iter().enumerate().map(later).collect::<Result<Vec<_>>>()?))
    }

    fn sweep(&self, sweep: &Sweep, control: &Control) -> Result<Swept> {
        let mut swept = self.sweep_with_all_rows(sweep, control)?;
        if !self.correlations.has_pair_rows() {
            return Ok(swept);
        }
        for (y, weakest) in std::mem::take(&mut swept.kept) {
            let own = weakest
                .and_then(|test| self.retested(sweep.x, y as Vertex, || test.correlation, sweep.order));
            if own.is_some_and(|own| own.p_value >= self.alpha) {
                // The sweep does not say which set that was, so it is run again for this target.
                let rows = self.correlations.test_rows(sweep.x, y as Vertex, sweep.order);
                let alone = Self { rows, critical: Vec::new(), table: OnceLock::new(), ..*self };
                let sweep = Sweep { targets: &[y], ..*sweep };
                swept.merge(match sweep.order {
                    1 => first_order::sweep(&alone, &sweep, control)?,
                    _ => lattice::sweep(&alone, &sweep, control)?,
                });
            } else {
                swept.kept.push((y, own.or(weakest)));
            }
        }
        Ok(swept)
    }
}

/// The candidates with their correlations with `x`, strongest first: those are the likeliest to separate.
fn strongest_first(correlations: &Correlations, sweep: &Sweep) -> Vec<(u32, f64)> {
    let mut ranked: Vec<_> =
        sweep.candidates.iter().map(|&w| (w, correlations.get(sweep.x, w as Vertex))).collect();
    ranked.sort_unstable_by_key(|&(w, correlation)| (!(correlation.abs() as f32).to_bits(), w));
    ranked
}
