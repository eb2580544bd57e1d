//! Wilks' test, for vertices that are blocks of columns: a nominal variable is the indicators of its levels.
//!
//! For a number and a nominal variable it is the F test of the analysis of covariance, and for two nominal
//! variables given nothing it is close to Pearson's chi-square.

use nalgebra::DMatrix;
use ndarray::{Array2, Axis};
use statrs::distribution::{ContinuousCDF, FisherSnedecor};

use super::test::{Outcome, PairTest};
use crate::moments::Correlations;
use crate::numeric::{Cholesky, DETERMINED, dot, each, multiply};
use crate::{Control, Error, Result, Vertex};

/// Added to the variances of indicators, which are linearly dependent if one variable's levels group another's.
const RIDGE: f64 = 1e-8;

pub struct Wilks<'a> {
    pub correlations: &'a Correlations,
    /// The columns of each vertex.
    pub blocks: &'a [Vec<usize>],
}

impl Wilks<'_> {
    /// √(1 − Λ) for each query: two vertices, of which the first is `nominal`, and some that are not. The pair
    /// is given those and all other `nominal` vertices. Queries with the same first vertex should be adjacent.
    ///
    /// The correlations R are swept once on the indicators N. With R_NN = LL' and U = L⁻¹[−I R_NX], that gives
    /// M = R_XX − U'U, with R_XX padded by zeros: the covariances given N, and in its N block minus the precision.
    /// Undoing the sweep for one vertex adds C'C, where C is U in an orthonormal basis of that vertex's columns
    /// of U. Λ is the ratio of the second vertex's determinants, given the rest of the query, in M and M + C'C.
    pub fn given_nominal(
        &self,
        nominal: &[Vertex],
        queries: &[&[Vertex]],
        control: &Control,
    ) -> Result<Vec<f64>> {
        let (indicators, p) = (self.columns(nominal), self.correlations.vertex_count());
        control.afford(
            24.0 * (p * indicators.len()) as f64,
            "testing the nominal columns",
            "group their levels",
        )?;
        let mut swept =
            Array2::from_shape_fn((p, indicators.len()), |(j, k)| self.correlations.get(j, indicators[k]));
        let mut among = swept.select(Axis(0), &indicators);
        let mut is_indicator = vec![false; p];
        for (k, &j) in indicators.iter().enumerate() {
            swept.row_mut(j).fill(0.0);
            (swept[[j, k]], among[[k, k]], is_indicator[j]) = (-1.0, among[[k, k]] + RIDGE, true);
        }
        factor(among, control)?.forward(swept.view_mut(), 0, control)?;
        let parts = each(queries.chunk_by(|a, b| a[0] == b[0]).collect(), |queries| {
            let own = swept.select(Axis(0), &self.blocks[queries[0][0]]);
            let mut undone = products(&swept, &own);
            factor(products(&own, &own), control)?.forward(undone.view_mut(), 0, control)?;
            let size = |query: &&[Vertex]| {
                let second = &self.blocks[query[1]];
                let columns = [&self.columns(&query[2..])[..], second].concat();
                let is_nominal = is_indicator[second[0]];
                let (given, all) = (columns.len() - second.len(), columns.len());
                let numeric = if is_nominal { given } else { all };
                let mut with = -gram(&swept, &columns);
                let mut corner = with.view_mut((0, 0), (numeric, numeric));
                corner += self.correlations.block(&columns[..numeric]);
                let without = &with + gram(&undone, &columns);
                let [with, without] = [with, without].map(|mut matrix| {
                    eliminate(&mut matrix, 0..given);
                    eliminate(&mut if is_nominal { -matrix } else { matrix }, given..all)
                });
                let lambda = if with.0 == without.0 { (-(with.1 - without.1).abs()).exp() } else { 0.0 };
                control.check().map(|()| (1.0 - lambda).sqrt())
            };
            queries.iter().map(size).collect::<Result<Vec<_>>>()
        })?;
        Ok(parts.concat())
    }

    fn columns(&self, vertices: &[Vertex]) -> Vec<usize> {
        vertices.iter().flat_map(|&v| &self.blocks[v]).copied().collect()
    }
}

fn factor(matrix: Array2<f64>, control: &Control) -> Result<Cholesky> {
    Cholesky::new(matrix, 0.0, control)?
        .map_err(|_| Error::data("the nominal columns are linearly dependent; drop one", []))
}

/// The product of each row of `left` with each of `right`.
fn products(left: &Array2<f64>, right: &Array2<f64>) -> Array2<f64> {
    let mut out = Array2::zeros((left.nrows(), right.nrows()));
    multiply(out.view_mut(), left.view(), right.t(), false);
    out
}

/// The products among a few `chosen` rows.
fn gram(rows: &Array2<f64>, chosen: &[usize]) -> DMatrix<f64> {
    let row = |i: usize| rows.row(chosen[i]).to_slice().expect("row-major");
    let mut out = DMatrix::zeros(chosen.len(), chosen.len());
    for (i, j) in (0..chosen.len()).flat_map(|i| (0..=i).map(move |j| (i, j))) {
        out[(i, j)] = dot(row(i), row(j));
        out[(j, i)] = out[(i, j)];
    }
    out
}

impl PairTest for Wilks<'_> {
    fn vertex_count(&self) -> usize {
        self.blocks.len()
    }

    /// With a nominal end, the correlation is √(1 − Λ), which has no sign.
    fn test(&self, x: Vertex, y: Vertex, given: &[Vertex]) -> Result<Option<Outcome>> {
        let given = self.columns(given);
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
            let (pivot, mut later) = matrix.columns_range_pair_mut(k, k + 1..);
            let column = pivot.rows_range(k + 1..);
            later.rows_range_mut(k + 1..).ger(-variance.recip(), &column, &column, 1.0);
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
