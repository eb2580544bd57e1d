//! All pairs' correlations, roughly and a tile at a time, so that they are screened while in cache.
//!
//! Each rough value comes with a bound on its error, and callers decide in float64 whatever the bound leaves
//! open.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use rayon::prelude::*;

use super::correlations::Correlations;
use super::rounded::{FLOAT_ERROR, Rounded};
pub(crate) use crate::numeric::integers::PANEL;
use crate::numeric::integers::{LeftStep, ROWS};
use crate::numeric::{lanes_where, nearest_integer, set_lanes, vectorized};
use crate::{Control, Result, Vertex};

/// The rows of one task, which stay in the second cache while the panels pass.
pub(crate) const BAND: usize = 3 * PANEL;

/// Bytes multiply nearly twice as fast as 16 bits, but their error sends more pairs on to float64. They pay
/// if that is under a hundredth of the independent pairs: those beyond this many standard errors.
const BYTES_PAY: f64 = 2.6;
/// A stored matrix is screened as integers too, in this unit.
const MATRIX_UNIT: f32 = 1.0 / (1 << 30) as f32;

/// Variables are counted by their place in `order`.
pub(crate) struct Tiles<'a> {
    correlations: &'a Correlations,
    order: Vec<Vertex>,
    source: Source,
    units: Vec<[f32; PANEL]>,
    /// A rough correlation is within the sum of its two variables' errors of the true one.
    errors: Vec<[f32; PANEL]>,
}

enum Source {
    Matrix,
    Bytes(Rounded<i8>),
    Words(Rounded<i16>),
}

impl Source {
    fn new(correlations: &Correlations, order: &[Vertex], floor: f64, control: &Control) -> Result<Self> {
        if correlations.is_matrix {
            return Ok(Self::Matrix);
        }
        let bytes_pay = |error: f64| (floor - error) * correlations.rows().sqrt() > BYTES_PAY;
        if bytes_pay(0.0) {
            let bytes = Rounded::new(correlations, order, control)?;
            let total: f64 = bytes.errors.as_flattened().iter().copied().map(f64::from).sum();
            if bytes_pay(2.0 * total / order.len() as f64) {
                return Ok(Self::Bytes(bytes));
            }
        }
        Rounded::new(correlations, order, control).map(Self::Words)
    }
}

/// The rough correlations of a few variables with a panel.
pub(crate) struct Tile<'a> {
    pub rows: Range<usize>,
    pub panel: usize,
    totals: &'a [[i32; PANEL]; ROWS],
    units: &'a [[f32; PANEL]],
}

impl Tile<'_> {
    /// The correlations of one of the `rows`. Those past the last variable are zero.
    #[inline(always)]
    pub(crate) fn row(&self, row: usize) -> [f32; PANEL] {
        let (totals, units) = (&self.totals[row - self.rows.start], &self.units[self.panel]);
        let (unit, mut values) = (self.units.as_flattened()[row], [0.0; PANEL]);
        for lane in 0..PANEL {
            values[lane] = totals[lane] as f32 * units[lane] * unit;
        }
        values
    }

    /// The largest size in that row.
    #[inline(always)]
    fn largest(&self, row: usize) -> f32 {
        let (totals, units) = (&self.totals[row - self.rows.start], &self.units[self.panel]);
        // Sizes order as their bits do, and the largest integer is found with vector instructions.
        let mut largest = 0;
        for lane in 0..PANEL {
            largest = largest.max((totals[lane] as f32 * units[lane]).abs().to_bits());
        }
        f32::from_bits(largest) * self.units.as_flattened()[row]
    }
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
        let source = Source::new(correlations, &order, floor, control)?;
        let all = |value: f32| vec![[value; PANEL]; order.len().div_ceil(PANEL)];
        let (units, errors) = match &source {
            Source::Matrix => (all(MATRIX_UNIT.sqrt()), all(FLOAT_ERROR)),
            Source::Bytes(bytes) => (bytes.units.clone(), bytes.errors.clone()),
            Source::Words(words) => (words.units.clone(), words.errors.clone()),
        };
        Ok(Self { correlations, order, source, units, errors })
    }

    /// A bound on the error of any entry.
    pub(crate) fn error(&self) -> f32 {
        2.0 * self.errors.as_flattened().iter().copied().fold(0.0, f32::max)
    }

    /// Visits the tiles of `rows` with each panel from `first_panel` on, a panel at a time.
    pub(crate) fn along(
        &self,
        rows: Range<usize>,
        first_panel: usize,
        control: &Control,
        mut visit: impl FnMut(&Tile),
    ) -> Result<()> {
        let side: Vec<LeftStep> = match &self.source {
            Source::Matrix => Vec::new(),
            Source::Bytes(bytes) => bytes.left_side(rows.clone()),
            Source::Words(words) => words.left_side(rows.clone()),
        };
        let mut totals = [[0; PANEL]; ROWS];
        for (panel, columns) in self.order.chunks(PANEL).enumerate().skip(first_panel) {
            for (group, first) in rows.clone().step_by(ROWS).enumerate() {
                let rows = first..rows.end.min(first + ROWS);
                match &self.source {
                    Source::Matrix => self.copy(&self.order[rows.clone()], columns, &mut totals),
                    Source::Bytes(bytes) => bytes.multiply(&side, group, panel, &mut totals),
                    Source::Words(words) => words.multiply(&side, group, panel, &mut totals),
                }
                visit(&Tile { rows, panel, totals: &totals, units: &self.units });
            }
            control.advance(1)?;
        }
        Ok(())
    }

    fn copy(&self, rows: &[Vertex], columns: &[Vertex], totals: &mut [[i32; PANEL]]) {
        for (out, &a) in totals.iter_mut().zip(rows) {
            let stored = self.correlations.row(a);
            for (entry, &b) in out.iter_mut().zip(columns) {
                *entry = nearest_integer(stored[b] / f64::from(MATRIX_UNIT));
            }
            out[columns.len()..].fill(0);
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
            let (mut state, mut columns, mut hits) = (start(), None, Vec::new());
            self.along(first..leading.min(first + BAND), first / PANEL, control, |tile| {
                if tile.rows.start == first {
                    columns = None;
                }
                let columns = columns.get_or_insert_with(|| {
                    let cutoffs = std::array::from_fn(|lane| cutoff(tile.panel * PANEL + lane));
                    PanelCutoffs::new(cutoffs, &self.errors[tile.panel])
                });
                self.list_hits(tile, cutoff, columns, &mut hits);
                for (a, b, size) in hits.drain(..).filter(|&(a, b, _)| a < b && b < order.len()) {
                    let error = errors[a] + errors[b];
                    visit(
                        &mut state,
                        Suspect { a: order[a], b: order[b], least: size - error, most: size + error },
                    );
                }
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

    /// Lists the row, column and size of each entry that, given its error, may reach either cutoff.
    fn list_hits(
        &self,
        tile: &Tile,
        row_cutoff: impl Fn(usize) -> f32,
        columns: &PanelCutoffs,
        hits: &mut Vec<(usize, usize, f32)>,
    ) {
        let column_errors = &self.errors[tile.panel];
        vectorized(
            #[inline(always)]
            || {
                for row in tile.rows.clone() {
                    let (cutoff, error) = (row_cutoff(row), self.errors.as_flattened()[row]);
                    if tile.largest(row) + error + columns.largest_error < cutoff.min(columns.least) {
                        continue;
                    }
                    let values = tile.row(row);
                    let reaches = |lane: usize| {
                        let most = values[lane].abs() + column_errors[lane] + error;
                        (most >= cutoff) | (most >= columns.cutoffs[lane])
                    };
                    for lane in set_lanes(lanes_where(reaches)) {
                        hits.push((row, tile.panel * PANEL + lane, values[lane].abs()));
                    }
                }
            },
        );
    }
}

/// The cutoffs of a panel's variables, and what bounds them all.
struct PanelCutoffs {
    cutoffs: [f32; PANEL],
    least: f32,
    largest_error: f32,
}

impl PanelCutoffs {
    fn new(cutoffs: [f32; PANEL], errors: &[f32; PANEL]) -> Self {
        let least = cutoffs.into_iter().fold(f32::INFINITY, f32::min);
        Self { cutoffs, least, largest_error: errors.iter().copied().fold(0.0, f32::max) }
    }
}
