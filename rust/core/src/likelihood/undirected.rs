//! Fitting an undirected graph that does not decompose, by coordinate ascent on its covariance matrix.
//!
//! The estimate is the matrix W of greatest determinant that agrees with the sample on the edges. Each step
//! makes one vertex independent of the rest given its neighbors (Wermuth and Scheidt 1977; Højsgaard and
//! Lauritzen 2024). It needs no cliques, and the sample matrix may be singular.

use std::ops::Range;

use ndarray::Array2;

use super::convergence::Convergence;
use super::dense::Cholesky;
use super::district::Outcome;
use super::regression::{Regressions, add_multiple, dot};
use crate::graph::Graph;
use crate::independence::vectorized;
use crate::{Control, Result, Vertex};

/// Rows that are updated before they are copied into their columns, which one at a time would miss the cache.
const BATCH: usize = 32;

pub struct Completion {
    pub outcome: Outcome,
    /// Each vertex's regression on its neighbors under W.
    pub coefficients: Vec<Vec<f64>>,
    pub variances: Vec<f64>,
}

/// Fits the graph to a correlation matrix. The inner error is a set of vertices that stay linearly dependent.
pub fn complete(
    sample: Array2<f64>,
    neighbors: &[Vec<usize>],
    tolerance: f64,
    most_sweeps: usize,
    control: &Control,
) -> Result<std::result::Result<Completion, Vec<usize>>> {
    let size = neighbors.len();
    let mut ascent = Ascent {
        neighbors,
        matrix: sample,
        coefficients: vec![Vec::new(); size],
        variances: vec![1.0; size],
        regressions: Regressions::default(),
        step: vec![0.0; size],
    };
    let mut convergence = Convergence::new(tolerance);
    let (mut converged, mut stuck_before) = (false, usize::MAX);
    while !converged && convergence.sweeps < most_sweeps {
        let (step, mut stuck) = vectorized(
            #[inline(always)]
            || ascent.sweep(convergence.relaxation, control),
        )?;
        // Updating a vertex frees it from the others, so a solvable singular start clears within a few sweeps.
        if stuck.is_empty() {
            converged = convergence.reached(step);
        } else if stuck.len() >= std::mem::replace(&mut stuck_before, stuck.len()) {
            return Ok(Err(stuck.swap_remove(0)));
        }
    }
    let Ascent { matrix, coefficients, variances, .. } = ascent;
    let Some(factor) = Cholesky::new(matrix, control)? else { return Ok(Err((0..size).collect())) };
    let outcome = Outcome { objective: factor.log_determinant, converged, sweeps: convergence.sweeps };
    Ok(Ok(Completion { outcome, coefficients, variances }))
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

struct Ascent<'a> {
    neighbors: &'a [Vec<usize>],
    matrix: Array2<f64>,
    coefficients: Vec<Vec<f64>>,
    variances: Vec<f64>,
    regressions: Regressions,
    step: Vec<f64>,
}

impl Ascent<'_> {
    /// The squared length of the steps, and the dependent set at each vertex that could not take one.
    #[inline(always)]
    fn sweep(&mut self, relaxation: f64, control: &Control) -> Result<(f64, Vec<Vec<usize>>)> {
        let size = self.neighbors.len();
        let (mut length, mut stuck) = (0.0, Vec::new());
        for first in (0..size).step_by(BATCH) {
            let batch = first..size.min(first + BATCH);
            for v in batch.clone() {
                match self.regress(v, first, control)? {
                    None => length += self.update(v, batch.clone(), relaxation),
                    Some(dependent) => stuck.push(dependent),
                }
            }
            let matrix = self.matrix.as_slice_mut().expect("the matrix is contiguous");
            for row in 0..size {
                mirror(matrix, size, row, batch.clone());
            }
        }
        Ok((length, stuck))
    }

    /// Regresses `v`, in the batch that begins at `first`, on its neighbors; or finds a dependent set.
    #[inline(always)]
    fn regress(&mut self, v: usize, first: usize, control: &Control) -> Result<Option<Vec<usize>>> {
        let (size, around) = (self.neighbors.len(), &self.neighbors[v]);
        let matrix = self.matrix.as_slice_mut().expect("the matrix is contiguous");
        for &u in around {
            mirror(matrix, size, u, first..v);
        }
        let vertex = |column: usize| *around.get(column).unwrap_or(&v);
        self.regressions.factor(around.len() + 1, |a, b| matrix[vertex(a) * size + vertex(b)], control)?;
        if let Some(column) = self.regressions.determined(0) {
            return Ok(Some(self.regressions.dependence(column).into_iter().map(vertex).collect()));
        }
        self.regressions.coefficients(around.len(), &mut self.coefficients[v]);
        self.variances[v] = self.regressions.residual_variance(around.len());
        Ok(None)
    }

    /// Moves the covariances of `v` towards those that its regression implies.
    #[inline(always)]
    fn update(&mut self, v: usize, batch: Range<usize>, relaxation: f64) -> f64 {
        let (size, around) = (self.neighbors.len(), &self.neighbors[v]);
        let matrix = self.matrix.as_slice_mut().expect("the matrix is contiguous");
        for (step, &entry) in self.step.iter_mut().zip(&matrix[v * size..][..size]) {
            *step = -entry;
        }
        for (&u, &coefficient) in around.iter().zip(&self.coefficients[v]) {
            add_multiple(&mut self.step, coefficient, &matrix[u * size..][..size]);
        }
        around.iter().chain([&v]).for_each(|&u| self.step[u] = 0.0);
        add_multiple(&mut matrix[v * size..][..size], relaxation, &self.step);
        for u in batch {
            matrix[u * size + v] = matrix[v * size + u];
        }
        dot(&self.step, &self.step) / self.variances[v].powi(2)
    }
}

/// Copies into `row` its entries in `columns` from the rows of those columns.
#[inline(always)]
fn mirror(matrix: &mut [f64], size: usize, row: usize, columns: Range<usize>) {
    for column in columns {
        matrix[row * size + column] = matrix[column * size + row];
    }
}
