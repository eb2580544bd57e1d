//! Fitting an undirected graph that does not decompose, by coordinate ascent on its covariance matrix.
//!
//! The estimate is the matrix W of greatest determinant that agrees with the sample on the edges. Each step
//! makes one vertex independent of the rest given its neighbors (Wermuth and Scheidt 1977; Højsgaard and
//! Lauritzen 2024). It needs no cliques, and the sample matrix may be singular. Once the sweeps have taken as long
//! as Newton's method would, that takes over.

mod ascent;
mod newton;

use itertools::Itertools;
use ndarray::Array2;

use super::convergence::Convergence;
use super::district::Outcome;
use super::regression::Regressions;
use crate::graph::Graph;
use crate::numeric::Cholesky;
use crate::{Control, Result, Vertex};
use ascent::{Ascent, Swept};
pub use newton::information;

pub struct Completion {
    pub outcome: Outcome,
    /// W.
    pub matrix: Array2<f64>,
}

/// Fits the graph to the entries of `sample` on its vertices and edges; the others are only a start.
/// The inner error is a set of vertices that stay linearly dependent.
pub fn complete(
    sample: Array2<f64>,
    neighbors: &[Vec<usize>],
    tolerance: f64,
    most_sweeps: usize,
    control: &Control,
) -> Result<std::result::Result<Completion, Vec<usize>>> {
    let size = neighbors.len();
    let (mut ascent, patience) =
        (Ascent::new(sample, neighbors, control)?, newton::cost_in_sweeps(neighbors));
    let mut convergence = Convergence::new(tolerance);
    let (mut converged, mut stuck_before) = (false, usize::MAX);
    while !converged && convergence.sweeps < most_sweeps {
        let Swept { length, mut stuck } = ascent.sweep(convergence.relaxation, control)?;
        // Updating a vertex frees it from the others, so a solvable singular start clears within a few sweeps.
        if stuck.is_empty() {
            converged = convergence.reached(length);
            if !converged
                && convergence.sweeps == patience
                && let Some((matrix, objective)) =
                    newton::solve(&ascent.matrix(control)?, neighbors, tolerance, control)?
            {
                let outcome = Outcome { objective, converged: true, sweeps: patience };
                return Ok(Ok(Completion { outcome, matrix }));
            }
        } else if stuck.len() >= std::mem::replace(&mut stuck_before, stuck.len()) {
            return Ok(Err(stuck.swap_remove(0)));
        }
    }
    let matrix = ascent.matrix(control)?;
    drop(ascent);
    let Ok(factor) = Cholesky::new(matrix.clone(), 0.0, control)? else {
        return Ok(Err((0..size).collect()));
    };
    let outcome = Outcome { objective: factor.log_determinant, converged, sweeps: convergence.sweeps };
    Ok(Ok(Completion { outcome, matrix }))
}

/// The row of `v` in the inverse of a fitted matrix: its entries for the `neighbors`, and then its own.
pub fn concentration_row(
    matrix: &Array2<f64>,
    v: usize,
    neighbors: impl Iterator<Item = usize>,
    control: &Control,
) -> Result<Vec<f64>> {
    let (family, mut regressions, mut row) =
        (neighbors.chain([v]).collect_vec(), Regressions::default(), Vec::new());
    regressions.factor(family.len(), |i, j| matrix[[family[i], family[j]]], control)?;
    regressions.coefficients(family.len() - 1, &mut row);
    let precision = regressions.residual_variance(family.len() - 1).recip();
    Ok(row.into_iter().map(|slope| -slope * precision).chain([precision]).collect())
}

/// The undirected edges among the sorted `vertices`, by position.
pub fn neighbors_among(graph: &Graph, vertices: &[Vertex]) -> Vec<Vec<usize>> {
    vertices
        .iter()
        .map(|&v| graph.neighbors(v).filter_map(|u| vertices.binary_search(&u).ok()).collect())
        .collect()
}

/// The objective of the undirected graph on a few sorted `vertices`; infinite if it has no estimate.
pub fn undirected_objective(
    graph: &Graph,
    vertices: &[Vertex],
    correlation: impl Fn(Vertex, Vertex) -> f64,
    tolerance: f64,
    most_sweeps: usize,
    control: &Control,
) -> Result<f64> {
    let sample = Array2::from_shape_fn([vertices.len(); 2], |(a, b)| correlation(vertices[a], vertices[b]));
    let fitted = complete(sample, &neighbors_among(graph, vertices), tolerance, most_sweeps, control)?;
    Ok(fitted
        .ok()
        .filter(|fitted| fitted.outcome.converged)
        .map_or(f64::INFINITY, |fitted| fitted.outcome.objective))
}
