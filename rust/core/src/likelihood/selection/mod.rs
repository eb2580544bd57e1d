//! Dempster's forward selection: each step adds the undirected edge that raises the likelihood most.
//!
//! By duality a pair's gain is at most the loss in log determinant of any change to the implied matrix that
//! keeps its entries on the old edges and gives the new one the sample's. So only the pairs whose bounds
//! beat the best gain so far are refitted, which are usually few.

mod bounds;
mod model;

use std::cmp::Reverse;

use ndarray::Array2;

use crate::{Control, Result, Vertex};
use bounds::{Bound, TIE, contenders, tighten, tightening_in_refits};
use model::{Model, Refit};

/// Pairs whose bounds are tightened at a time.
const BATCH: usize = 512;

pub struct Selection {
    model: Model,
}

impl Selection {
    /// Starts from the empty graph. The correlations must be positive definite.
    pub fn new(correlations: Array2<f64>) -> Self {
        Self { model: Model::new(correlations) }
    }

    /// Adds the best edge, and returns its ends and the new objective; `None` if the graph is complete.
    pub fn step(&mut self, control: &Control) -> Result<Option<(Vertex, Vertex, f64)>> {
        let Some(best) = best_refit(&self.model, control)? else { return Ok(None) };
        let (a, b) = best.pair;
        self.model.adopt(best, control)?;
        Ok(Some((a, b, self.model.objective)))
    }
}

fn best_refit(model: &Model, control: &Control) -> Result<Option<Refit>> {
    let (mut contenders, mut best) = (contenders(model, control)?, None::<Refit>);
    let to_beat = |best: &Option<Refit>| best.as_ref().map_or(f64::NEG_INFINITY, |refit| refit.gain + TIE);
    contenders.sort_unstable_by_key(|&contender| Reverse(contender));
    for batch in contenders.chunks_mut(BATCH) {
        let open = batch.partition_point(|contender| contender.bound >= Bound::of(to_beat(&best)));
        let batch = &mut batch[..open];
        if open > 1 + tightening_in_refits(model) {
            tighten(batch, model, control)?;
            batch.sort_unstable_by_key(|&contender| Reverse(contender));
        }
        for contender in batch {
            if contender.bound >= Bound::of(to_beat(&best)) {
                best = model.refit(contender.pair, to_beat(&best), control)?.or(best);
            }
        }
    }
    Ok(best)
}
