//! Each column by itself: how far from normal it looks, and its normal scores.

use rayon::prelude::*;
use statrs::distribution::{ContinuousCDF, Normal};

use super::sample::{BLOCK, Column, Frame, GROUP};
use crate::numeric::{sum, vectorized};
use crate::{Control, Result};

/// Each column's skewness and excess kurtosis, over the values that are not NaN. A constant has NaN.
pub fn shapes(columns: &[Column], control: &Control) -> Result<Vec<[f64; 2]>> {
    let group = |columns: &[Column]| {
        let n = columns[0].rows();
        let (mut block, mut frames) = ([0.0; BLOCK], vec![None; columns.len()]);
        let mut powers = vec![[0.0; 5]; columns.len()];
        for first in (0..n).step_by(BLOCK) {
            control.check()?;
            for ((column, frame), powers) in columns.iter().zip(&mut frames).zip(&mut powers) {
                let block = &mut block[..BLOCK.min(n - first)];
                column.read(first, block);
                vectorized(
                    #[inline(always)]
                    || add_powers(block, frame, powers),
                );
            }
        }
        Ok(powers.into_iter().map(shape).collect::<Vec<_>>())
    };
    Ok(columns.par_chunks(GROUP).map(group).collect::<Result<Vec<_>>>()?.concat())
}

#[inline(always)]
fn add_powers(mut block: &mut [f64], frame: &mut Option<Frame>, powers: &mut [f64; 5]) {
    if sum(block, |x| x).is_nan() {
        block.sort_by_key(|x| x.is_nan());
        let present = block.partition_point(|x| !x.is_nan());
        block = &mut block[..present];
    }
    if !block.is_empty() {
        frame.get_or_insert_with(|| Frame::of(block)).apply(block);
        powers[0] += block.len() as f64;
        powers[1] += sum(block, |x| x);
        powers[2] += sum(block, |x| x * x);
        powers[3] += sum(block, |x| x * x * x);
        powers[4] += sum(block, |x| (x * x) * (x * x));
    }
}

fn shape(powers: [f64; 5]) -> [f64; 2] {
    let [_, mean, second, third, fourth] = powers.map(|total| total / powers[0]);
    let variance = second - mean * mean;
    let central_third = third - mean * (3.0 * second - 2.0 * mean * mean);
    let central_fourth = fourth - mean * (4.0 * third - mean * (6.0 * second - 3.0 * mean * mean));
    [central_third / variance.powf(1.5), central_fourth / (variance * variance) - 3.0]
}

/// Writes Φ⁻¹(rank / (n + 1)) for each column to `out`, column after column. Ties share their mean rank
/// and NaN stays NaN. Returns, for each column, how many values it has and how many share the commonest.
pub fn normal_scores(columns: &[Column], out: &mut [f64], control: &Control) -> Result<Vec<[usize; 2]>> {
    let n = columns.first().map_or(1, Column::rows);
    let normal = Normal::standard();
    let score =
        |twice_rank: usize, count: usize| normal.inverse_cdf(twice_rank as f64 / (2 * count + 2) as f64);
    let complete: Vec<f64> = (0..=2 * n).into_par_iter().map(|twice_rank| score(twice_rank, n)).collect();
    control.begin("ranks", columns.len());
    let one = |sorted: &mut Vec<(f64, usize)>, (out, column): (&mut [f64], &Column)| {
        column.read(0, out);
        sorted.clear();
        sorted.extend(out.iter().copied().zip(0..).filter(|(value, _)| !value.is_nan()));
        sorted.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let (mut below, mut commonest) = (0, 0);
        for ties in sorted.chunk_by(|a, b| a.0 == b.0) {
            let twice_rank = 2 * below + ties.len() + 1;
            let value =
                if sorted.len() == n { complete[twice_rank] } else { score(twice_rank, sorted.len()) };
            ties.iter().for_each(|&(_, row)| out[row] = value);
            below += ties.len();
            commonest = commonest.max(ties.len());
        }
        control.advance(1).map(|()| [sorted.len(), commonest])
    };
    out.par_chunks_mut(n).zip(columns).map_init(Vec::new, one).collect()
}
