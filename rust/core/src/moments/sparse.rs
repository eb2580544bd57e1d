//! Correlations of sparse columns, such as counts, without a dense copy of the data.
//!
//! Centering would fill in the zeros. So the products of the columns are summed as they are, and the mean and
//! the covariates are regressed out of those afterwards.

use ndarray::{Array2, ArrayView2, ArrayViewMut2, s};
use rayon::prelude::*;

use super::correlations::Correlations;
use crate::numeric::{Buffer, LINE, add_multiple, mirror};
use crate::{Control, Error, Result, Vertex};

/// The columns and the rows of a tile. The sums with its columns fit in the first cache, and it in the last.
const STRIP: usize = 1024;
const BLOCK: usize = 8192;

/// A matrix in compressed sparse columns: column v has the entries `starts[v]..starts[v + 1]`.
#[derive(Clone, Copy)]
pub struct SparseColumns<'a, T> {
    pub starts: &'a [i64],
    /// The row of each entry, increasing within a column.
    pub rows: &'a [i32],
    pub values: &'a [T],
    pub row_count: usize,
}

impl<T: Copy + Into<f64> + Sync> SparseColumns<'_, T> {
    fn count(&self) -> usize {
        self.starts.len() - 1
    }

    /// The entries of a column in the rows from `first` up to `end`.
    fn part(&self, v: Vertex, first: usize, end: usize) -> impl Iterator<Item = (usize, f64)> {
        let entries = self.starts[v] as usize..self.starts[v + 1] as usize;
        let (rows, values) = (&self.rows[entries.clone()], &self.values[entries]);
        let [from, to] = [first, end].map(|limit| rows.partition_point(|&row| (row as usize) < limit));
        rows[from..to].iter().zip(&values[from..to]).map(|(&row, &value)| (row as usize, value.into()))
    }

    pub(super) fn column(&self, v: Vertex) -> impl Iterator<Item = (usize, f64)> {
        self.part(v, 0, self.row_count)
    }

    /// The length of each column, if the arrays are sound.
    fn lengths(&self, control: &Control) -> Result<Vec<f64>> {
        let is_sound = self.starts.first() == Some(&0)
            && self.starts.is_sorted()
            && self.starts.last() == Some(&(self.rows.len() as i64))
            && self.rows.len() == self.values.len();
        if !is_sound {
            return Err(Error::data("the arrays of the sparse matrix do not agree in length", []));
        }
        let length = |v: Vertex| {
            let rows = &self.rows[self.starts[v] as usize..self.starts[v + 1] as usize];
            let inside = |&row: &i32| (0..self.row_count as i64).contains(&row.into());
            if !(rows.is_sorted_by(|a, b| a < b) && rows.iter().all(inside)) {
                return Err(Error::data("the sparse column {0} has rows out of order or out of range", [v]));
            }
            let squares: f64 = self.column(v).map(|(_, value)| value * value).sum();
            if !squares.is_finite() {
                return Err(Error::data("{0} has a value that is missing, infinite or too large", [v]));
            }
            control.check().map(|()| squares.sqrt())
        };
        (0..self.count()).into_par_iter().map(length).collect()
    }
}

impl Correlations {
    /// The correlations of the columns' residuals given `basis`: orthonormal columns, which span the mean and
    /// the covariates. Each covariate costs one observation, and a column that they determine becomes a constant.
    ///
    /// The matrix is stored, unless the standardized columns would take under half its memory.
    pub fn from_sparse<T: Copy + Into<f64> + Sync>(
        columns: SparseColumns<T>,
        basis: ArrayView2<f64>,
        control: &Control,
    ) -> Result<Self> {
        let lengths = columns.lengths(control)?;
        let (p, n) = (columns.count(), columns.row_count);
        if n < 2 || basis.nrows() != n || basis.is_empty() || basis.iter().any(|value| !value.is_finite()) {
            return Err(Error::data("there must be two or more rows, and a finite basis for them", []));
        }
        let scales: Vec<f64> =
            lengths.iter().map(|&length| if length > 0.0 { length.recip() } else { 0.0 }).collect();
        let deviations = lengths.iter().map(|length| length / (n as f64 - 1.0).sqrt()).collect();
        let is_matrix = p <= 2 * n;
        let stride = if is_matrix { p.max(1) } else { n.next_multiple_of(LINE) };
        control.afford(8.0 * p as f64 * stride as f64, &format!("correlating {p} variables"), "use fewer")?;
        let mut values = Buffer::zeroed(p * stride)?;
        let mut correlations = if is_matrix {
            add_products(columns, &scales, &mut values, control)?;
            mirror(ArrayViewMut2::from_shape((p, p), &mut values).expect("square"), control)?;
            Self::of_matrix(values, deviations, n as f64)
        } else {
            values.par_chunks_mut(stride).enumerate().try_for_each(|(v, out)| {
                columns.column(v).for_each(|(row, value)| out[row] = value * scales[v]);
                control.check()
            })?;
            Self::of_columns(values, stride, deviations, n as f64)
        };
        let basis = basis.as_standard_layout().into_owned();
        let loadings = loadings(columns, &scales, &basis, control)?;
        let mut scores = Array2::zeros((if is_matrix { 0 } else { stride }, basis.ncols()));
        if !is_matrix {
            scores.slice_mut(s![..n, ..]).assign(&basis);
        }
        correlations.subtract(loadings.view(), scores.view(), control)?;
        correlations.rows -= (basis.ncols() - 1) as f64;
        Ok(correlations)
    }
}

/// The products of the scaled columns with the `basis`, a row for each column.
fn loadings<T: Copy + Into<f64> + Sync>(
    columns: SparseColumns<T>,
    scales: &[f64],
    basis: &Array2<f64>,
    control: &Control,
) -> Result<Array2<f64>> {
    let (rank, basis) = (basis.ncols(), basis.as_slice().expect("contiguous"));
    let mut loadings = vec![0.0; columns.count() * rank];
    loadings.par_chunks_mut(rank).enumerate().try_for_each(|(v, out)| {
        for (row, value) in columns.column(v) {
            add_multiple(out, value * scales[v], &basis[row * rank..][..rank]);
        }
        control.check()
    })?;
    Ok(Array2::from_shape_vec((columns.count(), rank), loadings).expect("a row for each column"))
}

/// Adds the products of the scaled columns to the lower triangle of `matrix`. The work is the sum over the
/// rows of half the square of their number of entries.
fn add_products<T: Copy + Into<f64> + Sync>(
    columns: SparseColumns<T>,
    scales: &[f64],
    matrix: &mut [f64],
    control: &Control,
) -> Result<()> {
    let (p, n) = (columns.count(), columns.row_count);
    control
        .begin("correlations", n.div_ceil(BLOCK) * (0..p).step_by(STRIP).map(|left| p - left).sum::<usize>());
    for left in (0..p).step_by(STRIP) {
        let right = p.min(left + STRIP);
        for top in (0..n).step_by(BLOCK) {
            let bottom = n.min(top + BLOCK);
            let tile = Tile::new(bottom - top, right - left, |column| {
                let entries = columns.part(left + column, top, bottom);
                entries.map(move |(row, value)| (row - top, value * scales[left + column]))
            });
            matrix.par_chunks_mut(p).enumerate().skip(left).try_for_each(|(a, out)| {
                let mut sums = [0.0; STRIP];
                for (row, value) in columns.part(a, top, bottom) {
                    tile.add_row(row - top, value, &mut sums);
                }
                add_multiple(&mut out[left..right], scales[a], &sums);
                control.advance(1)
            })?;
        }
    }
    Ok(())
}

/// A part of the data, in compressed sparse rows.
struct Tile {
    starts: Vec<usize>,
    columns: Vec<u16>,
    values: Vec<f64>,
}

impl Tile {
    /// `entries` gives the rows and values of a column.
    fn new<I: Iterator<Item = (usize, f64)>>(
        height: usize,
        width: usize,
        entries: impl Fn(usize) -> I,
    ) -> Self {
        let mut starts = vec![0; height + 1];
        (0..width).flat_map(&entries).for_each(|(row, _)| starts[row + 1] += 1);
        (0..height).for_each(|row| starts[row + 1] += starts[row]);
        let (mut columns, mut values) = (vec![0; starts[height]], vec![0.0; starts[height]]);
        let mut next = starts.clone();
        for column in 0..width {
            for (row, value) in entries(column) {
                (columns[next[row]], values[next[row]]) = (column as u16, value);
                next[row] += 1;
            }
        }
        Self { starts, columns, values }
    }

    #[inline(always)]
    fn add_row(&self, row: usize, factor: f64, sums: &mut [f64; STRIP]) {
        let entries = self.starts[row]..self.starts[row + 1];
        for (&column, value) in self.columns[entries.clone()].iter().zip(&self.values[entries]) {
            // The remainder changes nothing, and spares a check of the index.
            sums[usize::from(column) % STRIP] += factor * value;
        }
    }
}
