//! All pairs' correlations in float32, a tile at a time, so that they are screened while in cache.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use ndarray::{ArrayView2, ArrayViewMut2, s};
use rayon::prelude::*;

use super::correlations::Correlations;
use crate::numeric::{Buffer, lanes_where, multiply, set_lanes, vectorized};
use crate::{Control, Result, Vertex};

/// A tile's side. Two panels of columns and their product fit in a second-level cache.
pub(crate) const TILE: usize = 256;

pub(crate) struct Tiles<'a> {
    correlations: &'a Correlations,
    /// The standardized columns in float32; empty when the matrix is stored.
    columns: Buffer<f32>,
}

/// The size of correlation from which a vertex's pairs are wanted. It may rise during a scan.
pub(crate) struct Cutoff(AtomicU32);

impl Cutoff {
    pub(crate) fn new(size: f64) -> Self {
        Self(AtomicU32::new((size as f32).to_bits()))
    }

    pub(crate) fn raise(&self, size: f64) {
        self.0.store((size as f32).to_bits(), Relaxed);
    }

    #[inline(always)]
    pub(crate) fn get(&self) -> f32 {
        f32::from_bits(self.0.load(Relaxed))
    }
}

impl<'a> Tiles<'a> {
    pub(crate) fn new(correlations: &'a Correlations) -> Result<Self> {
        let mut columns = Buffer::zeroed(if correlations.is_matrix { 0 } else { correlations.values.len() })?;
        columns
            .par_chunks_mut(1 << 19)
            .zip(correlations.values.par_chunks(1 << 19))
            .for_each(|(to, from)| narrow(to, from));
        Ok(Self { correlations, columns })
    }

    /// A bound on any entry's error: half an ulp for each term of a sum of products of unit vectors, and a
    /// few for the conversions.
    pub(crate) fn error(&self) -> f32 {
        let terms = if self.correlations.is_matrix { 0 } else { self.correlations.stride };
        (terms as f32 / 2.0 + 4.0) * f32::EPSILON
    }

    /// Writes the correlations of `rows` with `columns` to `tile`, whose rows are `TILE` long.
    pub(crate) fn fill(&self, rows: Range<Vertex>, columns: Range<Vertex>, tile: &mut [f32]) {
        let source = self.correlations;
        if source.is_matrix {
            for (out, a) in tile.chunks_mut(TILE).zip(rows) {
                narrow(out, &source.row(a)[columns.clone()]);
            }
        } else {
            let all =
                ArrayView2::from_shape((source.vertex_count(), source.stride), &self.columns).expect("sized");
            let mut tile = ArrayViewMut2::from_shape((rows.len(), TILE), tile).expect("a whole tile");
            let out = tile.slice_mut(s![.., ..columns.len()]);
            multiply(out, all.slice(s![rows, ..]), all.slice(s![columns, ..]).t(), false);
        }
    }

    /// Visits each pair `a < b` whose correlation may reach the cutoff of `a` or of `b`, with its float32
    /// value. Each band of `TILE` values of `a` is a task with its own state, in which each `a` meets
    /// its `b`s in increasing order. Returns the bands' states in order.
    pub(crate) fn scan<T: Send>(
        &self,
        cutoffs: &[Cutoff],
        start: impl Fn() -> T + Sync,
        visit: impl Fn(&mut T, Vertex, Vertex, f32) + Sync,
        control: &Control,
    ) -> Result<Vec<T>> {
        let p = self.correlations.vertex_count();
        let band = |(tile, hits): &mut (Vec<f32>, Vec<usize>), first: Vertex| {
            let (rows, mut state) = (first..p.min(first + TILE), start());
            for left in (first..p).step_by(TILE) {
                let columns = left..p.min(left + TILE);
                self.fill(rows.clone(), columns.clone(), tile);
                let floors = |range: &Range<Vertex>| {
                    let floor = |v: Vertex| {
                        if v < range.end { cutoffs[v].get() - self.error() } else { f32::INFINITY }
                    };
                    std::array::from_fn(|i| floor(range.start + i))
                };
                hits.clear();
                list_hits(&tile[..rows.len() * TILE], &floors(&rows), &floors(&columns), hits);
                for &hit in hits.iter() {
                    let (a, b) = (first + hit / TILE, left + hit % TILE);
                    if a < b && b < p {
                        visit(&mut state, a, b, tile[hit]);
                    }
                }
                control.advance(1)?;
            }
            Ok((first, state))
        };
        if p <= TILE {
            return Ok(vec![band(&mut (vec![0.0; p * TILE], Vec::new()), 0)?.1]);
        }
        // Bands shrink toward the end, so handing them out in order keeps all threads busy.
        let scratch = || (vec![0.0; TILE * TILE], Vec::new());
        let mut bands: Vec<_> =
            (0..p).step_by(TILE).par_bridge().map_init(scratch, band).collect::<Result<_>>()?;
        bands.sort_unstable_by_key(|(first, _)| *first);
        Ok(bands.into_iter().map(|(_, state)| state).collect())
    }

    /// The steps that a scan counts.
    pub(crate) fn count(&self) -> usize {
        let bands = self.correlations.vertex_count().div_ceil(TILE);
        bands * (bands + 1) / 2
    }
}

fn narrow(to: &mut [f32], from: &[f64]) {
    vectorized(
        #[inline(always)]
        || to.iter_mut().zip(from).for_each(|(to, &from)| *to = from as f32),
    );
}

/// Lists the entries of a tile that reach the floor of their row or of their column.
fn list_hits(tile: &[f32], rows: &[f32; TILE], columns: &[f32; TILE], hits: &mut Vec<usize>) {
    vectorized(
        #[inline(always)]
        || {
            for (index, chunk) in tile.as_chunks::<64>().0.iter().enumerate() {
                let (row, columns) =
                    (rows[index * 64 / TILE], &columns.as_chunks::<64>().0[index % (TILE / 64)]);
                let reached = lanes_where(|i| (chunk[i].abs() >= row) | (chunk[i].abs() >= columns[i]));
                hits.extend(set_lanes(reached).map(|lane| index * 64 + lane));
            }
        },
    );
}
