//! Backward elimination of edges, by Wald's approximation from the last fit.

use std::ops::Range;

use smallvec::SmallVec;

use super::super::tuning::{LEAST_LOADING_PRECISION, MOST_PARAMETERS, MOST_WALD, WEAKENED};
use super::dag::Dag;
use super::equations::Coefficient;
use super::matrix::Matrix;
use super::prior::Prior;
use crate::Vertex;
use crate::discovery::knowledge::Pair;
use crate::numeric::inline_dot;

/// A weight, and its `place` among the `size` parameters that were fitted with it, whose information has
/// the Cholesky factor of the number `factor`. Weights that were fitted apart differ in `fit`.
#[derive(Clone, Copy)]
struct Weight {
    edge: Pair,
    value: f64,
    fit: usize,
    factor: usize,
    place: usize,
    size: usize,
}

#[derive(Clone, Default)]
pub struct Elimination {
    weights: Vec<Weight>,
    roots: Matrix,
    covariance: Matrix,
    /// In about nanoseconds.
    pub work: f64,
}

impl Elimination {
    /// Edges into the vertices `among` go while their log odds are under `least`. The district `members` was
    /// just fitted, and left these `factors`. Returns what the log posterior should gain.
    pub fn run(
        &mut self,
        (members, factors): (&[Vertex], &[Matrix]),
        prior: &Prior,
        dag: &Dag,
        among: &[Vertex],
        least: f64,
        removed: &mut Vec<Pair>,
    ) -> f64 {
        self.list_weights(members, dag, among);
        if self.weights.len() > MOST_PARAMETERS {
            return 0.0;
        }
        self.find_covariance(factors);
        let Self { weights, covariance, .. } = self;
        // Each candidate edge, as its weights and the bound on their size.
        let mut left = SmallVec::<[(Range<usize>, f64); 16]>::new();
        for run in weights.chunk_by(|a, b| a.edge == b.edge) {
            let start = left.last().map_or(0, |(run, _)| run.end);
            left.push((start..start + run.len(), needless_below(dag, run[0].edge)));
        }
        let mut gain = 0.0;
        loop {
            let odds = left.iter().enumerate().filter_map(|(index, (run, bound))| {
                let (edge, count) = (weights[run.start].edge, run.len() as f64);
                let estimates = || run.clone().map(|a| (weights[a].value, covariance[a][a]));
                let square: f64 = estimates().map(|(weight, _)| weight * weight).sum();
                let variance: f64 = estimates().map(|(_, variance)| variance).sum();
                // Wald's approximation fails for a loading that the data hardly identify.
                let is_weak = square < (MOST_WALD * variance).min(*bound)
                    && (!dag.is_hidden(edge.0) || count / variance > LEAST_LOADING_PRECISION);
                is_weak.then(|| (prior.log_odds(dag, edge, estimates()), index))
            });
            let Some((odds, index)) =
                odds.min_by(|a, b| a.0.total_cmp(&b.0)).filter(|&(odds, _)| odds < least)
            else {
                return gain;
            };
            gain -= odds;
            let (run, _) = left.remove(index);
            removed.push(weights[run.start].edge);
            for gone in run.clone() {
                let others = || left.iter().flat_map(|(run, _)| run.clone()).chain(gone + 1..run.end);
                for a in others() {
                    let slope = covariance[a][gone] / covariance[gone][gone];
                    if slope != 0.0 {
                        weights[a].value -= slope * weights[gone].value;
                        others().for_each(|b| covariance[a][b] -= slope * covariance[gone][b]);
                    }
                }
            }
        }
    }

    /// Lists the weights of the edges that may go, those of each edge together.
    fn list_weights(&mut self, members: &[Vertex], dag: &Dag, among: &[Vertex]) {
        // A district is fitted as a whole, and a lone vertex an equation at a time.
        let is_lone = members.len() == 1;
        let is_free = |v: Vertex, c: &Coefficient| !(c.is_scale() && (is_lone || dag.is_hidden(v)));
        let whole =
            members.iter().map(|&v| dag.nodes[v].coefficients.len() - usize::from(dag.is_hidden(v))).sum();
        let (mut fit, mut place) = (0, 0);
        self.weights.clear();
        for &v in members {
            let (node, start) = (&dag.nodes[v], self.weights.len());
            for (regime, equations) in node.coefficients.chunk_by(Coefficient::shares_regime).enumerate() {
                for equation in equations.chunk_by(Coefficient::shares_equation) {
                    let (factor, size) = if is_lone { (regime, equation.len() - 1) } else { (0, whole) };
                    if is_lone {
                        (fit, place) = (fit + 1, 0);
                    }
                    for coefficient in equation.iter().filter(|c| is_free(v, c)) {
                        let is_essential = |u: Vertex| dag.is_hidden(u) && dag.nodes[u].children.len() < 3;
                        if let Some(u) =
                            coefficient.parent().filter(|&u| among.contains(&v) && !is_essential(u))
                        {
                            let value = coefficient.value;
                            self.weights.push(Weight { edge: (u, v), value, fit, factor, place, size });
                        }
                        place += 1;
                    }
                }
            }
            self.weights[start..].sort_by_key(|weight| node.parents.iter().position(|&u| u == weight.edge.0));
        }
    }

    fn find_covariance(&mut self, factors: &[Matrix]) {
        let Self { weights, roots, covariance, work } = self;
        let (count, widest) = (weights.len(), weights.iter().map(|weight| weight.size).max().unwrap_or(0));
        *work += (count * (widest + count) * widest) as f64 / 6.0;
        roots.reset(count, widest);
        covariance.reset(count, count);
        for (a, &Weight { fit, factor, place, size, .. }) in weights.iter().enumerate() {
            roots[a][place] = 1.0;
            factors[factor].forward(&mut roots[a][..size], place);
            for b in (0..=a).filter(|&b| weights[b].fit == fit) {
                covariance[a][b] = inline_dot(&roots[a][place..size], &roots[b][place..size]);
                covariance[b][a] = covariance[a][b];
            }
        }
    }
}

/// An edge may be eliminated only while the sum of its weights' squares is under this bound. One that was
/// there before the edits must have been weakened by them. Otherwise every edit nearby would be a chance to
/// lose a doubtful edge, with no matching chance to gain it, and the draws would be too sparse.
fn needless_below(dag: &Dag, (parent, child): Pair) -> f64 {
    let earlier = |parent, child| {
        let weights = dag.original(child).coefficients.iter().filter(|c| c.parent() == Some(parent));
        weights.map(|c| c.value * c.value).reduce(|a, b| a + b)
    };
    earlier(parent, child)
        .or_else(|| earlier(child, parent))
        .map_or(f64::INFINITY, |sum| WEAKENED.powi(2) * sum)
}
