//! The prior of an edge given the rest of the graph, and its estimation.
//!
//! The log odds are a sum: a term for the closeness of the ends, and one for the degree of each.

use itertools::iproduct;
use nalgebra::{SMatrix, SVector};

use super::counts::{Context, Counts, DEGREES};
use super::effects::Effects;
use super::network::{CLOSENESSES, ONE_COMMON_NEIGHBOR};
use super::problem::Problem;
use super::tuning::Tuning;

/// The degrees under this have a coefficient each. All share one for the logarithm of the degree.
const SMALL_DEGREES: usize = 5;
const COEFFICIENTS: usize = CLOSENESSES + SMALL_DEGREES + 1;
type Coefficients = SVector<f64, COEFFICIENTS>;

/// The intercept, and a step for each route up to those that `closeness` has.
fn closeness_terms(closeness: usize) -> Coefficients {
    let first = if closeness >= ONE_COMMON_NEIGHBOR { ONE_COMMON_NEIGHBOR } else { 1 };
    Coefficients::from_fn(|term, _| f64::from(term == 0 || (first..=closeness).contains(&term)))
}

fn degree_terms(class: usize) -> Coefficients {
    let mut terms = Coefficients::zeros();
    terms[COEFFICIENTS - 1] = ((DEGREES[class] + 1) as f64 / SMALL_DEGREES as f64).ln();
    if class < SMALL_DEGREES {
        terms[CLOSENESSES + class] = 1.0;
    }
    terms
}

#[inline]
pub(super) fn logistic(log_odds: f64) -> f64 {
    (1.0 + (-log_odds).exp()).recip()
}

pub(super) struct Prior {
    /// The coefficients to start from and to shrink toward: each vertex expects one edge.
    center: Coefficients,
    coefficients: Coefficients,
    by_closeness: [f64; CLOSENESSES],
    by_degree: [f64; DEGREES.len()],
    effects: [Effects; 2],
    /// For each length of the shortest other route, how far the plain correlation is trusted. Past the
    /// end it is trusted in full.
    trust: Vec<f64>,
}

impl Prior {
    pub(super) fn new(problem: &Problem) -> Self {
        let partners = problem.regulators.map_or(problem.vertex_count(), <[_]>::len);
        let log_odds = -(partners.max(1) as f64).ln();
        let (center, effects) = (closeness_terms(0) * log_odds, Effects::new(problem.tuning, problem.rows));
        Self {
            center,
            coefficients: center,
            by_closeness: [log_odds; CLOSENESSES],
            by_degree: Default::default(),
            effects: [effects.clone(), effects],
            trust: vec![0.0; problem.tuning.search_width as usize],
        }
    }

    #[inline]
    pub(super) fn log_odds(&self, context: &Context) -> f64 {
        let [a, b] = context.degree_classes();
        self.by_closeness[context.closeness()] + self.by_degree[a] + self.by_degree[b]
    }

    #[inline]
    pub(super) fn log_factor(&self, context: &Context, z: f64) -> f64 {
        self.effects[context.mixture()].log_factor(context.effect(z))
    }

    #[inline]
    pub(super) fn trust(&self, route_length: usize) -> f64 {
        self.trust.get(route_length).copied().unwrap_or(1.0)
    }

    /// The length from which a route no longer matters.
    pub(super) fn harmless_length(&self) -> usize {
        self.trust.len()
    }

    pub(super) fn estimate(&mut self, counts: &Counts, problem: &Problem) {
        let multiples =
            [0, 1].map(|mixture| self.effects[mixture].estimate(&counts.effects[mixture], problem.tuning));
        self.estimate_odds(counts, multiples, problem);
        // The inner edges of a route, if they are as strong as the usual edge, bias the part of the marginal
        // test that the conditional one lacks. Its weight is one over its mean square.
        let edges: f64 = counts.edges.as_flattened().as_flattened().iter().sum();
        let usual = counts.squared_correlations / (edges + 1.0);
        let trust = |inner: i32| (1.0 - problem.rows * (-usual.powi(inner)).ln_1p()).recip();
        self.trust = vec![0.0, 0.0, 0.0, trust(1)];
        self.trust
            .extend((2..problem.tuning.search_width as i32).map(trust).take_while(|&trust| trust < 0.5));
    }

    /// A logistic regression over all pairs by Newton's method, with a normal prior on each coefficient.
    /// For each mixture, the counted edges stand for one of the `multiples` as many.
    fn estimate_odds(&mut self, counts: &Counts, multiples: [f64; 2], problem: &Problem) {
        let cells: Vec<(Coefficients, f64, f64)> =
            iproduct!(0..CLOSENESSES, 0..DEGREES.len(), 0..DEGREES.len())
                .map(|(c, a, b)| {
                    let edges = counts.edges[c][a][b] * multiples[usize::from(c >= ONE_COMMON_NEIGHBOR)];
                    ((c, a, b), edges, edges + counts.non_edges[c][a][b])
                })
                .filter(|&(_, _, pairs)| pairs > 0.0)
                .map(|((c, a, b), edges, pairs)| {
                    (closeness_terms(c) + degree_terms(a) + degree_terms(b), edges, pairs)
                })
                .collect();
        let precisions = Coefficients::from_fn(|term, _| match term {
            // The intercept stays free when the ablation holds closeness at 0.
            0 => Tuning::default().closeness_deviation.powi(-2),
            1..CLOSENESSES => problem.tuning.closeness_deviation.powi(-2),
            _ => problem.tuning.degree_deviation.powi(-2),
        });
        // The next sweep goes on from here, so a few steps are enough. None moves a coefficient by over 1.
        for _ in 0..6 {
            let mut gradient = (self.center - self.coefficients).component_mul(&precisions);
            let mut curvature = SMatrix::from_diagonal(&precisions);
            for (terms, edges, pairs) in &cells {
                let chance = logistic(terms.dot(&self.coefficients));
                gradient += terms * (edges - pairs * chance);
                curvature += terms * (pairs * chance * (1.0 - chance)) * terms.transpose();
            }
            let Some(factor) = curvature.cholesky() else { break };
            let step = factor.solve(&gradient);
            self.coefficients += step / step.amax().max(1.0);
            if step.amax() < 0.5 {
                break;
            }
        }
        self.by_closeness = std::array::from_fn(|class| closeness_terms(class).dot(&self.coefficients));
        self.by_degree = std::array::from_fn(|class| degree_terms(class).dot(&self.coefficients));
    }
}
