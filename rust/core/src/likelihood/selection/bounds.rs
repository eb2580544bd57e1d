//! Upper bounds on what adding an edge gains: a quick one for every pair, and a close one for the best.

use itertools::Itertools;
use ndarray::s;

use super::model::{APART, Model, Pair, STRIP};
use crate::likelihood::undirected::information;
use crate::numeric::{Cholesky, each};
use crate::{Control, Result, Vertex};

/// Gains that differ by less than this are tied, and the later pair wins.
pub const TIE: f64 = 1e-12;

/// A gain in steps of `TIE`, rounded up.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Bound(i64);

impl Bound {
    pub fn of(gain: f64) -> Self {
        Self((gain / TIE).ceil() as i64)
    }
}

/// A pair with a bound on its gain.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Contender {
    pub bound: Bound,
    /// The later end of the pair, which breaks ties.
    later: Vertex,
    pub pair: Pair,
}

/// How many sizes of ball around a vertex are known.
const RADII: usize = 5;

/// The pairs that may gain most.
///
/// The change here is x yᵀ + y xᵀ, where x and y are the implied rows of the two ends, cut off outside balls
/// that no edge joins. With K the concentration and d the misfit, it loses −log(1 − d² xᵀKx yᵀKy).
pub fn contenders(model: &Model, control: &Control) -> Result<Vec<Contender>> {
    let size = model.graph.vertex_count();
    let strips = || (0..size).step_by(STRIP).map(|first| first..size.min(first + STRIP)).collect_vec();
    let spreads =
        each(strips(), |strip| control.check().map(|()| strip.map(|v| spreads(model, v)).collect_vec()))?
            .concat();
    let found = each(strips(), |strip| {
        // The best lower bound so far, and the d² xᵀKx yᵀKy that reaches it.
        let (mut least, mut reaches, mut found) = (0.0, 0.0, Vec::new());
        for b in strip {
            let rows =
                itertools::izip!(0..b, model.sample.row(b), model.implied.row(b), model.distances.row(b));
            for (a, &observed, &fitted, &distance) in rows.filter(|row| *row.3 > 1) {
                let between = usize::from(distance - 2).min(2 * (RADII - 1));
                let split =
                    |u: Vertex, v: Vertex| spreads[u][between / 2] * spreads[v][between - between / 2];
                let spread = if distance == APART { 1.0 } else { split(a, b).min(split(b, a)) };
                let load = (observed - fitted).powi(2) * spread;
                if load >= reaches {
                    least = marginal_gain(observed, fitted).max(least);
                    reaches = -(2.0 * TIE - least).exp_m1();
                    let bound = Bound::of(-(-load.min(1.0)).ln_1p());
                    found.push(Contender { bound, later: b, pair: (a, b) });
                }
            }
        }
        control.check().map(|()| (least, found))
    })?;
    let least = Bound::of(found.iter().map(|part| part.0).fold(0.0, f64::max) - 2.0 * TIE);
    Ok(found.into_iter().flat_map(|part| part.1).filter(|contender| contender.bound >= least).collect())
}

/// What fitting the pair's margin alone gains, which is a lower bound.
fn marginal_gain(observed: f64, fitted: f64) -> f64 {
    let left = 1.0 - fitted * fitted;
    (left / (1.0 - observed * observed)).ln() - 2.0 * fitted * (observed - fitted) / left
}

/// For each radius, the least xᵀKx of the balls around `v` up to that radius. K times the whole row is a unit
/// vector, so only the edges that leave the ball count.
fn spreads(model: &Model, v: Vertex) -> [f64; RADII] {
    let (row, distances, mut spreads) = (model.implied.row(v), model.distances.row(v), [1.0; RADII]);
    for (u, &distance) in distances.iter().enumerate().filter(|entry| usize::from(*entry.1) < RADII) {
        let links = model.graph.links(u).iter().zip(&model.concentration[u]);
        let leaving =
            links.map(|(link, entry)| f64::from(distances[link.to] > distance) * entry * row[link.to]);
        spreads[usize::from(distance)] -= row[u] * leaving.sum::<f64>();
    }
    let mut least = f64::INFINITY;
    spreads.map(|spread| {
        least = least.min(spread.max(1.0));
        least
    })
}

/// About how many refits take as long as `tighten`.
pub fn tightening_in_refits(model: &Model) -> usize {
    let (vertices, edges) = (model.graph.vertex_count() as f64, model.graph.edge_count() as f64);
    ((vertices + edges).powi(2) / (200.0 * vertices)) as usize
}

/// Lowers the bounds to those from the Newton step.
///
/// The step's squared length is 2 d² / v, where d is the misfit, and v is the variance of the pair's product
/// that the model's own products leave. As the log determinant is self-concordant, a change of length l < 1
/// loses at most −l − log(1 − l).
pub fn tighten(batch: &mut [Contender], model: &Model, control: &Control) -> Result<()> {
    let own = model.graph.edges().map(|edge| (edge.a, edge.b)).chain(model.graph.vertices().map(|v| (v, v)));
    let entries = own.chain(batch.iter().map(|contender| contender.pair)).collect_vec();
    if !control.has_room(16.0 * entries.len().pow(2) as f64) {
        return Ok(());
    }
    let (mut all, count) =
        (information(model.implied.view(), &entries, control)?, entries.len() - batch.len());
    let Ok(factor) = Cholesky::new(all.slice(s![..count, ..count]).to_owned(), 0.0, control)? else {
        return Ok(());
    };
    factor.forward(all.slice_mut(s![count.., ..count]), 0, control)?;
    for (contender, row) in batch.iter_mut().zip(count..) {
        let whitened = all.slice(s![row, ..count]);
        let left = all[[row, row]] - whitened.dot(&whitened);
        let length = (model.misfit(contender.pair).abs() * (2.0 / left).sqrt()).min(1.0);
        contender.bound = contender.bound.min(Bound::of(-length - (-length).ln_1p()));
    }
    Ok(())
}
