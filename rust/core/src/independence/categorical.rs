//! The G² test for categorical variables.

use statrs::function::gamma::gamma_ur;

use super::test::{Outcome, PairTest};
use crate::{Result, Vertex};

pub struct Categorical {
    /// Each column's levels from 0, with `MISSING` for a row that each test of it leaves out.
    columns: Vec<Vec<u8>>,
    levels: Vec<usize>,
    /// The columns from here on are covariates, which every test is given.
    vertices: usize,
    /// k ln k for each possible count.
    entropies: Vec<f64>,
}

/// A partition of rows into the cells that occur.
struct Cells {
    of_row: Vec<u32>,
    sizes: Vec<u32>,
    /// For each cell of the partition that this one refines, how many cells it became.
    splits: Vec<u32>,
}

impl Categorical {
    pub const MISSING: u8 = u8::MAX;

    pub fn new(columns: Vec<Vec<u8>>, covariates: usize) -> Self {
        let top = |column: &Vec<u8>| column.iter().filter(|&&level| level != Self::MISSING).max().copied();
        let levels = columns.iter().map(|column| usize::from(top(column).unwrap_or(0)) + 1).collect();
        let rows = columns.first().map_or(0, Vec::len);
        let entropies = (0..=rows).map(|k| k as f64 * (k.max(1) as f64).ln()).collect();
        Self { vertices: columns.len() - covariates, columns, levels, entropies }
    }

    fn refine(&self, cells: &Cells, rows: &[u32], v: Vertex) -> Cells {
        const NEW: u32 = u32::MAX;
        let (column, levels) = (&self.columns[v], self.levels[v]);
        let mut numbers = vec![NEW; cells.sizes.len() * levels];
        let (mut sizes, mut splits) = (Vec::new(), vec![0; cells.sizes.len()]);
        let assign = |(&row, &cell): (&u32, &u32)| {
            let number = &mut numbers[cell as usize * levels + usize::from(column[row as usize])];
            if *number == NEW {
                *number = sizes.len() as u32;
                sizes.push(0);
                splits[cell as usize] += 1;
            }
            sizes[*number as usize] += 1;
            *number
        };
        Cells { of_row: rows.iter().zip(&cells.of_row).map(assign).collect(), sizes, splits }
    }

    fn entropy(&self, cells: &Cells) -> f64 {
        cells.sizes.iter().map(|&size| self.entropies[size as usize]).sum()
    }
}

impl PairTest for Categorical {
    fn vertex_count(&self) -> usize {
        self.vertices
    }

    /// Each stratum adds (r − 1)(c − 1) degrees of freedom for the r and c levels that occur in it.
    fn test(&self, x: Vertex, y: Vertex, given: &[Vertex]) -> Result<Option<Outcome>> {
        let (x, y) = (x.min(y), x.max(y));
        let given = given.iter().copied().chain(self.vertices..self.columns.len());
        let mut rows: Vec<u32> = (0..self.columns[x].len() as u32).collect();
        for column in
            given.clone().chain([x, y]).map(|v| &self.columns[v]).filter(|c| c.contains(&Self::MISSING))
        {
            rows.retain(|&row| column[row as usize] != Self::MISSING);
        }
        let all = Cells { of_row: vec![0; rows.len()], sizes: vec![rows.len() as u32], splits: Vec::new() };
        let strata = given.fold(all, |cells, v| self.refine(&cells, &rows, v));
        let (by_x, by_y) = (self.refine(&strata, &rows, x), self.refine(&strata, &rows, y));
        let by_both = self.refine(&by_x, &rows, y);
        let product = |(r, c): (&u32, &u32)| f64::from(r.saturating_sub(1) * c.saturating_sub(1));
        let freedom: f64 = by_x.splits.iter().zip(&by_y.splits).map(product).sum();
        let half = self.entropy(&by_both) + self.entropy(&strata) - self.entropy(&by_x) - self.entropy(&by_y);
        let p_value = || if half > 0.0 { gamma_ur(freedom / 2.0, half) } else { 1.0 };
        Ok((freedom > 0.0).then(|| Outcome::of_p_value(p_value())))
    }

    fn obeys_t_set_rule(&self) -> bool {
        false
    }
}
