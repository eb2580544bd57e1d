//! Copying within and out of square matrices.

use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis, s};

use super::tasks::each;
use crate::{Control, Result};

/// Rows that one task copies.
const BAND: usize = 256;

/// The `chosen` rows and columns, in that order.
pub fn submatrix(matrix: ArrayView2<f64>, chosen: &[usize], control: &Control) -> Result<Array2<f64>> {
    let mut part = Array2::zeros([chosen.len(); 2]);
    copy_submatrix(matrix, chosen, part.view_mut(), |entry| entry, control).map(|()| part)
}

/// Writes the `chosen` rows and columns to `out`, whose rows must be contiguous.
pub fn copy_submatrix<T: Copy + Sync, U: Send + Sync>(
    matrix: ArrayView2<T>,
    chosen: &[usize],
    mut out: ArrayViewMut2<U>,
    convert: impl Fn(T) -> U + Sync,
    control: &Control,
) -> Result<()> {
    each(out.axis_chunks_iter_mut(Axis(0), BAND).zip(chosen.chunks(BAND)).collect(), |(mut band, some)| {
        for (mut row, &a) in band.rows_mut().into_iter().zip(some) {
            let (row, source) = (row.as_slice_mut().expect("contiguous"), matrix.row(a));
            row.iter_mut().zip(chosen).for_each(|(entry, &b)| *entry = convert(source[b]));
        }
        control.check()
    })
    .map(drop)
}

/// Copies the lower triangle of a square matrix to the upper.
pub fn mirror(mut matrix: ArrayViewMut2<f64>, control: &Control) -> Result<()> {
    const TILE: usize = 16;
    let mut bands = Vec::new();
    while !matrix.is_empty() {
        let width = BAND.min(matrix.nrows());
        let (before, after) = (..width, width..);
        let (corner, right, below, rest) = matrix.multi_slice_move((
            s![before, before],
            s![before, after.clone()],
            s![after.clone(), before],
            s![after.clone(), after],
        ));
        bands.push((corner, right, below));
        matrix = rest;
    }
    each(bands, |(mut corner, mut right, below)| {
        for a in 0..corner.nrows() {
            (0..a).for_each(|b| corner[[b, a]] = corner[[a, b]]);
        }
        for first in (0..below.nrows()).step_by(TILE) {
            let some = first..below.nrows().min(first + TILE);
            right.slice_mut(s![.., some.clone()]).assign(&below.slice(s![some, ..]).t());
        }
        control.check()
    })
    .map(drop)
}
