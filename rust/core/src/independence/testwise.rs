//! Fisher's z on the rows that are complete for the variables of each test.

use super::partial::{Residual, fisher_z};
use super::sample::{Column, Frame};
use super::test::{Outcome, PairTest};
use crate::numeric::{DETERMINED, dot, vectorized};
use crate::{Result, Vertex};

pub struct Testwise {
    /// For each column its values, with zero where missing, and ones where they are present.
    columns: Vec<(Vec<f64>, Vec<f64>)>,
    /// The columns from here on are covariates, which every test is given.
    vertices: usize,
}

impl Testwise {
    /// Missing values are NaN. Every column must have a value.
    pub fn new(columns: &[Column], covariates: usize) -> Self {
        let split = |column: &Column| {
            let mut values = vec![0.0; column.rows()];
            column.read(0, &mut values);
            let observed: Vec<f64> = values.iter().copied().filter(|x| !x.is_nan()).collect();
            Frame::of(&observed).apply(&mut values);
            values.into_iter().map(|x| if x.is_nan() { (0.0, 0.0) } else { (x, 1.0) }).unzip()
        };
        Self { columns: columns.iter().map(split).collect(), vertices: columns.len() - covariates }
    }

    #[inline(always)]
    fn fisher_test(&self, involved: &[Vertex]) -> Option<Outcome> {
        let mut complete = self.columns[involved[0]].1.clone();
        for &v in &involved[1..] {
            complete.iter_mut().zip(&self.columns[v].1).for_each(|(all, present)| *all *= present);
        }
        let (n, rows) = (complete.len(), dot(&complete, &complete));
        let mut centered = Vec::with_capacity(n * involved.len());
        for (values, _) in involved.iter().map(|&v| &self.columns[v]) {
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
        let covariates = self.vertices..self.columns.len();
        let involved: Vec<Vertex> =
            covariates.chain(given.iter().copied()).chain([x.min(y), x.max(y)]).collect();
        Ok(vectorized(
            #[inline(always)]
            || self.fisher_test(&involved),
        ))
    }

    fn max_order(&self) -> usize {
        self.columns.first().map_or(0, |(values, _)| values.len().saturating_sub(4))
    }

    fn obeys_t_set_rule(&self) -> bool {
        true
    }
}
