//! The prior over DAGs with hidden variables, whose rates and spreads are estimated from the chains.
//!
//! Edges, hidden variables and confounders of single pairs each arise independently at a rate of their own.
//! A coefficient is standardized by the error deviations of its two ends, and then follows Student's t.

use std::f64::consts::TAU;

use super::dag::Dag;
use crate::Vertex;

/// The degrees of freedom of a coefficient's distribution, and the log of its density at zero less a normal's.
const DEGREES: f64 = 8.0;
const LOG_PEAK: f64 = -0.0312;
/// The coefficients at hidden variables are taken to be like the others with the weight of this many.
const BORROWED: f64 = 6.0;
const LEAST_LOADING_SPREAD: f64 = 0.15;
/// Charged for each pair of children of a hidden variable. Without it a hidden near-copy of an observed
/// variable is cheap, and it projects to a clique of false edges.
const SIBLING_COST: f64 = 0.15;

#[derive(Clone, Copy, Debug)]
pub struct Prior {
    /// The log odds of an edge, of a hidden variable apart from its edges, and of a pair's confounder.
    edge: f64,
    hidden: f64,
    confounder: f64,
    /// The squared scale of the coefficients between observed variables, and of those at a hidden one.
    spreads: [f64; 2],
}

impl Prior {
    /// For the first fits, from which the prior is then estimated.
    pub const VAGUE: Self = Self { edge: 0.0, hidden: 0.0, confounder: 0.0, spreads: [0.5; 2] };

    pub fn estimate(&self, dags: &[&Dag], rows: f64) -> Self {
        let (mut edges, mut hidden, mut confounders) = (0.0, 0.0, 0.0);
        let (mut squares, mut counts) = ([0.0; 2], [0.0; 2]);
        let share = 1.0 / dags.len() as f64;
        for dag in dags {
            for v in (0..dag.observed).chain(dag.hidden()) {
                if dag.is_pair_confounder(v) {
                    confounders += share;
                    continue;
                }
                hidden += if dag.is_hidden(v) { share } else { 0.0 };
                for term in &dag.nodes[v].terms {
                    edges += if dag.is_pair_confounder(term.parent) { 0.0 } else { share };
                    let kind = kind(dag, term.parent, v);
                    let square = (term.weight / dag.nodes[term.parent].scale).powi(2);
                    // A step of EM for the scale of a t distribution.
                    squares[kind] +=
                        share * square * (DEGREES + 1.0) / (DEGREES + square / self.spreads[kind]);
                    counts[kind] += share;
                }
            }
        }
        let observed = dags[0].observed as f64;
        let vertices = observed + hidden;
        let parents = (edges + 1.0) / vertices;
        // The Laplace approximation needs a prior that is wider than a coefficient's standard error.
        let plain = ((squares[0] + 0.3) / (counts[0] + 1.0)).max(8.0 / rows);
        let loading = (squares[1] + BORROWED * plain.max(LEAST_LOADING_SPREAD)) / (counts[1] + BORROWED);
        Self {
            edge: (parents / (vertices - 1.0 - parents).max(parents)).ln(),
            // The second term is the log probability of none of the children that a vertex usually has.
            hidden: (hidden + 1.0 + 0.03 * observed).ln() - parents.min(2.0),
            confounder: ((confounders + 0.5) / (observed * (observed - 1.0) / 2.0 + 2.0)).ln(),
            spreads: [plain, loading],
        }
    }

    /// The precision of a normal prior of the same scale for the weight of this edge.
    pub fn precision(&self, dag: &Dag, parent: Vertex, child: Vertex) -> f64 {
        1.0 / (self.spreads[kind(dag, parent, child)] * dag.nodes[parent].scale.powi(2))
    }

    /// The log prior of a vertex and its equation. Each weight's density is multiplied by √2π, for Laplace's
    /// formula. An edge out of a hidden variable is charged to that variable.
    pub fn of_vertex(&self, dag: &Dag, v: Vertex) -> f64 {
        let node = &dag.nodes[v];
        let mut total = if !dag.is_hidden(v) || dag.is_vacant(v) {
            0.0
        } else if dag.is_pair_confounder(v) {
            self.confounder
        } else {
            let children = node.children.len() as f64;
            self.hidden + children * self.edge - SIBLING_COST * (children * (children - 1.0) / 2.0 - 1.0)
        };
        for terms in node.terms.chunks(4) {
            let mut product = 1.0;
            for term in terms {
                product *= squared_density(term.weight, self.precision(dag, term.parent, v));
                total += LOG_PEAK + if dag.is_hidden(term.parent) { 0.0 } else { self.edge };
            }
            total += product.ln() / 2.0;
        }
        total
    }

    /// The log posterior odds of an edge, by Wald's approximation from its weight and that weight's variance.
    pub fn log_odds(&self, precision: f64, weight: f64, variance: f64) -> f64 {
        let occam = (variance * squared_density(weight, precision)).ln() / 2.0;
        weight * weight / (2.0 * variance) + occam + LOG_PEAK + self.edge
    }

    /// About what a needless edge takes off the log posterior.
    pub fn edge_cost(&self, rows: f64) -> f64 {
        (TAU * rows * self.spreads[0]).ln() / 2.0 - self.edge
    }
}

fn kind(dag: &Dag, parent: Vertex, child: Vertex) -> usize {
    usize::from(dag.is_hidden(parent) || dag.is_hidden(child))
}

/// The square of the t density, up to a constant factor.
fn squared_density(weight: f64, precision: f64) -> f64 {
    precision / (1.0 + weight * weight * precision / DEGREES).powi(DEGREES as i32 + 1)
}
