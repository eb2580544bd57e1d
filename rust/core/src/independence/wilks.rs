//! Wilks' test, for vertices that are blocks of columns: a nominal variable is the indicators of its levels.
//!
//! For a number and a nominal variable it is the F test of the analysis of covariance, and for two nominal
//! variables given nothing it is close to Pearson's chi-square.

use nalgebra::DMatrix;
use statrs::distribution::{ContinuousCDF, FisherSnedecor};

use super::test::{Outcome, PairTest};
use crate::moments::Correlations;
use crate::numeric::DETERMINED;
use crate::{Result, Vertex};

pub struct Wilks<'a> {
    pub correlations: &'a Correlations,
    /// The columns of each vertex.
    pub blocks: &'a [Vec<usize>],
}

impl PairTest for Wilks<'_> {
    fn vertex_count(&self) -> usize {
        self.blocks.len()
    }

    /// With a nominal end, the correlation is √(1 − Λ), which has no sign.
    fn test(&self, x: Vertex, y: Vertex, given: &[Vertex]) -> Result<Option<Outcome>> {
        let given: Vec<usize> = given.iter().flat_map(|&v| &self.blocks[v]).copied().collect();
        let (x, y) = (&self.blocks[x.min(y)], &self.blocks[x.max(y)]);
        if let ([x], [y]) = (&x[..], &y[..]) {
            return Ok(self.correlations.fisher_test(*x, *y, &given));
        }
        let mut matrix = self.correlations.block(&[&given[..], x, y].concat());
        let (first, size) = (given.len() + x.len(), y.len());
        let (spent, _) = eliminate(&mut matrix, 0..given.len());
        let (rank_y, before) = eliminate(&mut matrix.clone(), first..first + size);
        let (rank_x, _) = eliminate(&mut matrix, given.len()..first);
        let (rank_left, after) = eliminate(&mut matrix, first..first + size);
        let lambda = if rank_left < rank_y { 0.0 } else { (after - before).exp().min(1.0) };
        // The pairs of columns have their mean inflation. A long block is stood for by its first few.
        let pairs = Vec::from_iter(itertools::iproduct!(x.iter().take(8), y.iter().take(8)));
        let order = (spent + rank_x + rank_y).saturating_sub(2);
        let inverses: f64 =
            pairs.iter().map(|&(&a, &b)| self.correlations.test_rows(a, b, order).recip()).sum();
        let rows = pairs.len() as f64 / inverses;
        Ok(rao(lambda, rank_x as f64, rank_y as f64, rows - 1.0 - spent as f64))
    }

    fn max_order(&self) -> usize {
        (self.correlations.most_rows() - 4.0) as usize
    }

    fn obeys_t_set_rule(&self) -> bool {
        false
    }
}

/// Regresses the later variables on each of the `pivots` in turn, passing over those that are determined.
/// Returns the pivots' rank and the log of their determinant.
fn eliminate(matrix: &mut DMatrix<f64>, pivots: std::ops::Range<usize>) -> (usize, f64) {
    let (mut rank, mut log_determinant) = (0, 0.0);
    for k in pivots {
        let variance = matrix[(k, k)];
        if variance > DETERMINED {
            let column = matrix.column(k).into_owned();
            matrix.ger(-variance.recip(), &column, &column, 1.0);
            (rank, log_determinant) = (rank + 1, log_determinant + variance.ln());
        }
    }
    (rank, log_determinant)
}

/// Rao's F for blocks of ranks `a` and `b`, with `freedom` left after the mean and the given variables.
fn rao(lambda: f64, a: f64, b: f64, freedom: f64) -> Option<Outcome> {
    let root = if a * b > 2.0 { ((a * a * b * b - 4.0) / (a * a + b * b - 5.0)).sqrt() } else { 1.0 };
    let denominator = (freedom - (a + b + 1.0) / 2.0) * root - a * b / 2.0 + 1.0;
    let statistic = (lambda.powf(-root.recip()) - 1.0) * denominator / (a * b);
    let p_value = FisherSnedecor::new(a * b, denominator).ok()?.sf(statistic);
    Some(Outcome { p_value, correlation: (1.0 - lambda).sqrt() })
}
