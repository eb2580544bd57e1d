//! Tables of any size, counted a row at a time by splitting the rows into the cells that occur.

use super::{Categorical, Statistic};
use crate::Vertex;

/// A partition of rows into the cells that occur.
struct Cells {
    of_row: Vec<u32>,
    sizes: Vec<u32>,
    /// For each cell of the partition that this one refines, how many cells it became.
    splits: Vec<u32>,
}

impl Categorical {
    pub(super) fn by_partitions(&self, x: Vertex, y: Vertex, given: &[Vertex]) -> Statistic {
        let given = given.iter().copied();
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
        let product = |(&r, &c): (&u32, &u32)| Statistic::freedom_of(r, c);
        let freedom = by_x.splits.iter().zip(&by_y.splits).map(product).sum();
        let half = self.entropy(&by_both) + self.entropy(&strata) - self.entropy(&by_x) - self.entropy(&by_y);
        Statistic { half, freedom }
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
