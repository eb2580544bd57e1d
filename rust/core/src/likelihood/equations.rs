//! Running a model's linear equations on many columns at once.

use ndarray::{ArrayViewMut2, Axis, s};

use crate::numeric::{add_multiple, each, vectorized};
use crate::{Control, Result};

/// Columns that one task takes through all the equations.
const COLUMNS: usize = 128;

/// For each `(to, from, weight)` in turn, adds that multiple of row `from` to row `to`. Rows are contiguous.
pub fn propagate(
    mut rows: ArrayViewMut2<f64>,
    terms: &[(usize, usize, f64)],
    control: &Control,
) -> Result<()> {
    each(rows.axis_chunks_iter_mut(Axis(1), COLUMNS).collect(), |mut part| {
        vectorized(
            #[inline(always)]
            || {
                for &(to, from, weight) in terms {
                    let (to, from) = part.multi_slice_mut((s![to, ..], s![from, ..]));
                    add_multiple(
                        to.into_slice().expect("contiguous"),
                        weight,
                        from.as_slice().expect("contiguous"),
                    );
                }
            },
        );
        control.check()
    })
    .map(drop)
}
