//! The G² test for categorical variables.

mod bitsets;
mod partitions;

use rayon::prelude::*;
use smallvec::SmallVec;
use statrs::function::gamma::gamma_ur;

use super::test::{Adjacency, Outcome, PairTest};
use crate::numeric::vectorized;
use crate::{Control, Result, Vertex};
use bitsets::{MOST_CELLS, MOST_LEVELS};

/// With fewer variables, finding the floors would take longer than the p-values.
const MANY: usize = 40;

pub struct Categorical {
    /// Each column's levels from 0, with `MISSING` for a row that each test of it leaves out.
    columns: Vec<Vec<u8>>,
    levels: Vec<usize>,
    bit_sets: Vec<Vec<u64>>,
    /// The columns from here on are covariates, which every test is given.
    vertices: usize,
    /// k ln k for each possible count.
    entropies: Vec<f64>,
}

#[derive(Default)]
struct Statistic {
    /// G² / 2.
    half: f64,
    freedom: usize,
}

impl Statistic {
    /// What a stratum adds, given how many levels of each variable occur in it.
    #[inline(always)]
    fn freedom_of(first: u32, second: u32) -> usize {
        (first.saturating_sub(1) * second.saturating_sub(1)) as usize
    }

    fn p_value(&self) -> Option<f64> {
        let tail = || if self.half > 0.0 { gamma_ur(self.freedom as f64 / 2.0, self.half) } else { 1.0 };
        (self.freedom > 0).then(tail)
    }

    /// Any `half` under this has a p-value over `alpha`.
    fn floor(freedom: usize, alpha: f64) -> f64 {
        let passes = |&half: &f64| Self { half, freedom }.p_value().is_some_and(|p_value| p_value > alpha);
        let halves = std::iter::successors(Some(0.01), |half| Some(1.1 * half));
        halves.take_while(passes).last().unwrap_or(f64::NEG_INFINITY)
    }
}

impl Categorical {
    pub const MISSING: u8 = u8::MAX;

    pub fn new(columns: Vec<Vec<u8>>, covariates: usize) -> Self {
        let top = |column: &Vec<u8>| column.iter().filter(|&&level| level != Self::MISSING).max().copied();
        let levels: Vec<usize> =
            columns.iter().map(|column| usize::from(top(column).unwrap_or(0)) + 1).collect();
        let sets = |(column, &count): (&Vec<u8>, &usize)| {
            if count <= MOST_LEVELS { bitsets::of_levels(column, count) } else { Vec::new() }
        };
        let bit_sets = columns.iter().zip(&levels).map(sets).collect();
        let rows = columns.first().map_or(0, Vec::len);
        let entropies = (0..=rows).map(|k| k as f64 * (k.max(1) as f64).ln()).collect();
        Self { vertices: columns.len() - covariates, columns, levels, bit_sets, entropies }
    }
}

impl PairTest for Categorical {
    fn vertex_count(&self) -> usize {
        self.vertices
    }

    fn test(&self, x: Vertex, y: Vertex, given: &[Vertex]) -> Result<Option<Outcome>> {
        let (x, y) = (x.min(y), x.max(y));
        let given: SmallVec<[Vertex; 8]> =
            given.iter().copied().chain(self.vertices..self.columns.len()).collect();
        let involved = || given.iter().copied().chain([x, y]);
        let cells = involved().map(|v| self.levels[v]).fold(1, usize::saturating_mul);
        let are_few = cells <= MOST_CELLS && involved().all(|v| self.levels[v] <= MOST_LEVELS);
        let statistic =
            if are_few { self.by_bit_sets(x, y, &given) } else { self.by_partitions(x, y, &given) };
        Ok(statistic.p_value().map(Outcome::of_p_value))
    }

    /// Compares the statistics with a floor under each critical value, which spares the p-values.
    fn suspects(&self, alpha: f64, control: &Control) -> Result<Option<Adjacency>> {
        let most = self.levels.iter().copied().max().unwrap_or(0);
        if most > MOST_LEVELS || self.vertices < self.columns.len().max(MANY) {
            return Ok(None);
        }
        let floors: Vec<f64> = (0..most * most).map(|freedom| Statistic::floor(freedom, alpha)).collect();
        let all = vec![u64::MAX; self.columns[0].len().div_ceil(64)];
        let later = |x: Vertex| {
            vectorized(
                #[inline(always)]
                || {
                    let mut suspects = Vec::new();
                    for y in x + 1..self.vertices {
                        control.check()?;
                        let mut statistic = Statistic::default();
                        self.add_stratum(x, y, &all, &mut statistic);
                        suspects.extend((statistic.half >= floors[statistic.freedom]).then_some(y as u32));
                    }
                    control.advance(self.vertices - x - 1).map(|()| suspects)
                },
            )
        };
        (0..self.vertices).into_par_iter().with_max_len(32).map(later).collect::<Result<_>>().map(Some)
    }

    fn cost(&self) -> f64 {
        1000.0 + 4.0 * self.columns.first().map_or(0, Vec::len) as f64
    }

    fn obeys_t_set_rule(&self) -> bool {
        false
    }
}
