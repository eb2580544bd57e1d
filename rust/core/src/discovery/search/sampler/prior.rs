//! The prior over DAGs with hidden variables, whose rates and spreads are estimated from the chains.
//!
//! Edges, hidden variables and confounders of single pairs each arise independently at a rate of their own.
//! A coefficient is standardized by the error deviations of its two ends, and then follows Student's t.

use std::f64::consts::TAU;

use super::dag::Dag;
use crate::Vertex;

/// The degrees of freedom that the coefficients between observed variables may have. Real data often have
/// many small effects and a few huge ones.
const DEGREES: [i32; 3] = [2, 4, 8];
/// Coefficients at a hidden variable have light tails, and each pair of its children is charged for. Otherwise
/// a hidden near-copy of an observed variable is cheap, and it projects to a clique of false edges.
const HIDDEN_DEGREES: i32 = 8;
const SIBLING_COST: f64 = 0.15;
/// Those coefficients are taken to be like the others, or of this spread, with the weight of so many.
const LEAST_HIDDEN_SPREAD: f64 = 0.15;
const BORROWED: f64 = 6.0;
/// A confounder of one pair needs two coefficients of 1 to correlate the errors by one half.
const LEAST_PAIR_SPREAD: f64 = 0.7;
/// The rate of edges is estimated as if so many more were absent. Among a few variables it would otherwise rise
/// with the edges that stand in for a confounder, until those were cheaper than the confounder.
const ABSENT_EDGES: f64 = 24.0;

/// A t distribution about zero.
#[derive(Clone, Copy, Debug)]
struct Student {
    degrees: i32,
    /// The square of the scale.
    spread: f64,
    /// The log of the density at zero, less that of the normal with the same scale.
    log_peak: f64,
}

impl Student {
    fn new(degrees: i32, spread: f64) -> Self {
        let half = f64::from(degrees) / 2.0;
        Self { degrees, spread, log_peak: libm::lgamma(half + 0.5) - libm::lgamma(half) - half.ln() / 2.0 }
    }

    /// Estimates the spread by EM from the `squares` of some values, each with the weight `share`. The
    /// `guess` counts as `guessed` values.
    fn fitted(degrees: i32, squares: &[f64], share: f64, (guess, guessed): (f64, f64)) -> Self {
        let (freedom, mut spread) = (f64::from(degrees), guess);
        for _ in 0..8 {
            let sum: f64 = squares.iter().map(|square| square / (freedom + square / spread)).sum();
            spread =
                (share * (freedom + 1.0) * sum + guessed * guess) / (share * squares.len() as f64 + guessed);
        }
        Self::new(degrees, spread)
    }

    /// The log of √2π times the density, at a value with this square.
    fn log_density(&self, square: f64) -> f64 {
        self.log_peak + self.squared_density(square).ln() / 2.0
    }

    /// The square of the density, up to a constant factor.
    fn squared_density(&self, square: f64) -> f64 {
        1.0 / (self.spread * (1.0 + square / (self.spread * f64::from(self.degrees))).powi(self.degrees + 1))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Prior {
    /// The log odds of an edge, of a hidden variable apart from its edges, and of a pair's confounder.
    edge: f64,
    hidden: f64,
    confounder: f64,
    /// Of the coefficients between observed variables, at a hidden one, and of a pair's confounder.
    coefficients: [Student; 3],
}

impl Prior {
    /// For the first fits, from which the prior is then estimated.
    pub fn vague() -> Self {
        Self { edge: 0.0, hidden: 0.0, confounder: 0.0, coefficients: [Student::new(HIDDEN_DEGREES, 0.5); 3] }
    }

    pub fn estimate(dags: &[&Dag], rows: f64) -> Self {
        let (mut edges, mut hidden, mut confounders) = (0.0, 0.0, 0.0);
        let (mut squares, share) = ([Vec::new(), Vec::new(), Vec::new()], 1.0 / dags.len() as f64);
        for dag in dags {
            for v in (0..dag.observed).chain(dag.hidden()) {
                if dag.is_pair_confounder(v) {
                    confounders += share;
                    continue;
                }
                hidden += if dag.is_hidden(v) { share } else { 0.0 };
                for term in &dag.nodes[v].terms {
                    edges += if dag.is_pair_confounder(term.parent) { 0.0 } else { share };
                    squares[kind(dag, term.parent, v)]
                        .push((term.weight / dag.nodes[term.parent].scale).powi(2));
                }
            }
        }
        let fits = DEGREES.map(|degrees| {
            let fit = Student::fitted(degrees, &squares[0], share, (0.15, 1.0));
            (squares[0].iter().map(|&square| fit.log_density(square)).sum::<f64>(), fit)
        });
        let (_, mut plain) = fits.into_iter().max_by(|a, b| a.0.total_cmp(&b.0)).expect("not empty");
        // Laplace's approximation needs a prior that is wider than a coefficient's standard error.
        plain.spread = plain.spread.max(8.0 / rows);
        let at_hidden = |kind: usize, least: f64| {
            Student::fitted(HIDDEN_DEGREES, &squares[kind], share, (plain.spread.max(least), BORROWED))
        };

        let observed = dags[0].observed as f64;
        let (vertices, pairs) = (observed + hidden, observed * (observed - 1.0) / 2.0);
        let parents = (edges + 1.0) / vertices;
        Self {
            edge: ((edges + 1.0) / (vertices * (vertices - 1.0) - edges + ABSENT_EDGES)).ln(),
            // The second term is the log probability of none of the children that a vertex usually has.
            hidden: (hidden + 1.0 + 0.03 * observed).ln() - parents.min(2.0),
            confounder: ((confounders + 0.5) / (pairs + 2.0)).ln(),
            coefficients: [plain, at_hidden(1, LEAST_HIDDEN_SPREAD), at_hidden(2, LEAST_PAIR_SPREAD)],
        }
    }

    /// The distribution of the weight of this edge.
    fn of_weight(&self, dag: &Dag, parent: Vertex, child: Vertex) -> Student {
        let standardized = self.coefficients[kind(dag, parent, child)];
        Student { spread: standardized.spread * dag.nodes[parent].scale.powi(2), ..standardized }
    }

    /// The precision of the normal prior that pulls as hard as the real one does on this weight.
    pub fn precision(&self, dag: &Dag, parent: Vertex, child: Vertex, weight: f64) -> f64 {
        let Student { degrees, spread, .. } = self.of_weight(dag, parent, child);
        f64::from(degrees + 1) / (f64::from(degrees) * spread + weight * weight)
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
        // One logarithm serves a few terms.
        for terms in node.terms.chunks(3) {
            let mut product = 1.0;
            for term in terms {
                let student = self.of_weight(dag, term.parent, v);
                product *= student.squared_density(term.weight * term.weight);
                total += student.log_peak + if dag.is_hidden(term.parent) { 0.0 } else { self.edge };
            }
            total += product.ln() / 2.0;
        }
        total
    }

    /// The log posterior odds of an edge, by Wald's approximation from its weight and that weight's variance.
    pub fn log_odds(&self, dag: &Dag, (parent, child): (Vertex, Vertex), weight: f64, variance: f64) -> f64 {
        let (student, square) = (self.of_weight(dag, parent, child), weight * weight);
        let occam = student.log_peak + (variance * student.squared_density(square)).ln() / 2.0;
        square / (2.0 * variance) + occam + self.edge
    }

    /// About what a needless edge takes off the log posterior.
    pub fn edge_cost(&self, rows: f64) -> f64 {
        (TAU * rows * self.coefficients[0].spread).ln() / 2.0 - self.edge
    }
}

/// The position of an edge's distribution among the `coefficients`.
fn kind(dag: &Dag, parent: Vertex, child: Vertex) -> usize {
    if dag.is_pair_confounder(parent) {
        2
    } else {
        usize::from(dag.is_hidden(parent) || dag.is_hidden(child))
    }
}
