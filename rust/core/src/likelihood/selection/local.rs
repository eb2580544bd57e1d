//! The bound from the best change among the vertices near a pair, and its reuse in later steps.

use itertools::Itertools;
use ndarray::Array2;
use rustc_hash::FxHashMap;

use super::contender::{Bound, Contender};
use super::model::{Model, Pair, ROUGH_SWEEPS, with_entry};
use crate::likelihood::undirected::complete;
use crate::numeric::{Cholesky, multiply};
use crate::{Control, Result, Vertex};

/// The first region has ten vertices and each later one three times as many, while that is a small part of all.
pub fn region_after(last: Option<usize>, model: &Model) -> Option<usize> {
    Some(last.map_or(10, |size| 3 * size)).filter(|size| 3 * size <= model.graph.vertex_count())
}

/// A change within a region, by its length for each unit of misfit.
pub struct Change {
    region: Vec<Vertex>,
    length: f64,
}

/// The region holds the vertices that correlate most with the pair.
pub fn tightened(
    contender: Contender,
    model: &Model,
    control: &Control,
) -> Result<(Contender, Option<Change>)> {
    let ((a, b), size) = (contender.pair, contender.region.expect("a local bound is due"));
    let rows = model.implied.row(a).into_iter().zip(model.implied.row(b));
    let keys =
        rows.zip(0u64..).map(|((x, y), v)| u64::from(!(x.abs().max(y.abs()) as f32).to_bits()) << 32 | v);
    let nearest = keys.k_smallest_relaxed(size).map(|key| key as u32 as Vertex);
    let region = nearest.chain([a, b]).sorted_unstable().dedup().collect_vec();
    let next = Contender { region: region_after(Some(size), model), ..contender };
    Ok(match best_change(contender.pair, &region, model, control)? {
        Some((loss, length)) => (next.at_most(Bound::of(loss)), Some(Change { region, length })),
        None => (next, None),
    })
}

/// Fits the graph on the region to its covariance given all other vertices. Returns the loss and the length.
fn best_change(
    pair: Pair,
    region: &[Vertex],
    model: &Model,
    control: &Control,
) -> Result<Option<(f64, f64)>> {
    let mut concentration = Array2::zeros([region.len(); 2]);
    for (i, &v) in region.iter().enumerate() {
        for (u, &entry) in model.graph.neighbors(v).chain([v]).zip(&model.concentration[v]) {
            region.binary_search(&u).into_iter().for_each(|j| concentration[[i, j]] = entry);
        }
    }
    let Ok(factor) = Cholesky::new(concentration.clone(), 0.0, control)? else { return Ok(None) };
    let (before, (around, ends)) = (factor.inverse(control)?, model.joined(region, pair));
    let value = before[ends] + model.misfit(pair);
    let Some(start) = with_entry(before.clone(), &around, ends, value, control)? else { return Ok(None) };
    let Ok(fitted) = complete(start, &around, 0.0, ROUGH_SWEEPS, control)? else { return Ok(None) };
    let mut product = Array2::zeros(before.dim());
    multiply(product.view_mut(), concentration.view(), (fitted.matrix - before).view(), false);
    let length = (&product * &product.t()).sum().sqrt() / model.misfit(pair).abs();
    Ok(Some((-factor.log_determinant - fitted.outcome.objective, length)))
}

/// Old changes, which give bounds for as long as the concentrations in their regions stay about the same.
///
/// If the entries in each row u have moved by r_u in all, a length has grown by at most the factor 1 + Σ r_u, as
/// no variance is over 1.
pub struct Memory {
    /// Each with the drift of its region at its making.
    changes: FxHashMap<Pair, (Change, f64)>,
    drift: Vec<f64>,
}

/// A change is dropped once its region has drifted this far. A new edge there does as much.
const STALE: f64 = 0.5;

impl Memory {
    pub fn new(vertices: usize) -> Self {
        Self { changes: FxHashMap::default(), drift: vec![0.0; vertices] }
    }

    fn drift(&self, change: &Change) -> f64 {
        change.region.iter().map(|&v| self.drift[v]).sum()
    }

    pub fn keep(&mut self, pair: Pair, change: Option<Change>) {
        if let Some(change) = change {
            let drift = self.drift(&change);
            self.changes.insert(pair, (change, drift));
        }
    }

    pub fn recall(&self, contender: Contender, model: &Model) -> Contender {
        let Some((change, then)) = self.changes.get(&contender.pair) else { return contender };
        let growth = 1.0 + self.drift(change) - then;
        contender.at_most(Bound::of_length(model.misfit(contender.pair).abs() * change.length * growth))
    }

    /// Notes how far the concentrations have moved from `before`.
    pub fn age(&mut self, before: &[Vec<f64>], model: &Model) {
        for ((drift, old), new) in self.drift.iter_mut().zip(before).zip(&model.concentration) {
            let moved = || old.iter().zip(new).map(|(old, new)| (new - old).abs()).sum();
            *drift += if old.len() == new.len() { moved() } else { 2.0 * STALE };
        }
        let mut changes = std::mem::take(&mut self.changes);
        changes.retain(|_, (change, then)| self.drift(change) - *then < STALE);
        self.changes = changes;
    }
}
