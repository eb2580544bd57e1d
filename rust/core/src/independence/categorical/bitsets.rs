//! Tables with few cells, counted 64 rows at a time from a bit set for each level.

use smallvec::{SmallVec, smallvec};

use super::{Categorical, Statistic};
use crate::Vertex;
use crate::numeric::vectorized;

/// A column with more levels gets no bit sets, and a table with more cells does not use them.
pub const MOST_LEVELS: usize = 16;
pub const MOST_CELLS: usize = 1024;

/// The rows of each level, one set after another.
pub fn of_levels(column: &[u8], levels: usize) -> Vec<u64> {
    let words = column.len().div_ceil(64);
    let mut sets = vec![0; levels * words];
    for (row, &level) in column.iter().enumerate().filter(|(_, level)| **level != Categorical::MISSING) {
        sets[usize::from(level) * words + row / 64] |= 1 << (row % 64);
    }
    sets
}

impl Categorical {
    /// Visits the strata that have rows, depth first.
    pub(super) fn by_bit_sets(&self, x: Vertex, y: Vertex, given: &[Vertex]) -> Statistic {
        let (words, mut statistic) = (self.columns[x].len().div_ceil(64), Statistic::default());
        let mut masks: SmallVec<[u64; 32]> = smallvec![u64::MAX; (given.len() + 1) * words];
        let mut levels: SmallVec<[usize; 8]> = smallvec![0];
        vectorized(
            #[inline(always)]
            || {
                while let Some(level) = levels.pop() {
                    let depth = levels.len();
                    let (mask, deeper) = masks[depth * words..].split_at_mut(words);
                    let Some(&v) = given.get(depth) else {
                        self.add_stratum(x, y, mask, &mut statistic);
                        continue;
                    };
                    if level < self.levels[v] {
                        let mut any = 0;
                        for ((narrowed, old), own) in
                            deeper.iter_mut().zip(&*mask).zip(&self.bit_sets[v][level * words..]).take(words)
                        {
                            *narrowed = old & own;
                            any |= *narrowed;
                        }
                        levels.push(level + 1);
                        levels.extend((any != 0).then_some(0));
                    }
                }
            },
        );
        statistic
    }

    #[inline(always)]
    pub(super) fn add_stratum(&self, x: Vertex, y: Vertex, mask: &[u64], statistic: &mut Statistic) {
        let (mut by_y, mut half, mut total, mut of_x) = ([0; MOST_LEVELS], 0.0, 0, 0);
        for first in self.bit_sets[x].chunks(mask.len()) {
            let mut by_x = 0;
            for (second, by_y) in self.bit_sets[y].chunks(mask.len()).zip(&mut by_y) {
                let mut count = 0;
                for ((a, b), within) in first.iter().zip(second).zip(mask) {
                    count += (a & b & within).count_ones() as usize;
                }
                (half, by_x, *by_y) = (half + self.entropies[count], by_x + count, *by_y + count);
            }
            (half, total, of_x) = (half - self.entropies[by_x], total + by_x, of_x + u32::from(by_x > 0));
        }
        let mut of_y = 0;
        for &count in &by_y[..self.levels[y]] {
            (half, of_y) = (half - self.entropies[count], of_y + u32::from(count > 0));
        }
        statistic.half += half + self.entropies[total];
        statistic.freedom += Statistic::freedom_of(of_x, of_y);
    }
}
