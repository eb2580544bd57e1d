//! Normal scores.

use rayon::prelude::*;
use statrs::distribution::{ContinuousCDF, Normal};

use super::sample::Column;
use crate::{Control, Result};

/// Writes Φ⁻¹(rank / (n + 1)) for each column to `out`, column after column. Ties share their mean rank
/// and NaN stays NaN.
pub fn normal_scores(columns: &[Column], out: &mut [f64], control: &Control) -> Result<()> {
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
        let mut below = 0;
        for ties in sorted.chunk_by(|a, b| a.0 == b.0) {
            let twice_rank = 2 * below + ties.len() + 1;
            let value =
                if sorted.len() == n { complete[twice_rank] } else { score(twice_rank, sorted.len()) };
            ties.iter().for_each(|&(_, row)| out[row] = value);
            below += ties.len();
        }
        control.advance(1)
    };
    out.par_chunks_mut(n).zip(columns).try_for_each_init(Vec::new, one)
}
