//! The expected counts of edges and of other pairs, from which the prior is estimated.

use super::effects::Histogram;
use super::network::{CLOSENESSES, Network, ONE_COMMON_NEIGHBOR, closeness};
use super::problem::Problem;
use crate::Vertex;
use crate::numeric::add_multiple;

/// The least degree of each class.
pub(super) const DEGREES: [usize; 12] = [0, 1, 2, 3, 4, 5, 7, 10, 15, 23, 35, 53];
/// Close pairs are counted from this many vertices of each class.
const SAMPLED: usize = 12;

#[inline]
fn degree_class(degree: usize) -> usize {
    DEGREES[1..].iter().filter(|&&least| degree >= least).count()
}

/// What the prior knows of a pair: the rest of the graph around it.
#[derive(Clone, Copy)]
pub(super) struct Context {
    pub degree_classes: [usize; 2],
    pub closeness: usize,
    /// An effect counts as positive if it has this sign.
    pub sign: f64,
}

impl Context {
    #[inline]
    pub(super) fn new([a, b]: [usize; 2], (closeness, sign): (usize, f64)) -> Self {
        Self { degree_classes: [degree_class(a), degree_class(b)], closeness, sign }
    }

    /// Which distribution of effects applies: 1 for pairs with a common neighbor, and 0 for the others.
    #[inline]
    pub(super) fn mixture(&self) -> usize {
        usize::from(self.closeness >= ONE_COMMON_NEIGHBOR)
    }
}

/// A number for each closeness and each two classes of degree.
type Table = [[[f64; DEGREES.len()]; DEGREES.len()]; CLOSENESSES];

#[derive(Default)]
pub(super) struct Counts {
    pub edges: Table,
    pub non_edges: Table,
    pub effects: [Histogram; 2],
    /// The sum over the edges.
    pub squared_correlations: f64,
}

impl Counts {
    #[inline]
    pub(super) fn add_edge(&mut self, context: &Context, probability: f64, z: f64, correlation: f64) {
        let [a, b] = context.degree_classes;
        self.edges[context.closeness][a][b] += probability;
        self.effects[context.mixture()].add(z * context.sign, probability);
        self.squared_correlations += probability * correlation * correlation;
    }

    /// Counts the allowed pairs that `network` lacks, from a few regulators of each degree. Those are taken
    /// at even steps along `order`, and `turn` shifts them.
    pub(super) fn add_non_edges(
        &mut self,
        problem: &Problem,
        network: &Network,
        order: &[Vertex],
        turn: usize,
    ) {
        let class = |v: Vertex| degree_class(network.degree(v));
        // A pair of regulators is seen from both its ends.
        let share = |v: Vertex| if problem.is_regulator[v] { 0.5 } else { 1.0 };
        let mut regulators: [Vec<Vertex>; DEGREES.len()] = Default::default();
        let mut partners = [0.0; DEGREES.len()];
        for &v in order {
            partners[class(v)] += share(v);
            if problem.is_regulator[v] {
                regulators[class(v)].push(v);
            }
        }
        let (mut routes, mut reached) = (vec![[0; 2]; order.len()], Vec::new());
        for (own, members) in regulators.iter().enumerate().filter(|(_, members)| !members.is_empty()) {
            let step = members.len().div_ceil(SAMPLED);
            let sample = members.iter().skip(turn % step).step_by(step);
            let weight = members.len() as f64 / sample.len() as f64;
            for &v in sample {
                count_routes(network, v, &mut routes, &mut reached);
                let mut distant = partners;
                for w in network.neighbors(v).chain([v]) {
                    distant[class(w)] -= share(w);
                    routes[w] = [0; 2];
                }
                for w in reached.drain(..) {
                    let [of_two, of_three] = std::mem::take(&mut routes[w]);
                    if let close @ 1.. = closeness(of_two as usize, of_three as usize) {
                        distant[class(w)] -= share(w);
                        self.non_edges[close][own][class(w)] += weight * share(w);
                    }
                }
                add_multiple(&mut self.non_edges[0][own], weight, &distant);
            }
        }
    }

    pub(super) fn mean<'a>(all: impl ExactSizeIterator<Item = &'a Self>) -> Self {
        let (mut mean, weight) = (Self::default(), (all.len() as f64).recip());
        for counts in all {
            for (sum, term) in [(&mut mean.edges, &counts.edges), (&mut mean.non_edges, &counts.non_edges)] {
                add_multiple(
                    sum.as_flattened_mut().as_flattened_mut(),
                    weight,
                    term.as_flattened().as_flattened(),
                );
            }
            for (sum, term) in mean.effects.iter_mut().zip(&counts.effects) {
                add_multiple(&mut sum.0, weight, &term.0);
            }
            mean.squared_correlations += weight * counts.squared_correlations;
        }
        mean
    }
}

/// Adds up the routes of two and of three edges from `start` to each vertex, and lists those reached.
fn count_routes(network: &Network, start: Vertex, routes: &mut [[u32; 2]], reached: &mut Vec<Vertex>) {
    if network.is_hub(start) {
        return;
    }
    let mut add = |v: Vertex, route: [u32; 2]| {
        if routes[v] == [0; 2] {
            reached.push(v);
        }
        routes[v] = [routes[v][0] + route[0], routes[v][1] + route[1]];
        routes[v][0]
    };
    for first in network.close_neighbors(start) {
        for second in network.close_neighbors(first).filter(|&v| v != start) {
            // Two routes of three edges make the closest class of their kind, so more need not be followed.
            if add(second, [1, 0]) <= 2 {
                for third in network.close_neighbors(second).filter(|&v| v != first) {
                    add(third, [0, 1]);
                }
            }
        }
    }
}
