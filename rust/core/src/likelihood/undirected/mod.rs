//! Fitting an undirected graph that does not decompose, by coordinate ascent on its covariance matrix.
//!
//! The estimate is the matrix W of greatest determinant that agrees with the sample on the edges. Each step
//! makes one vertex independent of the rest given its neighbors (Wermuth and Scheidt 1977; Højsgaard and
//! Lauritzen 2024). It needs no cliques, and the sample matrix may be singular. Once the sweeps have taken as
//! long as Newton's method would, that takes over.
//!
//! A large matrix is swept as fast as memory delivers it, so its first sweeps are in float32. Methods that
//! need only the sparse concentration matrix are no faster on networks of genes: there its factor has a dense
//! core of a quarter of the vertices, and they take hundreds of steps.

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

/// From this many vertices on, the matrix is beyond the caches.
const BEYOND_CACHE: usize = 1000;
/// Float32 is given up if a regression leaves a variable less than the reciprocal of this.
const MOST_ROUGH_PRECISION: f64 = 1e3;
/// Its steps count until they are this share of the rows, which is ten times their rounding.
const LEAST_ROUGH_STEP: f64 = 10.0 * f32::EPSILON as f64;

pub struct Completion {
    pub outcome: Outcome,
    /// W.
    pub matrix: Array2<f64>,
}

/// Fits the graph to the entries of `matrix` on its vertices and edges; the others are only a start.
/// The inner error is a set of vertices that stay linearly dependent.
pub fn complete(
    mut matrix: Array2<f64>,
    neighbors: &[Vec<usize>],
    tolerance: f64,
    most_sweeps: usize,
    control: &Control,
) -> Result<std::result::Result<Completion, Vec<usize>>> {
    let (size, patience) = (neighbors.len(), newton::cost_in_sweeps(neighbors));
    let mut convergence = Convergence::new(tolerance);
    if size >= BEYOND_CACHE {
        approach(&mut matrix, neighbors, &mut convergence, most_sweeps.min(patience / 2), control)?;
    }
    let mut ascent = Ascent::<f64>::new(matrix.view(), neighbors, control)?;
    let (mut converged, mut stuck_before) = (false, usize::MAX);
    while !converged && convergence.sweeps < most_sweeps {
        let Swept { length, mut stuck, .. } = ascent.sweep(convergence.relaxation, control)?;
        // Updating a vertex frees it from the others, so a solvable singular start clears within a few
        // sweeps.
        if stuck.is_empty() {
            converged = convergence.reached(length);
            if !converged && convergence.sweeps == patience {
                ascent.write(&mut matrix, control)?;
                if let Some((matrix, objective)) = newton::solve(&matrix, neighbors, tolerance, control)? {
                    let outcome = Outcome { objective, converged: true, sweeps: patience };
                    return Ok(Ok(Completion { outcome, matrix }));
                }
            }
        } else if stuck.len() >= std::mem::replace(&mut stuck_before, stuck.len()) {
            return Ok(Err(stuck.swap_remove(0)));
        }
    }
    ascent.write(&mut matrix, control)?;
    let Ok(factor) = Cholesky::new(ascent.into_ordered_matrix(), 0.0, control)? else {
        return Ok(Err((0..size).collect()));
    };
    let outcome = Outcome { objective: factor.log_determinant, converged, sweeps: convergence.sweeps };
    Ok(Ok(Completion { outcome, matrix }))
}

/// Moves the entries off the graph toward the estimate, as far as float32 can. They stay as they were if some
/// neighbors are too nearly dependent for it.
fn approach(
    matrix: &mut Array2<f64>,
    neighbors: &[Vec<usize>],
    convergence: &mut Convergence,
    most_sweeps: usize,
    control: &Control,
) -> Result<()> {
    let (mut ascent, mut progress) =
        (Ascent::<f32>::new(matrix.view(), neighbors, control)?, convergence.clone());
    while progress.sweeps < most_sweeps {
        let swept = ascent.sweep(progress.relaxation, control)?;
        if !swept.stuck.is_empty() || swept.most_precision > MOST_ROUGH_PRECISION {
            return Ok(());
        }
        if progress.reached(swept.length) || swept.length < LEAST_ROUGH_STEP.powi(2) * swept.rows_length {
            break;
        }
    }
    let on_graph = |v: usize| neighbors[v].iter().copied().chain([v]).map(move |u| (v, u));
    let exact = (0..neighbors.len()).flat_map(on_graph).map(|at| (at, matrix[at])).collect_vec();
    ascent.write(matrix, control)?;
    exact.into_iter().for_each(|(at, entry)| matrix[at] = entry);
    *convergence = progress.interrupted();
    Ok(())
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
