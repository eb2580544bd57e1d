//! The sweeps. Each step makes one vertex independent of the rest given its neighbors.
//!
//! Vertices that no edge joins do not read each other's rows. So they are put side by side in batches, whose
//! rows are updated on threads and then copied into their columns, which one at a time would miss the cache.

use std::ops::Range;

use itertools::Itertools;
use ndarray::{Array2, ArrayView2, NdFloat};

use crate::likelihood::regression::Regressions;
use crate::numeric::{add_multiple, copy_submatrix, each, inline_dot, vectorized};
use crate::{Control, Result};

const BATCH: usize = 64;
/// A smaller matrix stays in one processor's cache, and threads would only pass it back and forth.
const LARGE: usize = 2000;
/// The rows that one task updates, and those into which one copies.
const UPDATED: usize = 8;
const COPIED: usize = 512;

/// The precision in which the matrix is held. The regressions are always in float64.
pub trait Entry: NdFloat + Into<f64> {
    fn rounded(value: f64) -> Self;
}

impl Entry for f32 {
    #[inline(always)]
    fn rounded(value: f64) -> Self {
        value as f32
    }
}

impl Entry for f64 {
    #[inline(always)]
    fn rounded(value: f64) -> Self {
        value
    }
}

/// Everything here counts by position in `order`.
pub struct Ascent<T> {
    order: Vec<usize>,
    batches: Vec<Range<usize>>,
    neighbors: Vec<Vec<usize>>,
    matrix: Array2<T>,
    /// Each vertex's regression on its neighbors; empty if it has none, or could not be regressed.
    slopes: Vec<Vec<f64>>,
}

/// What some steps came to.
#[derive(Default)]
pub struct Swept {
    /// Their squared length, and that of the rows in the same measure.
    pub length: f64,
    pub rows_length: f64,
    /// The largest reciprocal of a residual variance in their regressions.
    pub most_precision: f64,
    /// The dependent set at each vertex that could not take one.
    pub stuck: Vec<Vec<usize>>,
}

impl<T: Entry> Ascent<T> {
    pub fn new(matrix: ArrayView2<f64>, neighbors: &[Vec<usize>], control: &Control) -> Result<Self> {
        let mut colors = vec![usize::MAX; neighbors.len()];
        for (v, around) in neighbors.iter().enumerate() {
            colors[v] = (0..).find(|color| around.iter().all(|&u| colors[u] != *color)).expect("endless");
        }
        let order = (0..neighbors.len()).sorted_by_key(|&v| colors[v]).collect_vec();
        let sizes = order.chunk_by(|&a, &b| colors[a] == colors[b]).flat_map(|same| same.chunks(BATCH));
        let batches =
            sizes.scan(0, |end, batch| Some(std::mem::replace(end, *end + batch.len())..*end)).collect();
        let position = inverted(&order);
        let mut ordered = Array2::zeros(matrix.dim());
        copy_submatrix(matrix, &order, ordered.view_mut(), T::rounded, control)?;
        Ok(Self {
            batches,
            neighbors: order.iter().map(|&v| neighbors[v].iter().map(|&u| position[u]).collect()).collect(),
            matrix: ordered,
            slopes: vec![Vec::new(); order.len()],
            order,
        })
    }

    /// Writes the matrix to `out`, in the order in which it was given.
    pub fn write(&self, out: &mut Array2<f64>, control: &Control) -> Result<()> {
        copy_submatrix(self.matrix.view(), &inverted(&self.order), out.view_mut(), T::into, control)
    }

    /// The matrix, with its vertices in the order of the sweeps.
    pub fn into_ordered_matrix(self) -> Array2<T> {
        self.matrix
    }

    pub fn sweep(&mut self, relaxation: f64, control: &Control) -> Result<Swept> {
        let Self { order, batches, neighbors, matrix, slopes } = self;
        let (size, matrix) = (order.len(), matrix.as_slice_mut().expect("the matrix is contiguous"));
        let mut all = Swept::default();
        for batch in batches.iter().cloned() {
            let (before, rest) = matrix.split_at_mut(batch.start * size);
            let (rows, after) = rest.split_at_mut(batch.len() * size);
            let others = Others { before, after, gap: batch.clone(), size };
            let count = if size < LARGE { BATCH } else { UPDATED };
            let tasks =
                rows.chunks_mut(count * size).zip(slopes[batch.clone()].chunks_mut(count)).enumerate();
            let parts = each(tasks.collect(), |(index, (rows, slopes))| {
                let first = batch.start + index * count;
                vectorized(
                    #[inline(always)]
                    || others.update(first, rows, &neighbors[first..], slopes, relaxation, control),
                )
            })?;
            for Swept { length, rows_length, most_precision, stuck } in parts {
                all.length += length;
                all.rows_length += rows_length;
                all.most_precision = all.most_precision.max(most_precision);
                all.stuck
                    .extend(stuck.into_iter().map(|set| set.into_iter().map(|v| order[v]).collect_vec()));
            }
            // Between two vertices of the batch, the later one's step comes after the earlier one's.
            for (i, earlier) in batch.clone().enumerate() {
                for (j, later) in batch.clone().enumerate().skip(i + 1) {
                    let (row, terms) =
                        (&rows[i * size..][..size], neighbors[later].iter().zip(&slopes[later]));
                    let implied: f64 = terms.map(|(&u, slope)| slope * row[u].into()).sum();
                    let share = if slopes[later].len() == neighbors[later].len() { relaxation } else { 0.0 };
                    let entry = row[later] + T::rounded(share * (implied - row[later].into()));
                    (rows[i * size + later], rows[j * size + earlier]) = (entry, entry);
                }
            }
            let bands = [(before, 0), (after, batch.end)]
                .into_iter()
                .flat_map(|(side, first)| side.chunks_mut(COPIED * size).zip((first..).step_by(COPIED)));
            let copy = |(band, first): (&mut [T], usize)| {
                for (row, u) in band.chunks_mut(size).zip(first..) {
                    row[batch.clone()]
                        .iter_mut()
                        .zip(rows[u..].iter().step_by(size))
                        .for_each(|(to, &from)| *to = from);
                }
                Ok(())
            };
            if size >= LARGE {
                each(bands.collect(), copy).map(drop)
            } else {
                bands.into_iter().try_for_each(copy)
            }?;
        }
        Ok(all)
    }
}

/// The rows outside a batch.
struct Others<'a, T> {
    before: &'a [T],
    after: &'a [T],
    gap: Range<usize>,
    size: usize,
}

impl<T: Entry> Others<'_, T> {
    #[inline(always)]
    fn row(&self, u: usize) -> &[T] {
        let (side, index) =
            if u < self.gap.start { (self.before, u) } else { (self.after, u - self.gap.end) };
        &side[index * self.size..][..self.size]
    }

    /// Moves the covariances of the vertices from `first` on towards those that their regressions imply.
    #[inline(always)]
    fn update(
        &self,
        first: usize,
        rows: &mut [T],
        neighbors: &[Vec<usize>],
        slopes: &mut [Vec<f64>],
        relaxation: f64,
        control: &Control,
    ) -> Result<Swept> {
        let (mut swept, mut regressions, mut step) =
            (Swept::default(), Regressions::default(), vec![T::zero(); self.size]);
        for (v, row, around, slopes) in
            itertools::izip!(first.., rows.chunks_mut(self.size), neighbors, slopes)
        {
            let vertex = |column: usize| *around.get(column).unwrap_or(&v);
            let covariance =
                |a: usize, b: usize| around.get(b).map_or(&*row, |&u| self.row(u))[vertex(a)].into();
            regressions.factor(around.len() + 1, covariance, control)?;
            if let Some(column) = regressions.determined(0) {
                swept.stuck.push(regressions.dependence(column).into_iter().map(vertex).collect());
                slopes.clear();
                continue;
            }
            regressions.coefficients(around.len(), slopes);
            step.iter_mut().zip(&*row).for_each(|(step, &entry)| *step = -entry);
            for (&u, &slope) in around.iter().zip(&*slopes) {
                add_multiple(&mut step, T::rounded(slope), self.row(u));
            }
            around.iter().chain([&v]).for_each(|&u| step[u] = T::zero());
            add_multiple(row, T::rounded(relaxation), &step);
            let precision = |column: usize| regressions.residual_variance(column).recip();
            swept.length += inline_dot(&step, &step).into() * precision(around.len()).powi(2);
            swept.rows_length += inline_dot(row, row).into() * precision(around.len()).powi(2);
            swept.most_precision = (0..=around.len()).map(precision).fold(swept.most_precision, f64::max);
        }
        Ok(swept)
    }
}

fn inverted(order: &[usize]) -> Vec<usize> {
    let mut positions = vec![0; order.len()];
    order.iter().enumerate().for_each(|(position, &v)| positions[v] = position);
    positions
}
