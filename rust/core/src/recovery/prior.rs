//! The prior probability of an edge, given its ends' other edges, estimated from the data.
//!
//! Pairs are classed by the degree of each end and by how closely the rest of the graph joins them. A
//! class's rate is its share of expected edges, shrunk toward a product of one factor for each trait.

use rayon::prelude::*;

use super::network::{LIKELY, Network};
use crate::Vertex;

/// Where each class of expected degree ends.
const DEGREE_ENDS: [f64; 9] = [0.35, 0.8, 1.5, 2.5, 3.5, 4.5, 6.5, 10.0, 20.0];
const DEGREES: usize = DEGREE_ENDS.len() + 1;
const CLOSENESSES: usize = 6;
const CLASSES: usize = DEGREES * DEGREES * CLOSENESSES;
/// Close pairs are counted from about this many vertices.
const SAMPLED: usize = 240;
/// Shrinkage, as numbers of edges: of a class toward the product, of a factor toward 1, and of the density.
const CLASS_WEIGHT: f64 = 5.0;
const FACTOR_WEIGHT: f64 = 2.0;
const DENSITY_WEIGHT: f64 = 0.4;
const HIGHEST_RATE: f64 = 0.9;

/// The classes of the ends' degrees and of their closeness.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Context {
    degrees: [u8; 2],
    closeness: u8,
}

impl Context {
    /// `degrees` are the expected numbers of the ends' other edges.
    pub(super) fn new(degrees: [f64; 2], closeness: usize) -> Self {
        Self { degrees: degrees.map(|degree| degree_class(degree) as u8), closeness: closeness as u8 }
    }

    pub(super) fn closeness(self) -> usize {
        self.closeness.into()
    }

    fn class(self) -> usize {
        class_of(self.degrees[0].into(), self.degrees[1].into(), self.closeness.into())
    }
}

fn class_of(a: usize, b: usize, closeness: usize) -> usize {
    (a.min(b) * DEGREES + a.max(b)) * CLOSENESSES + closeness
}

fn traits(class: usize) -> [usize; 3] {
    [class / CLOSENESSES / DEGREES, class / CLOSENESSES % DEGREES, class % CLOSENESSES]
}

fn degree_class(degree: f64) -> usize {
    DEGREE_ENDS.iter().filter(|&&end| degree >= end).count()
}

/// From the expected numbers of routes of two and of three edges.
pub(super) fn closeness(triangles: f32, squares: f32) -> usize {
    match (triangles, squares) {
        (1.4.., _) => 5,
        (0.3.., 0.3..) => 4,
        (0.3.., _) => 3,
        (_, 1.2..) => 2,
        (_, 0.2..) => 1,
        _ => 0,
    }
}

pub(super) struct Prior {
    /// For each class, its expected edges and its pairs, with those that shrinkage adds.
    edges: Vec<f64>,
    pairs: Vec<f64>,
    /// The expected edges of all classes, with those that the density's shrinkage adds.
    total: f64,
    /// The odds by one end's degree and the closeness, whatever the other end's degree.
    one_sided: [[f64; CLOSENESSES]; DEGREES],
}

fn odds(rate: f64) -> f64 {
    let rate = rate.min(HIGHEST_RATE);
    rate / (1.0 - rate)
}

impl Prior {
    pub(super) fn uniform(rate: f64) -> Self {
        let one_sided = [[odds(rate); CLOSENESSES]; DEGREES];
        Self { edges: vec![rate; CLASSES], pairs: vec![1.0; CLASSES], total: f64::INFINITY, one_sided }
    }

    /// The odds for a pair that itself added `counted` to its class's edges.
    pub(super) fn odds(&self, context: Context, counted: f64) -> f64 {
        // Where there are next to no edges, a pair must not be the ground of its own prior.
        let others = 1.0 - counted / self.total;
        let (edges, pairs) = (self.edges[context.class()], self.pairs[context.class()]);
        odds((edges - counted).max(edges / 4.0) / pairs * others)
    }

    /// The odds if the degree of `end` (0 or 1) were unknown.
    pub(super) fn odds_without_degree(&self, context: Context, end: usize) -> f64 {
        self.one_sided[usize::from(context.degrees[1 - end])][usize::from(context.closeness)]
    }

    /// `tested` has each tested pair's ends, context and probability. All other pairs count as no edge.
    pub(super) fn estimate(
        network: &Network,
        degrees: &[f64],
        tested: impl Iterator<Item = (Vertex, Vertex, Context, f64)>,
    ) -> Self {
        let degrees: Vec<usize> = degrees.iter().copied().map(degree_class).collect();
        let (mut edges, mut pairs) = (vec![0.0; CLASSES], untied_pairs(network, &degrees));
        for (a, b, context, probability) in tested {
            edges[context.class()] += probability;
            pairs[context.class()] += 1.0;
            if probability < LIKELY {
                pairs[class_of(degrees[a], degrees[b], context.closeness.into())] -= 1.0;
            }
        }
        pairs.iter_mut().zip(&edges).for_each(|(pairs, &edges)| *pairs = pairs.max(edges));
        let total = edges.iter().sum::<f64>() + DENSITY_WEIGHT;
        let rates = product_rates(&edges, &pairs, total);
        let one_sided = |a: usize, closeness: usize| {
            let weighted = (0..DEGREES).map(|b| {
                let class = class_of(a, b, closeness);
                (rates[class], pairs[class] * if a == b { 2.0 } else { 1.0 } + 1e-3)
            });
            odds(
                weighted.clone().map(|(rate, weight)| rate * weight).sum::<f64>()
                    / weighted.map(|(_, weight)| weight).sum::<f64>(),
            )
        };
        let one_sided = std::array::from_fn(|a| std::array::from_fn(|closeness| one_sided(a, closeness)));
        for ((edges, pairs), rate) in edges.iter_mut().zip(&mut pairs).zip(rates) {
            *edges += CLASS_WEIGHT;
            *pairs += CLASS_WEIGHT / rate;
        }
        Self { edges, pairs, total, one_sided }
    }
}

/// The number of pairs without a tie in each class.
fn untied_pairs(network: &Network, degrees: &[usize]) -> Vec<f64> {
    let p = network.vertex_count();
    let mut sizes = [0.0; DEGREES];
    degrees.iter().for_each(|&class| sizes[class] += 1.0);
    let count = |(routes, reached): &mut (Vec<(f32, f32)>, Vec<Vertex>), class: usize| {
        let mut pairs = vec![0.0; CLASSES];
        let members: Vec<Vertex> = (0..p).filter(|&v| degrees[v] == class).collect();
        let sample = members.iter().step_by(members.len().div_ceil(SAMPLED / DEGREES).max(1));
        // Each pair is seen from both its ends.
        let weight = members.len() as f64 / sample.len().max(1) as f64 / 2.0;
        for &v in sample {
            walk(network, v, routes, reached);
            let mut distant = sizes;
            for w in network.ties(v).iter().map(|tie| tie.to as Vertex).chain([v]) {
                distant[degrees[w]] -= 1.0;
                routes[w] = (0.0, 0.0);
            }
            for w in reached.drain(..) {
                let (triangles, squares) = std::mem::take(&mut routes[w]);
                if let close @ 1.. = closeness(triangles, squares) {
                    distant[degrees[w]] -= 1.0;
                    pairs[class_of(class, degrees[w], close)] += weight;
                }
            }
            (0..DEGREES).for_each(|other| pairs[class_of(class, other, 0)] += weight * distant[other]);
        }
        pairs
    };
    let parts: Vec<_> =
        (0..DEGREES).into_par_iter().map_init(|| (vec![(0.0, 0.0); p], Vec::new()), count).collect();
    (0..CLASSES).map(|class| parts.iter().map(|part| part[class]).sum()).collect()
}

/// Adds up the probabilities of the routes of two and of three ties from `start` to each vertex.
fn walk(network: &Network, start: Vertex, routes: &mut [(f32, f32)], reached: &mut Vec<Vertex>) {
    for first in network.ties(start) {
        for second in network.ties(first.to as Vertex).iter().filter(|tie| tie.to as Vertex != start) {
            let probability = first.probability * second.probability;
            let mut add = |to: u32, triangles: f32, squares: f32| {
                let route = &mut routes[to as Vertex];
                if *route == (0.0, 0.0) {
                    reached.push(to as Vertex);
                }
                *route = (route.0 + triangles, route.1 + squares);
            };
            add(second.to, probability, 0.0);
            for third in network.ties(second.to as Vertex).iter().filter(|tie| tie.to != first.to) {
                add(third.to, 0.0, probability * third.probability);
            }
        }
    }
}

/// Fits each class's rate as a density times a factor for each degree and one for the closeness, by
/// proportional fitting. Each factor is shrunk toward 1.
fn product_rates(edges: &[f64], pairs: &[f64], total: f64) -> Vec<f64> {
    let occupied: Vec<usize> = (0..CLASSES).filter(|&class| pairs[class] > 0.0).collect();
    let mut density = total / (pairs.iter().sum::<f64>() + 1.0);
    let mut factors = [1.0; DEGREES + CLOSENESSES];
    let terms = |class: usize| {
        let [a, b, closeness] = traits(class);
        [a, b, DEGREES + closeness]
    };
    let product =
        |factors: &[f64], class: usize| terms(class).iter().map(|&term| factors[term]).product::<f64>();
    for _ in 0..20 {
        let mut sums = [(0.0, 0.0); DEGREES + CLOSENESSES];
        for &class in &occupied {
            let expected = density * product(&factors, class) * pairs[class];
            for term in terms(class) {
                sums[term] = (sums[term].0 + edges[class], sums[term].1 + expected / factors[term]);
            }
        }
        for (factor, (seen, expected)) in factors.iter_mut().zip(sums) {
            *factor = (*factor * (seen + FACTOR_WEIGHT) / (expected + FACTOR_WEIGHT)).sqrt();
        }
        let exposure: f64 = occupied.iter().map(|&class| product(&factors, class) * pairs[class]).sum();
        density = total / (exposure + 1.0);
    }
    (0..CLASSES).map(|class| (density * product(&factors, class)).min(HIGHEST_RATE)).collect()
}
