//! All pairs' correlations, roughly and a tile at a time, so that they are screened while in cache.
//!
//! Each rough value comes with a bound on its error, and callers decide in float64 whatever the bound leaves open.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use rayon::prelude::*;

use super::correlations::Correlations;
use super::rounded::{FLOAT_ERROR, Rounded};
use crate::numeric::integers::LeftStep;
pub(crate) use crate::numeric::integers::PANEL;
use crate::numeric::{lanes_where, set_lanes, vectorized};
use crate::{Control, Result, Vertex};

/// A tile has up to this many rows, and `PANEL` columns.
pub(crate) const BAND: usize = 3 * PANEL;

/// Bytes multiply nearly twice as fast as 16 bits, but their error sends more pairs on to float64. They pay if
/// that is under a hundredth of the independent pairs: those beyond this many standard errors.
const BYTES_PAY: f64 = 2.6;

/// Variables are counted by their place in `order`.
pub(crate) struct Tiles<'a> {
    correlations: &'a Correlations,
    order: Vec<Vertex>,
    source: Source,
    /// A rough correlation is within the sum of its two variables' errors of the true one.
    errors: Vec<[f32; PANEL]>,
}

enum Source {
    Matrix,
    Bytes(Rounded<i8>),
    Words(Rounded<i16>),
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

/// Two vertices, and bounds on the size of their correlation.
#[derive(Clone, Copy)]
pub(crate) struct Suspect {
    pub a: Vertex,
    pub b: Vertex,
    pub least: f32,
    pub most: f32,
}

impl<'a> Tiles<'a> {
    /// Tiles that are precise enough to find the correlations beyond `floor`; zero asks for the most precise.
    pub(crate) fn new(
        correlations: &'a Correlations,
        order: Vec<Vertex>,
        floor: f64,
        control: &Control,
    ) -> Result<Self> {
        let bytes_pay = |error: f64| (floor - error) * correlations.rows().sqrt() > BYTES_PAY;
        if correlations.is_matrix {
            let errors = vec![[FLOAT_ERROR; PANEL]; order.len().div_ceil(PANEL)];
            return Ok(Self { correlations, order, source: Source::Matrix, errors });
        }
        if bytes_pay(0.0) {
            let bytes = Rounded::<i8>::new(correlations, &order, control)?;
            let total: f64 = bytes.errors.as_flattened().iter().copied().map(f64::from).sum();
            if bytes_pay(2.0 * total / order.len() as f64) {
                return Ok(Self {
                    correlations,
                    order,
                    errors: bytes.errors.clone(),
                    source: Source::Bytes(bytes),
                });
            }
        }
        let words = Rounded::<i16>::new(correlations, &order, control)?;
        Ok(Self { correlations, order, errors: words.errors.clone(), source: Source::Words(words) })
    }

    /// A bound on the error of any entry.
    pub(crate) fn error(&self) -> f32 {
        2.0 * self.errors.as_flattened().iter().copied().fold(0.0, f32::max)
    }

    /// Calls `visit` with each panel from `first_panel` on, and its tile with `rows`. Columns past the last
    /// variable are zero.
    pub(crate) fn along(
        &self,
        rows: Range<usize>,
        first_panel: usize,
        mut visit: impl FnMut(usize, &[[f32; PANEL]]) -> Result<()>,
    ) -> Result<()> {
        let side: Vec<LeftStep> = match &self.source {
            Source::Matrix => Vec::new(),
            Source::Bytes(bytes) => bytes.left_side(rows.clone()),
            Source::Words(words) => words.left_side(rows.clone()),
        };
        let mut tile = vec![[0.0; PANEL]; rows.len()];
        for (panel, columns) in self.order.chunks(PANEL).enumerate().skip(first_panel) {
            match &self.source {
                Source::Matrix => self.copy(&self.order[rows.clone()], columns, &mut tile),
                Source::Bytes(bytes) => bytes.fill(rows.clone(), &side, panel, &mut tile),
                Source::Words(words) => words.fill(rows.clone(), &side, panel, &mut tile),
            }
            visit(panel, &tile)?;
        }
        Ok(())
    }

    fn copy(&self, rows: &[Vertex], columns: &[Vertex], tile: &mut [[f32; PANEL]]) {
        for (out, &a) in tile.iter_mut().zip(rows) {
            let stored = self.correlations.row(a);
            out.iter_mut().zip(columns).for_each(|(entry, &b)| *entry = stored[b] as f32);
            out[columns.len()..].fill(0.0);
        }
    }

    /// Visits each pair whose correlation may reach the cutoff of either vertex, and whose earlier vertex `a`
    /// is among the first `leading`. Each band of `a`s is a task with its own state, in which each `a` meets
    /// its `b`s in order. Returns the bands' states in order.
    pub(crate) fn scan<T: Send>(
        &self,
        leading: usize,
        cutoffs: &[Cutoff],
        start: impl Fn() -> T + Sync,
        visit: impl Fn(&mut T, Suspect) + Sync,
        stage: &str,
        control: &Control,
    ) -> Result<Vec<T>> {
        let (order, errors) = (&self.order, self.errors.as_flattened());
        let cutoff = |place: usize| order.get(place).map_or(f32::INFINITY, |&v| cutoffs[v].get());
        let band = |first: usize| {
            let (rows, mut state, mut hits) = (first..leading.min(first + BAND), start(), Vec::new());
            let mut limits = Limits { rows: Vec::new(), columns: [0.0; PANEL] };
            self.along(rows.clone(), first / PANEL, |panel, tile| {
                limits.rows.clear();
                limits.rows.extend(rows.clone().map(cutoff));
                limits.columns = std::array::from_fn(|lane| cutoff(panel * PANEL + lane));
                limits.list_hits(tile, &errors[rows.clone()], &self.errors[panel], &mut hits);
                for (row, lane) in hits.drain(..) {
                    let (a, b, size) = (first + row, panel * PANEL + lane, tile[row][lane].abs());
                    if a < b && b < order.len() {
                        let error = errors[a] + errors[b];
                        visit(
                            &mut state,
                            Suspect { a: order[a], b: order[b], least: size - error, most: size + error },
                        );
                    }
                }
                control.advance(1)
            })?;
            Ok((first, state))
        };
        let firsts = (0..leading).step_by(BAND);
        control.begin(stage, firsts.clone().map(|first| self.errors.len() - first / PANEL).sum());
        // Bands shrink toward the end, so handing them out in order keeps all threads busy.
        let mut bands: Vec<_> = if leading > BAND && rayon::current_thread_index().is_some() {
            firsts.par_bridge().map(band).collect::<Result<_>>()?
        } else {
            firsts.map(band).collect::<Result<_>>()?
        };
        bands.sort_unstable_by_key(|(first, _)| *first);
        Ok(bands.into_iter().map(|(_, state)| state).collect())
    }
}

/// The cutoffs of a tile's rows and columns.
struct Limits {
    rows: Vec<f32>,
    columns: [f32; PANEL],
}

impl Limits {
    /// Lists the row and column of each entry that, given its error, may reach either cutoff.
    fn list_hits(
        &self,
        tile: &[[f32; PANEL]],
        row_errors: &[f32],
        column_errors: &[f32; PANEL],
        hits: &mut Vec<(usize, usize)>,
    ) {
        vectorized(
            #[inline(always)]
            || {
                for (row, ((entries, &cutoff), &error)) in
                    tile.iter().zip(&self.rows).zip(row_errors).enumerate()
                {
                    let reaches = |lane: usize| {
                        let lower = if cutoff < self.columns[lane] { cutoff } else { self.columns[lane] };
                        entries[lane].abs() + column_errors[lane] >= lower - error
                    };
                    if (0..PANEL).fold(false, |any, lane| any | reaches(lane)) {
                        hits.extend(set_lanes(lanes_where(reaches)).map(|lane| (row, lane)));
                    }
                }
            },
        );
    }
}
