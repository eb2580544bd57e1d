//! Fisher's z on the rows that are complete for the variables of each test.

use std::ops::Range;

use ndarray::{Array2, s};
use rayon::prelude::*;

use super::partial::{Residual, critical_correlation, fisher_z};
use super::test::{Adjacency, Outcome, PairTest};
use crate::moments::sample::{BLOCK, Column, Frame};
use crate::numeric::{DETERMINED, dot, multiply, vectorized};
use crate::{Control, Result, Vertex};

/// The side of a square of pairs whose sums are taken together.
const TILE: usize = 96;
/// Room for the rounding of those sums.
const MARGIN: f64 = 1e-4;

pub struct Testwise {
    /// A row for each column: its values with zero where missing, and ones where they are present.
    values: Array2<f64>,
    present: Array2<f64>,
    /// The columns from here on are covariates, which every test is given.
    vertices: usize,
}

impl Testwise {
    /// Missing values are NaN. Every column must have a value.
    pub fn new(columns: &[Column], covariates: usize) -> Self {
        let shape = (columns.len(), columns.first().map_or(0, Column::rows));
        let (mut all_values, mut all_present) = (Array2::zeros(shape), Array2::zeros(shape));
        for ((column, mut values), present) in
            columns.iter().zip(all_values.rows_mut()).zip(all_present.rows_mut())
        {
            let values = values.as_slice_mut().expect("contiguous");
            column.read(0, values);
            let observed: Vec<f64> = values.iter().copied().filter(|x| !x.is_nan()).collect();
            Frame::of(&observed).apply(values);
            for (value, present) in values.iter_mut().zip(present) {
                (*value, *present) = if value.is_nan() { (0.0, 0.0) } else { (*value, 1.0) };
            }
        }
        Self { values: all_values, present: all_present, vertices: columns.len() - covariates }
    }

    /// For the columns `a` and `b`, over the rows that are complete for each pair: the count, the sums of `a` and of
    /// its squares, the same of `b`, and the sum of products.
    fn sums(&self, a: Range<Vertex>, b: Range<Vertex>, control: &Control) -> Result<[Array2<f64>; 6]> {
        let mut sums = [(); 6].map(|()| Array2::zeros((a.len(), b.len())));
        for first in (0..self.values.ncols()).step_by(BLOCK) {
            let rows = first..self.values.ncols().min(first + BLOCK);
            let [(x, has_x), (y, has_y)] = [&a, &b].map(|columns| {
                let part = s![columns.clone(), rows.clone()];
                (self.values.slice(part), self.present.slice(part))
            });
            let (xx, yy) = (x.pow2(), y.pow2());
            let factors =
                [(has_x, has_y), (x, has_y), (xx.view(), has_y), (has_x, y), (has_x, yy.view()), (x, y)];
            for (sum, (left, right)) in sums.iter_mut().zip(factors) {
                multiply(sum.view_mut(), left, right.t(), true);
            }
            control.check()?;
        }
        Ok(sums)
    }

    #[inline(always)]
    fn fisher_test(&self, involved: &[Vertex]) -> Option<Outcome> {
        let mut complete = self.present.row(involved[0]).to_vec();
        for &v in &involved[1..] {
            complete
                .iter_mut()
                .zip(self.present.row(v).to_slice().expect("contiguous"))
                .for_each(|(all, present)| *all *= present);
        }
        let (n, rows) = (complete.len(), dot(&complete, &complete));
        let covariates = self.values.nrows() - self.vertices;
        if involved.len() == covariates + 2 && rows <= covariates as f64 + 3.0 {
            // A pair that is hardly ever seen together shows no dependence.
            return Some(Outcome { p_value: 1.0, correlation: 0.0 });
        }
        let mut centered = Vec::with_capacity(n * involved.len());
        for values in involved.iter().map(|&v| self.values.row(v).to_slice().expect("contiguous")) {
            let (start, mean) = (centered.len(), dot(values, &complete) / rows);
            centered.extend(values.iter().zip(&complete).map(|(value, weight)| (value - mean) * weight));
            let squares = dot(&centered[start..], &centered[start..]);
            let scale = if squares > DETERMINED * rows * mean * mean { squares.sqrt().recip() } else { 0.0 };
            centered[start..].iter_mut().for_each(|value| *value *= scale);
        }
        let given = involved.len() - 2;
        let residual = Residual::after(given, |i, j| dot(&centered[i * n..][..n], &centered[j * n..][..n]));
        fisher_z(residual.correlation()?, rows, given)
    }
}

impl PairTest for Testwise {
    fn vertex_count(&self) -> usize {
        self.vertices
    }

    fn test(&self, x: Vertex, y: Vertex, given: &[Vertex]) -> Result<Option<Outcome>> {
        let covariates = self.vertices..self.values.nrows();
        let involved: Vec<Vertex> =
            covariates.chain(given.iter().copied()).chain([x.min(y), x.max(y)]).collect();
        Ok(vectorized(
            #[inline(always)]
            || self.fisher_test(&involved),
        ))
    }

    /// Takes the sums of all pairs from matrix products. Fisher's z is at most √(n − 3) r / √(1 − r²).
    fn suspects(&self, alpha: f64, control: &Control) -> Result<Option<Adjacency>> {
        let p = self.vertices;
        if p < self.values.nrows() {
            return Ok(None);
        }
        let critical = (100.0 * critical_correlation(alpha, 10_003.0, 0).atanh()).powi(2) * (1.0 - MARGIN);
        let is_clear = |[rows, x, xx, y, yy, xy]: [f64; 6]| {
            let (left, right, shared) = (rows * xx - x * x, rows * yy - y * y, rows * xy - x * y);
            let is_sound = (rows > 3.0) & (left > MARGIN * rows * xx) & (right > MARGIN * rows * yy);
            is_sound & (shared * shared * (rows - 3.0 + critical) < critical * left * right)
        };
        let band = |top: Vertex| {
            let band = top..p.min(top + TILE);
            let mut suspects = vec![Vec::new(); band.len()];
            for left in (top..p).step_by(TILE) {
                let sums = self.sums(band.clone(), left..p.min(left + TILE), control)?;
                for (i, later) in suspects.iter_mut().enumerate() {
                    let row = sums.each_ref().map(|sum| sum.row(i).to_slice().expect("contiguous"));
                    let doubtful =
                        (0..row[0].len()).filter(|&j| left + j > top + i && !is_clear(row.map(|sum| sum[j])));
                    later.extend(doubtful.map(|j| (left + j) as u32));
                }
            }
            control.advance(band.map(|x| p - x - 1).sum()).map(|()| suspects)
        };
        let bands =
            (0..p).into_par_iter().step_by(TILE).with_max_len(1).map(band).collect::<Result<Vec<_>>>()?;
        Ok(Some(bands.concat()))
    }

    fn cost(&self) -> f64 {
        20.0 * self.values.ncols() as f64
    }

    fn max_order(&self) -> usize {
        self.values.ncols().saturating_sub(4)
    }

    fn obeys_t_set_rule(&self) -> bool {
        true
    }
}
