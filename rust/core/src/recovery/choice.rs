//! Which pairs are reported as edges, and their partial correlations.

use itertools::Itertools;
use rayon::prelude::*;

use super::prior::logistic;
use super::problem::Problem;
use super::tuning::Tuning;
use crate::independence::Residual;
use crate::{Control, Result, Vertex};

/// A pair, with `a < b`, and the log odds that it is an edge.
#[derive(Clone, Copy, Debug)]
pub struct Scored {
    pub a: u32,
    pub b: u32,
    pub log_odds: f64,
}

/// How many of the `pairs`, which are sorted, to keep: for a false discovery rate, or else for the best
/// expected F1.
pub(super) fn cut(pairs: &[Scored], fdr: Option<f64>, tuning: &Tuning) -> usize {
    let probabilities = || pairs.iter().map(|pair| logistic(pair.log_odds));
    let all: f64 = probabilities().sum();
    let (mut count, mut real, mut unreal) = (0.0, 0.0, 0.0);
    let is_worthwhile = |&probability: &f64| {
        (count, real) = (count + 1.0, real + probability);
        unreal += (1.0 - probability).powf(tuning.margin);
        match fdr {
            Some(rate) => unreal <= rate * count,
            // An edge raises the expected F1 if its probability is over half of that F1.
            None => {
                probability
                    > (real / (count + all)).max(tuning.least_probable * (count + 2.0) / (count + 1.0))
            }
        }
    };
    probabilities().take_while(is_worthwhile).count()
}

/// The partial correlation of each of the `edges`, given the other neighbors that its ends have in `graph`.
/// If those are too many, it is given all variables, or else the most probable neighbors.
pub(super) fn partial_correlations(
    problem: &Problem,
    edges: &[Scored],
    graph: &[Scored],
    control: &Control,
) -> Result<Vec<f64>> {
    let mut neighbors = vec![Vec::new(); problem.vertex_count()];
    for &Scored { a, b, .. } in graph {
        neighbors[a as Vertex].push(b as Vertex);
        neighbors[b as Vertex].push(a as Vertex);
    }
    let partial = |&Scored { a, b, .. }: &Scored| {
        let (a, b) = (a as Vertex, b as Vertex);
        let is_crowded = neighbors[a].len() + neighbors[b].len() > problem.most_given;
        if let Some(partials) = problem.given_all.as_ref().filter(|_| is_crowded) {
            return Ok(partials[[a, b]]);
        }
        let others = neighbors[a].iter().interleave(&neighbors[b]).copied().filter(|&v| v != a && v != b);
        let given = others.take(problem.most_given).sorted_unstable().dedup().collect_vec();
        control.check()?;
        let all = given.iter().copied().chain([a, b]).collect_vec();
        // The lower triangle, a few rows at a time.
        let (mut table, mut starts) = (Vec::with_capacity(all.len().pow(2)), Vec::with_capacity(all.len()));
        for rows in all.chunks(3) {
            let (start, width) = (table.len(), starts.len() + rows.len());
            table.resize(start + rows.len() * width, 0.0);
            problem.correlations.between(rows, &all[..width], &mut table[start..]);
            starts.extend((start..table.len()).step_by(width));
        }
        let partial = Residual::after(given.len(), |i, j| table[starts[i] + j]).correlation();
        Ok(partial.unwrap_or_else(|| problem.correlations.get(a, b)))
    };
    // The edges at one vertex read the same columns, so they are taken together.
    let mut places = (0..edges.len()).collect_vec();
    let busier_end = |&Scored { a, b, .. }: &Scored| {
        (neighbors[a as Vertex].len(), a).max((neighbors[b as Vertex].len(), b)).1
    };
    places.par_sort_by_cached_key(|&place| busier_end(&edges[place]));
    let found: Vec<f64> = places.par_iter().map(|&place| partial(&edges[place])).collect::<Result<_>>()?;
    let mut partials = vec![0.0; edges.len()];
    places.into_iter().zip(found).for_each(|(place, partial)| partials[place] = partial);
    Ok(partials)
}
