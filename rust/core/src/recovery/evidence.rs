//! The test of one edge, given the rest of the graph: one partial correlation from each end, combined.

use super::conditioning::{CERTAIN, Conditioning, Given, View};
use super::forest::Forest;
use super::network::{Network, Tie};
use super::routes::Routes;
use crate::Vertex;
use crate::independence::Residual;
use crate::moments::Correlations;
use crate::numeric::DETERMINED;

/// A z below this from one end is not followed up from the other.
const HOPELESS: f64 = 1.7;
/// The most variables that a test is given, and the most where variables outnumber rows.
const MOST_GIVEN: usize = 64;
const MOST_GIVEN_IF_WIDE: usize = 24;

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
    pub skewness: &'a [f64],
    /// Whether to give up some power, so that probabilities err on the low side.
    pub strict: bool,
}

#[derive(Default)]
pub(super) struct Scratch {
    routes: Routes,
    conditioning: Conditioning,
}

impl Tester<'_> {
    /// Also returns the ends' class of closeness.
    pub(super) fn test(
        &self,
        network: &Network,
        forest: &Forest,
        [a, b]: [Vertex; 2],
        marginal: f64,
        scratch: &mut Scratch,
    ) -> (Evidence, usize) {
        let Scratch { routes, conditioning } = scratch;
        let ends = if network.ties(a).len() <= network.ties(b).len() { [a, b] } else { [b, a] };
        let closeness = routes.find(network, ends);
        let long = forest.routes(ends);
        let mut from = |end: usize| {
            let (near, far, long) = (ends[end], ends[1 - end], long.map(|routes| routes[end]));
            let view = View { network, near, far, marginal, short: &routes.from[end], long };
            conditioning.choose(self.correlations, self.rows, self.strict, &view);
            self.conditional(far, marginal, conditioning)
        };
        let first = from(0);
        let second = if routes.crowded || first.z.abs() < HOPELESS { first } else { from(1) };
        let (weak, strong) = if first.z.abs() < second.z.abs() { (first, second) } else { (second, first) };
        // Where the ends nearly agree, the stronger test lost less to conditioning. Where they do not, the
        // weaker one has blocked a route that the other missed.
        let share = if self.strict { 0.0 } else { 0.75 / (1.0 + ((strong.z - weak.z) / 2.5).powi(2)) };
        let z = weak.z + share * (strong.z - weak.z);
        let correlation = weak.correlation + share * (strong.correlation - weak.correlation);
        (Evidence { correlation, z: self.unskewed(z, a, b) }, closeness)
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
        let wide = self.correlations.vertex_count() as f64 > self.correlations.rows();
        if wide { MOST_GIVEN_IF_WIDE } else { MOST_GIVEN }.min(((self.rows - 4.0) / 2.0) as usize)
    }

    /// A ridge on each given variable stands for the doubt that it belongs in the set.
    fn conditional(&self, far: Vertex, mut marginal: f64, conditioning: &mut Conditioning) -> Evidence {
        let Conditioning { given, known, .. } = conditioning;
        if given.len() > self.most_given() {
            let bias = |given: &Given| (given.weight * given.with_near * given.with_far).abs();
            given.sort_by(|a, b| bias(b).total_cmp(&bias(a)));
            given.truncate(self.most_given());
        }
        let mut far_variance = 1.0;
        if let Some((tie, onward)) = *known {
            let step = tie.to as Vertex;

            marginal -= onward * tie.marginal;
            far_variance += onward * (onward - 2.0 * self.correlations.get(step, far));
            given
                .iter_mut()
                .for_each(|given| given.with_far -= onward * self.correlations.get(step, given.vertex));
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
