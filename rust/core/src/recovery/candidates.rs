//! The few pairs worth testing: each variable's strongest correlations, before and after regression.

use std::cmp::Reverse;

use itertools::Itertools;
use nalgebra::DVector;
use rayon::prelude::*;

use super::belief::{Pair, neighbors};
use super::conditioning::NEAR_COPY;
use super::evidence::Tester;
use crate::independence::{Gaussian, critical_correlation, symmetric};
use crate::levelwise::{Procedure, prune};
use crate::moments::{Screen, Sum};
use crate::numeric::DETERMINED;
use crate::{Control, Result, Vertex};

/// How many pairs each variable may propose at first, and at each later screen.
const MARGINAL: usize = 16;
const RESIDUAL: usize = 8;
/// A hub has this many times the usual number of edges.
const HUB: usize = 4;
const MOST_HUBS: usize = 64;
/// A pair must be as strong as the best this many of a variable's would be by chance.
const BY_CHANCE: f64 = 12.0;
/// Late screens look only for what new edges have brought out; the weak pairs have been seen.
const LATE_BY_CHANCE: f64 = 4.0;

/// The first candidates. uPC runs to order 1 with the significant ones as G_0, and its edges start as certain.
pub(super) fn first(tester: &Tester, control: &Control) -> Result<Vec<Pair>> {
    let (correlations, p) = (tester.correlations, tester.correlations.vertex_count());
    let mut pairs = strongest(tester, None, MARGINAL, BY_CHANCE, &[], "order 0", control)?;
    let alpha = (0.5 / p as f64).min(0.01);
    let critical = critical_correlation(alpha, tester.rows, 0);
    let graph = symmetric(&later_ends(p, pairs.iter().filter(|pair| pair.marginal.abs() > critical)));
    let kept = prune(&Gaussian::new(correlations, alpha), graph, Procedure::Upc, Some(1), control)?.adjacency;
    for pair in &mut pairs {
        pair.probability = f64::from(kept[pair.a as Vertex].binary_search(&pair.b).is_ok());
    }
    Ok(pairs)
}

/// New pairs at hubs, whose many weak edges neither screen would propose: for each of the largest, the
/// strongest correlations that it lacks, up to twice its edges.
pub(super) fn at_hubs(tester: &Tester, known: &[Pair], control: &Control) -> Result<Vec<Pair>> {
    let (correlations, p) = (tester.correlations, tester.correlations.vertex_count());
    let mut degrees = vec![0; p];
    known.iter().filter(|pair| pair.probability > 0.5).flat_map(Pair::ends).for_each(|v| degrees[v] += 1);
    let usual = degrees.iter().sum::<usize>() / p + 1;
    let mut hubs: Vec<Vertex> = (0..p).filter(|&v| degrees[v] >= HUB * usual).collect();
    hubs.sort_by_key(|&v| Reverse(degrees[v]));
    hubs.truncate(MOST_HUBS);
    let (known, floor) = (later_ends(p, known.iter()), critical_correlation(0.05, tester.rows, 0));
    let propose = |&hub: &Vertex| {
        let pair = |v: Vertex| {
            let (a, b, marginal) = (hub.min(v), hub.max(v) as u32, correlations.get(hub, v));
            (v != hub && marginal.abs() > floor && known[a].binary_search(&b).is_err())
                .then(|| Pair::new(a as u32, b, marginal, marginal))
        };
        let mut pairs: Vec<Pair> = (0..p).filter_map(pair).collect();
        pairs.sort_by_key(|pair| Reverse((pair.marginal.abs() as f32).to_bits()));
        pairs.truncate(2 * degrees[hub]);
        control.check().map(|()| pairs)
    };
    let mut pairs = hubs.par_iter().map(propose).collect::<Result<Vec<_>>>()?.concat();
    pairs.sort_by_key(Pair::ends);
    pairs.dedup_by_key(|pair| pair.ends());
    Ok(pairs)
}

/// New pairs. Two variables' residuals, given their neighbors, are correlated only if an edge is missing.
pub(super) fn residual(tester: &Tester, known: &[Pair], late: bool, control: &Control) -> Result<Vec<Pair>> {
    let correlations = tester.correlations;
    let neighbors =
        neighbors(correlations.vertex_count(), known.iter().filter(|pair| pair.probability > 0.5));
    let regression = |v: Vertex| {
        control.check()?;
        // A near copy would leave nothing of the variable, so its neighbors stand in for it.
        let is_copy = |&w: &Vertex| 1.0 - correlations.get(v, w).powi(2) < NEAR_COPY;
        let around = |w: Vertex| neighbors[w].iter().take(tester.most_given()).map(|tie| tie.to as Vertex);
        let (copies, mut given): (Vec<Vertex>, Vec<Vertex>) = around(v).partition(is_copy);
        given.extend(copies.into_iter().flat_map(around).filter(|w| !is_copy(w)));
        let given: Vec<Vertex> = given.into_iter().unique().take(tester.most_given()).collect();
        let mut block = correlations.block(&given);
        block.set_diagonal(&block.diagonal().add_scalar(DETERMINED.sqrt()));
        let covariances = DVector::from_iterator(given.len(), given.iter().map(|&w| -correlations.get(v, w)));
        let weights = block.cholesky().map(|factor| factor.solve(&covariances));
        Ok(given.into_iter().zip(weights.iter().flatten().copied()).chain([(v, 1.0)]).collect())
    };
    let sums: Vec<_> = (0..neighbors.len()).into_par_iter().map(regression).collect::<Result<_>>()?;
    strongest(
        tester,
        Some(&sums),
        RESIDUAL,
        if late { LATE_BY_CHANCE } else { BY_CHANCE },
        known,
        "residuals",
        control,
    )
}

fn strongest(
    tester: &Tester,
    sums: Option<&[Sum]>,
    count: usize,
    by_chance: f64,
    known: &[Pair],
    stage: &str,
    control: &Control,
) -> Result<Vec<Pair>> {
    let p = tester.correlations.vertex_count();
    let known = later_ends(p, known.iter());
    let new = |a: Vertex, b: Vertex| known[a].binary_search(&(b as u32)).is_err();
    let floor = critical_correlation((by_chance / p as f64).min(0.2), tester.rows, 0);
    let pair = |(a, b, strength): (u32, u32, f64)| {
        Pair::new(a, b, tester.correlations.get(a as Vertex, b as Vertex), strength)
    };
    Ok(tester
        .correlations
        .strongest_pairs(Screen { count, floor, among: None, sums }, new, stage, control)?
        .into_par_iter()
        .map(pair)
        .collect())
}

fn later_ends<'a>(vertices: usize, pairs: impl Iterator<Item = &'a Pair>) -> Vec<Vec<u32>> {
    let mut later = vec![Vec::new(); vertices];
    pairs.for_each(|pair| later[pair.a as Vertex].push(pair.b));
    later.iter_mut().for_each(|ends| ends.sort_unstable());
    later
}
