//! The test of one edge, given the rest of the graph.
//!
//! Conditioning on all neighbors of an end is always valid, but each costs power. Only those that lie on
//! another route between the ends are needed, so each neighbor is conditioned on to the degree that the
//! graph, or the data, suggest such a route.

use super::forest::{Forest, Route};
use super::network::{Network, Tie, common};
use super::prior::closeness;
use crate::Vertex;
use crate::independence::{Correlations, DETERMINED, Residual};

/// An end with more ties than this, and than twice the other end, gives no test of its own.
const CROWDED: usize = 16;
/// The squared z of a neighbor with the far end at which a route between them becomes as likely as not.
const SURPRISING: f64 = 6.0;
/// A z below this from one end is not followed up from the other.
const HOPELESS: f64 = 1.5;
/// A neighbor with a lower weight is not given, and one with a higher weight is given outright.
const NEGLIGIBLE: f64 = 0.12;
const CERTAIN: f64 = 0.95;
/// How many times more ties make a neighbor a rival for the far end.
const PULL: f64 = 2.0;
/// How many times more ties make the far end a rival for the near one.
const CROWD: f64 = 8.0;
const MOST_GIVEN: usize = 64;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Evidence {
    pub correlation: f64,
    /// Standard normal if there is no edge.
    pub z: f64,
}

pub(super) struct Tester<'a> {
    pub correlations: &'a Correlations,
    /// The number of rows that the tests count on.
    pub rows: f64,
    /// Each variable's skewness, or nothing.
    skewness: &'a [f64],
    /// Whether to give up some power, so that probabilities err on the low side.
    strict: bool,
    /// The log of a correlation too small to bias a test.
    log_noise: f64,
}

/// A neighbor of one end, to be conditioned on.
#[derive(Clone, Copy)]
struct Given {
    vertex: Vertex,
    with_near: f64,
    with_far: f64,
    weight: f64,
}

#[derive(Default)]
pub(super) struct Scratch {
    /// For each tie of each end: the probability of a tie to the far end, and the squared correlation
    /// with it along routes of two ties.
    routes: [Vec<(f32, f32)>; 2],
    given: Vec<Given>,
}

impl<'a> Tester<'a> {
    pub(super) fn new(correlations: &'a Correlations, rows: f64, skewness: &'a [f64], strict: bool) -> Self {
        Self { correlations, rows, skewness, strict, log_noise: -rows.ln() / 2.0 }
    }

    /// Also returns the ends' class of closeness.
    pub(super) fn test(
        &self,
        network: &Network,
        forest: &Forest,
        [a, b]: [Vertex; 2],
        marginal: f64,
        scratch: &mut Scratch,
    ) -> (Evidence, usize) {
        let ends = if network.ties(a).len() <= network.ties(b).len() { [a, b] } else { [b, a] };
        let context = routes(network, ends, &mut scratch.routes);
        let long = forest.routes(ends, self.log_noise);
        let mut side = |index: usize| {
            let (ties, far) = (network.ties(ends[index]), ends[1 - index]);
            self.weigh(network, ties, &scratch.routes[index], far, marginal, &mut scratch.given);
            // A common neighbor has its weight already.
            let step = |route: &Route| {
                let position = ties.binary_search_by_key(&(route.step as u32), |tie| tie.to).ok();
                position.filter(|&position| scratch.routes[index][position].0 == 0.0)
            };
            let known = long.and_then(|routes| Some((ties[step(&routes[index])?], routes[index].onward)));
            self.conditional(far, marginal, known, &mut scratch.given)
        };
        let first = side(0);
        let crowded = network.ties(ends[1]).len() > CROWDED.max(2 * network.ties(ends[0]).len());
        let second = if crowded || first.z.abs() < HOPELESS { first } else { side(1) };
        let (weak, strong) = if first.z.abs() < second.z.abs() { (first, second) } else { (second, first) };
        let gap = (strong.z - weak.z).abs();
        // Where the ends nearly agree, the stronger test lost less to conditioning. Where they do not, the
        // weaker one has blocked a route that the other missed.
        let share = if self.strict { 0.0 } else { 0.75 } / (1.0 + (gap / 2.5).powi(2));
        let z = weak.z + share * (strong.z - weak.z);
        let correlation = weak.correlation + share * (strong.correlation - weak.correlation);
        (Evidence { correlation, z: self.unskewed(z, a, b) }, context)
    }

    /// The partial correlation given the ends' other neighbors, or the strongest of them.
    pub(super) fn partial_correlation(&self, neighbors: &[Vec<Tie>], a: Vertex, b: Vertex) -> f64 {
        let most = self.most_given();
        let others = [a, b].into_iter().flat_map(|end| neighbors[end].iter().take(most + 1));
        let mut given: Vec<&Tie> = others.filter(|tie| ![a, b].contains(&(tie.to as Vertex))).collect();
        given.sort_by_key(|tie| tie.to);
        given.dedup_by_key(|tie| tie.to);
        given.sort_by(|x, y| y.direct.abs().total_cmp(&x.direct.abs()));
        let given: Vec<Vertex> = given.iter().take(most).map(|tie| tie.to as Vertex).collect();
        self.correlations.partial(a, b, &given).unwrap_or_else(|| self.correlations.get(a, b))
    }

    pub(super) fn most_given(&self) -> usize {
        MOST_GIVEN.min(((self.rows - 4.0) / 2.0) as usize)
    }

    fn weigh(
        &self,
        network: &Network,
        ties: &[Tie],
        routes: &[(f32, f32)],
        far: Vertex,
        marginal: f64,
        given: &mut Vec<Given>,
    ) {
        // With many rows for each variable there is power to spare, and every neighbor is taken.
        let caution = 0.03 * self.rows / self.correlations.vertex_count() as f64;
        given.clear();
        for (tie, &(adjacent, two_steps)) in
            ties.iter().zip(routes).filter(|(tie, _)| tie.to as Vertex != far)
        {
            let (vertex, with_near) = (tie.to as Vertex, tie.marginal);
            let with_far = self.correlations.get(vertex, far);
            let Residual { xx, xy, yy } = Residual::after_one(with_far, with_near, marginal);
            let surprise = self.rows * xy * xy / (xx * yy);
            // The far end may belong to this neighbor instead, the more so if the neighbor is a hub.
            let pull = network.ties(vertex).len() as f64 / ties.len() as f64;
            let rival = if self.strict || pull > PULL {
                pull * ((1.0 - marginal * marginal) / (1.0 - with_far * with_far)).powf(self.rows / 2.0)
            } else {
                0.0
            };
            let odds = rival + self.rows * f64::from(two_steps) + (surprise / SURPRISING).powi(4) + caution;
            // Likewise if the far end is a hub: one of its many neighbors can take its place by chance.
            let crowd = (network.ties(far).len() / network.ties(vertex).len().max(ties.len())) as f64;
            let usurps =
                if crowd >= CROWD && adjacent > 0.0 { crowd * (2.0 - surprise / 2.0).exp() } else { 0.0 };
            let belongs = f64::from(tie.probability).sqrt() / (1.0 + usurps);
            let weight = belongs * (1.0 - f64::from(1.0 - adjacent) / (1.0 + odds));
            if weight > NEGLIGIBLE {
                given.push(Given { vertex, with_near, with_far, weight });
            }
        }
    }

    /// A ridge on each given variable stands for the doubt that it belongs in the set.
    /// What a `known` route carries, by its first tie and its product onward, is taken off the far end.
    fn conditional(
        &self,
        far: Vertex,
        mut marginal: f64,
        known: Option<(Tie, f64)>,
        given: &mut Vec<Given>,
    ) -> Evidence {
        if given.len() > self.most_given() {
            let bias = |given: &Given| (given.weight * given.with_near * given.with_far).abs();
            given.sort_by(|a, b| bias(b).total_cmp(&bias(a)));
            given.truncate(self.most_given());
        }
        let mut far_variance = 1.0;
        if let Some((tie, onward)) = known {
            let step = tie.to as Vertex;
            if !given.iter().any(|given| given.vertex == step && given.weight >= CERTAIN) {
                marginal -= onward * tie.marginal;
                far_variance += onward * (onward - 2.0 * self.correlations.get(step, far));
                given
                    .iter_mut()
                    .for_each(|given| given.with_far -= onward * self.correlations.get(step, given.vertex));
            }
        }
        let count = given.len();
        let covariance = |i: usize, j: usize| match (i.checked_sub(count), given.get(j)) {
            (None, _) if i == j => (CERTAIN / given[i].weight).max(1.0),
            (None, _) => self.correlations.get(given[i].vertex, given[j].vertex),
            (Some(0), Some(given)) => given.with_near,
            (Some(_), Some(given)) => given.with_far,
            (Some(0), None) => 1.0,
            (Some(_), None) if i == j => far_variance,
            (Some(_), None) => marginal,
        };
        let residual = match count {
            0 => Residual { xx: 1.0, xy: marginal, yy: far_variance },
            _ => Residual::after(count, covariance),
        };
        let Some(correlation) = residual.correlation() else {
            return Evidence::default();
        };
        // The root of a Bartlett-corrected deviance. Far in the tail it is nearer to normal than Fisher's z.
        let freedom = self.rows - 2.5 - given.iter().map(|given| given.weight).sum::<f64>();
        let deviance = -freedom * (1.0 - correlation * correlation).max(DETERMINED).ln();
        Evidence { correlation, z: deviance.sqrt().copysign(correlation) }
    }

    /// The correlation of two skewed columns is skewed, like a count. This is the count's signed deviance.
    fn unskewed(&self, z: f64, a: Vertex, b: Vertex) -> f64 {
        let skew = if self.skewness.is_empty() {
            0.0
        } else {
            self.skewness[a] * self.skewness[b] / self.rows.sqrt()
        };
        let excess = skew * z;
        if excess < 1e-3 { z } else { (2.0 * ((1.0 + excess) * excess.ln_1p() - excess)).sqrt() / skew }
    }
}

/// Finds the routes of two and three ties between the ends, the first of which has fewer ties. Returns
/// their class of closeness.
fn routes(network: &Network, ends: [Vertex; 2], routes: &mut [Vec<(f32, f32)>; 2]) -> usize {
    let [near, far] = ends.map(|end| network.ties(end));
    let [from_near, from_far] = routes;
    for (routes, ties) in [(&mut *from_near, near), (&mut *from_far, far)] {
        routes.clear();
        routes.resize(ties.len(), (0.0, 0.0));
    }
    let (mut triangles, mut squares) = (0.0, 0.0);
    common(near, far, |i, j| {
        (from_near[i].0, from_far[j].0) = (far[j].probability, near[i].probability);
        triangles += near[i].probability * far[j].probability;
    });
    let carried = |tie: &Tie| tie.probability * tie.direct * tie.direct;
    for (i, first) in near.iter().enumerate().filter(|(_, tie)| tie.to as Vertex != ends[1]) {
        let middle = network.ties(first.to as Vertex);
        common(middle, far, |m, j| {
            if far[j].to as Vertex != ends[0] {
                from_near[i].1 += carried(&middle[m]) * carried(&far[j]);
                from_far[j].1 += carried(&middle[m]) * carried(first);
                squares += first.probability * middle[m].probability * far[j].probability;
            }
        });
    }
    closeness(triangles, squares)
}
