//! The sweeps. Each step makes one vertex independent of the rest given its neighbors.

use std::ops::Range;

use ndarray::Array2;

use crate::likelihood::regression::Regressions;
use crate::numeric::{add_multiple, inline_dot};
use crate::{Control, Result};

/// Rows that are updated before they are copied into their columns, which one at a time would miss the cache.
const BATCH: usize = 32;

pub struct Ascent<'a> {
    neighbors: &'a [Vec<usize>],
    pub matrix: Array2<f64>,
    coefficients: Vec<f64>,
    regressions: Regressions,
    step: Vec<f64>,
}

impl<'a> Ascent<'a> {
    pub fn new(matrix: Array2<f64>, neighbors: &'a [Vec<usize>]) -> Self {
        let step = vec![0.0; neighbors.len()];
        Self { neighbors, matrix, coefficients: Vec::new(), regressions: Regressions::default(), step }
    }

    /// The squared length of the steps, and the dependent set at each vertex that could not take one.
    #[inline(always)]
    pub fn sweep(&mut self, relaxation: f64, control: &Control) -> Result<(f64, Vec<Vec<usize>>)> {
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
        self.regressions.coefficients(around.len(), &mut self.coefficients);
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
        for (&u, &coefficient) in around.iter().zip(&self.coefficients) {
            add_multiple(&mut self.step, coefficient, &matrix[u * size..][..size]);
        }
        around.iter().chain([&v]).for_each(|&u| self.step[u] = 0.0);
        add_multiple(&mut matrix[v * size..][..size], relaxation, &self.step);
        for u in batch {
            matrix[u * size + v] = matrix[v * size + u];
        }
        inline_dot(&self.step, &self.step) / self.regressions.residual_variance(around.len()).powi(2)
    }
}

/// Copies into `row` its entries in `columns` from the rows of those columns.
#[inline(always)]
fn mirror(matrix: &mut [f64], size: usize, row: usize, columns: Range<usize>) {
    for column in columns {
        matrix[row * size + column] = matrix[column * size + row];
    }
}
