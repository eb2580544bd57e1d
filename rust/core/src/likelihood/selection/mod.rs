//! Dempster's forward selection: each step adds the undirected edge that raises the likelihood most.
//!
//! By duality a pair's gain is at most the loss in log determinant of any change to the implied matrix that
//! keeps its entries on the old edges and gives the new one the sample's. Better and dearer changes are found for
//! the pairs with the highest bounds until one refit beats them all, which is usually the first or second.

mod contender;
mod global;
mod local;
mod model;
mod screen;

use std::collections::BinaryHeap;

use itertools::Itertools;
use ndarray::Array2;

use crate::numeric::each;
use crate::{Control, Result, Vertex};
use contender::{Bound, Contender, TIE};
use local::Memory;
use model::{Model, Refit};

/// Pairs that are taken at a time: for local bounds, for the Newton step's, and for refits after the first.
const LOCAL_BATCH: usize = 16;
const GLOBAL_BATCH: usize = 256;
const REFIT_BATCH: usize = 4;

pub struct Selection {
    model: Model,
    memory: Memory,
}

impl Selection {
    /// Starts from the empty graph. The correlations must be positive definite.
    pub fn new(correlations: Array2<f64>) -> Self {
        Self { memory: Memory::new(correlations.nrows()), model: Model::new(correlations) }
    }

    /// Adds the best edge, and returns its ends and the new objective; `None` if the graph is complete.
    pub fn step(&mut self, control: &Control) -> Result<Option<(Vertex, Vertex, f64)>> {
        let Some(best) = self.best_refit(control)? else { return Ok(None) };
        let ((a, b), before) = (best.pair, self.model.concentration.clone());
        self.model.adopt(best, control)?;
        self.memory.age(&before, &self.model);
        Ok(Some((a, b, self.model.objective)))
    }

    fn best_refit(&mut self, control: &Control) -> Result<Option<Refit>> {
        let Self { model, memory } = self;
        let screened = screen::contenders(model, control)?.into_iter();
        let mut contenders: BinaryHeap<_> =
            screened.map(|contender| memory.recall(contender, model)).collect();
        let (mut best, mut refits, mut has_global) = (None::<Refit>, 0, false);
        loop {
            let to_beat = best.as_ref().map_or(f64::NEG_INFINITY, |refit| refit.gain + TIE);
            let mut take = |most: usize, is_due: fn(&Contender) -> bool| {
                let is_next = |top: &Contender| top.bound >= Bound::of(to_beat) && is_due(top);
                let next = || contenders.peek().is_some_and(is_next).then(|| contenders.pop()).flatten();
                std::iter::from_fn(next).take(most).collect_vec()
            };
            if !has_global && refits >= global::cost_in_refits(model) {
                let batch = take(GLOBAL_BATCH, |_| true);
                contenders.extend(global::tightened(batch, model, control)?);
                has_global = true;
                continue;
            }
            let batch = take(LOCAL_BATCH, |top| top.region.is_some());
            if !batch.is_empty() {
                for (contender, change) in
                    each(batch, |contender| local::tightened(contender, model, control))?
                {
                    memory.keep(contender.pair, change);
                    contenders.push(contender);
                }
                continue;
            }
            let batch = take(if best.is_some() { REFIT_BATCH } else { 1 }, |top| top.region.is_none());
            if batch.is_empty() {
                return Ok(best);
            }
            refits += batch.len();
            for refit in each(batch, |top| model.refit(top.pair, to_beat, control))?.into_iter().flatten() {
                best = best.filter(|best| refit.gain <= best.gain + TIE).or(Some(refit));
            }
        }
    }
}
