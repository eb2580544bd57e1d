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
    const CLASSES: [u8; DEGREES[DEGREES.len() - 1] + 1] = {
        let (mut classes, mut degree) = ([0; _], 1);
        while degree < classes.len() {
            let below = classes[degree - 1];
            classes[degree] = below + (degree == DEGREES[below as usize + 1]) as u8;
            degree += 1;
        }
        classes
    };
    CLASSES[degree.min(CLASSES.len() - 1)].into()
}

/// What the prior knows of a pair: the rest of the graph around it.
#[derive(Clone, Copy, Default)]
pub(super) struct Context {
    degree_classes: [u8; 2],
    closeness: u8,
    /// An effect counts as positive if it has this sign.
    sign: i8,
}

impl Context {
    #[inline]
    pub(super) fn new([a, b]: [usize; 2], (closeness, sign): (usize, i8)) -> Self {
        Self {
            degree_classes: [degree_class(a) as u8, degree_class(b) as u8],
            closeness: closeness as u8,
            sign,
        }
    }

    #[inline]
    pub(super) fn degree_classes(&self) -> [usize; 2] {
        self.degree_classes.map(usize::from)
    }

    #[inline]
    pub(super) fn closeness(&self) -> usize {
        self.closeness.into()
    }

    /// The pair's z as an effect.
    #[inline]
    pub(super) fn effect(&self, z: f64) -> f64 {
        z * f64::from(self.sign)
    }

    /// Which distribution of effects applies: 1 for pairs with a common neighbor, and 0 for the others.
    #[inline]
    pub(super) fn mixture(&self) -> usize {
        usize::from(self.closeness() >= ONE_COMMON_NEIGHBOR)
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
        let [a, b] = context.degree_classes();
        self.edges[context.closeness()][a][b] += probability;
        self.effects[context.mixture()].add(context.effect(z), probability);
        self.squared_correlations += probability * correlation * correlation;
    }

    /// Counts the allowed pairs that `network` lacks, from a few regulators of each degree. Those are taken
    /// at even steps along `order`, and `turn` shifts them.
    pub(super) fn of_non_edges(problem: &Problem, network: &Network, order: &[Vertex], turn: usize) -> Self {
        let mut counts = Self::default();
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
                        counts.non_edges[close][own][class(w)] += weight * share(w);
                    }
                }
                add_multiple(&mut counts.non_edges[0][own], weight, &distant);
            }
        }
        counts
    }

    pub(super) fn add(&mut self, other: &Self, weight: f64) {
        for (sum, term) in [(&mut self.edges, &other.edges), (&mut self.non_edges, &other.non_edges)] {
            add_multiple(
                sum.as_flattened_mut().as_flattened_mut(),
                weight,
                term.as_flattened().as_flattened(),
            );
        }
        for (sum, term) in self.effects.iter_mut().zip(&other.effects) {
            add_multiple(&mut sum.0, weight, &term.0);
        }
        self.squared_correlations += weight * other.squared_correlations;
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
