//! One pass over each column, for all that the preparation needs to know of it.

use super::sample::{BLOCK, Column, Frame, GROUP};
use crate::numeric::{each, inline_dot, sum, vectorized};
use crate::{Control, Result};

/// Distinct values are counted up to this many.
const MOST_LEVELS: usize = 13;

/// A column over its values that are not NaN. A constant has NaN for its shape.
#[derive(Clone, Copy, Debug)]
pub struct Summary {
    pub present: usize,
    pub mean: f64,
    pub deviation: f64,
    pub skewness: f64,
    /// Zero for a normal distribution.
    pub kurtosis: f64,
    pub least: f64,
    pub greatest: f64,
    /// The share of the values that equal the least.
    pub at_least: f64,
    pub is_whole: bool,
    /// The number of distinct values; a column with more than `MOST_LEVELS` has that number.
    pub levels: usize,
    /// The correlation of each value with the next.
    pub autocorrelation: f64,
}

pub fn survey(columns: &[Column], control: &Control) -> Result<Vec<Summary>> {
    let group = |columns: &[Column]| {
        let n = columns[0].rows();
        let (mut block, mut tallies) = ([0.0; BLOCK], vec![Tally::default(); columns.len()]);
        for first in (0..n).step_by(BLOCK) {
            control.check()?;
            for (column, tally) in columns.iter().zip(&mut tallies) {
                let block = &mut block[..BLOCK.min(n - first)];
                column.read(first, block);
                vectorized(
                    #[inline(always)]
                    || tally.add(block),
                );
            }
        }
        Ok(tallies.iter().map(Tally::summary).collect::<Vec<_>>())
    };
    Ok(each(columns.chunks(GROUP).collect(), group)?.concat())
}

#[derive(Clone, Default)]
struct Tally {
    frame: Option<Frame>,
    /// The sums of the powers 0 to 4, of the values in the frame.
    powers: [f64; 5],
    /// The sum of the squared differences of successive values, and their number.
    steps: [f64; 2],
    range: Option<(f64, f64)>,
    at_least: f64,
    has_fractions: bool,
    levels: [f64; MOST_LEVELS],
    level_count: usize,
}

impl Tally {
    #[inline(always)]
    fn add(&mut self, mut block: &mut [f64]) {
        if sum(block, |x| x).is_nan() {
            let mut present = 0;
            for i in 0..block.len() {
                block[present] = block[i];
                present += usize::from(!block[i].is_nan());
            }
            block = &mut block[..present];
        }
        if block.is_empty() {
            return;
        }
        self.add_range(block);
        self.add_levels(block);
        self.has_fractions = self.has_fractions || block.iter().filter(|&x| x.trunc() != *x).count() > 0;
        self.frame.get_or_insert_with(|| Frame::of(block)).apply(block);
        let squares = sum(block, |x| x * x);
        let (first, last) = (block[0], block[block.len() - 1]);
        self.powers[0] += block.len() as f64;
        self.powers[1] += sum(block, |x| x);
        self.powers[2] += squares;
        self.powers[3] += sum(block, |x| x * x * x);
        self.powers[4] += sum(block, |x| (x * x) * (x * x));
        let lagged = inline_dot(&block[1..], &block[..block.len() - 1]);
        self.steps[0] += 2.0 * (squares - lagged) - first * first - last * last;
        self.steps[1] += block.len() as f64 - 1.0;
    }

    #[inline(always)]
    fn add_range(&mut self, block: &[f64]) {
        let (before, greatest) = self.range.unwrap_or((block[0], block[0]));
        let (mut lows, mut highs) = ([before; 8], [greatest; 8]);
        let (chunks, tail) = block.as_chunks::<8>();
        let mut widen = |values: &[f64]| {
            for ((low, high), &x) in lows.iter_mut().zip(&mut highs).zip(values) {
                *low = if x < *low { x } else { *low };
                *high = if x > *high { x } else { *high };
            }
        };
        chunks.iter().for_each(|chunk| widen(chunk));
        widen(tail);
        let least = lows.into_iter().fold(before, f64::min);
        let earlier = if least < before { 0.0 } else { self.at_least };
        self.at_least = earlier + sum(block, |x| f64::from(x == least));
        self.range = Some((least, highs.into_iter().fold(greatest, f64::max)));
    }

    #[inline(always)]
    fn add_levels(&mut self, block: &[f64]) {
        if self.level_count == MOST_LEVELS {
            return;
        }
        let mut known = 0;
        for level in &self.levels[..self.level_count] {
            known += block.iter().filter(|&x| x == level).count();
        }
        if known == block.len() {
            return;
        }
        for x in block {
            if self.level_count == MOST_LEVELS {
                return;
            }
            if !self.levels[..self.level_count].contains(x) {
                self.levels[self.level_count] = *x;
                self.level_count += 1;
            }
        }
    }

    fn summary(&self) -> Summary {
        let present = self.powers[0];
        let [_, mean, second, third, fourth] = self.powers.map(|total| total / present);
        let variance = second - mean * mean;
        let central_third = third - mean * (3.0 * second - 2.0 * mean * mean);
        let central_fourth = fourth - mean * (4.0 * third - mean * (6.0 * second - 3.0 * mean * mean));
        let (least, greatest) = self.range.unwrap_or((f64::NAN, f64::NAN));
        Summary {
            present: present as usize,
            mean: self.frame.map_or(f64::NAN, |frame| frame.undo(mean)),
            deviation: self.frame.map_or(0.0, |frame| frame.deviation(variance * present, present as usize)),
            skewness: central_third / (variance * variance.sqrt()),
            kurtosis: central_fourth / (variance * variance) - 3.0,
            least,
            greatest,
            at_least: self.at_least / present,
            is_whole: !self.has_fractions,
            levels: self.level_count,
            autocorrelation: 1.0 - self.steps[0] / (2.0 * self.steps[1] * variance),
        }
    }
}
