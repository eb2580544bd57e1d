//! Standardized columns rounded to small integers, with a bound on what the rounding does to a correlation.
//!
//! If rounding moves two unit vectors by the distances d and e, it moves their dot product by at most
//! d + e + d e. Each variable carries its share of that bound, d + d² / 2.

use std::ops::Range;

use itertools::izip;

use super::correlations::Correlations;
use crate::numeric::integers::{Integer, LeftStep, PANEL, ROWS, Step, multiply_panel};
use crate::numeric::{Buffer, each, inline_dot, nearest_integer, sum, vectorized};
use crate::{Control, Result, Vertex};

/// Room in each variable's error for the float32 arithmetic of a screen.
pub(super) const FLOAT_ERROR: f32 = 1e-6;

/// Variables are counted by their place in the order that was given.
pub(super) struct Rounded<T: Integer> {
    /// The pairs of observations in all, and in a block.
    steps: usize,
    block: usize,
    /// Panel after panel, in the layout of `multiply_panel`.
    entries: Buffer<[T; 2]>,
    starts: Vec<[T::Sum; PANEL]>,
    /// What the integer 1 stands for, in each variable of each panel.
    pub(super) units: Vec<[f32; PANEL]>,
    pub(super) errors: Vec<[f32; PANEL]>,
}

impl<T: Integer> Rounded<T> {
    /// `correlations` must hold columns.
    pub(super) fn new(correlations: &Correlations, order: &[Vertex], control: &Control) -> Result<Self> {
        let (steps, panels) = (correlations.stride.div_ceil(2), order.len().div_ceil(PANEL));
        let block = steps.div_ceil(steps.div_ceil(T::BLOCK));
        let blocks = steps.div_ceil(block);
        let mut entries = Buffer::zeroed(panels * steps * PANEL)?;
        let mut starts = vec![[T::start(&[]); PANEL]; panels * blocks];
        let (mut units, mut errors) = (vec![[0.0; PANEL]; panels], vec![[0.0; PANEL]; panels]);
        let tasks = izip!(
            order.chunks(PANEL),
            entries.as_chunks_mut::<PANEL>().0.chunks_mut(steps),
            starts.chunks_mut(blocks),
            &mut units,
            &mut errors
        );
        each(tasks.collect(), |(vertices, panel, starts, units, errors)| {
            let mut integers = vec![T::zeroed(); 2 * steps];
            for (lane, &v) in vertices.iter().enumerate() {
                (units[lane], errors[lane]) = round(correlations.row(v), 2 * block, &mut integers);
                for (step, &pair) in panel.iter_mut().zip(integers.as_chunks::<2>().0) {
                    step[lane] = pair;
                }
                for (start, block) in starts.iter_mut().zip(integers.chunks(2 * block)) {
                    start[lane] = T::start(block);
                }
            }
            control.check()
        })?;
        Ok(Self { steps, block, entries, starts, units, errors })
    }

    fn panel(&self, index: usize) -> &[Step<T>] {
        &self.entries.as_chunks::<PANEL>().0[index * self.steps..][..self.steps]
    }

    /// The variables `rows` as the left side of products, `ROWS` of them at a time.
    pub(super) fn left_side(&self, rows: Range<usize>) -> Vec<LeftStep> {
        let mut side = vec![[0; ROWS]; rows.len().div_ceil(ROWS) * self.steps];
        for (index, row) in rows.enumerate() {
            for (to, from) in side[index / ROWS * self.steps..].iter_mut().zip(self.panel(row / PANEL)) {
                to[index % ROWS] = T::left_pair(from[row % PANEL]);
            }
        }
        side
    }

    /// Sets `totals` to the products of a panel with the `group`th `ROWS` variables of a left `side`.
    pub(super) fn multiply(
        &self,
        side: &[LeftStep],
        group: usize,
        panel: usize,
        totals: &mut [[i32; PANEL]; ROWS],
    ) {
        let (left, blocks) =
            (&side[group * self.steps..][..self.steps], self.starts.len() / self.units.len());
        multiply_panel::<T>(
            left,
            self.panel(panel),
            &self.starts[panel * blocks..][..blocks],
            self.block,
            totals,
        );
    }
}

/// Rounds a column as finely as `T` allows in blocks of `block` entries. Returns its unit and its error.
fn round<T: Integer>(column: &[f64], block: usize, integers: &mut [T]) -> (f32, f32) {
    vectorized(
        #[inline(always)]
        || {
            // Sizes order as their bits do, and the largest integer is found with vector instructions.
            let largest = f64::from_bits(column.iter().map(|entry| entry.abs().to_bits()).fold(0, u64::max));
            let longest = column.chunks(block).map(|part| inline_dot(part, part)).fold(0.0, f64::max).sqrt();
            // Rounding may lengthen a block by half a unit in every entry.
            let room = T::LONGEST - (block as f64).sqrt() / 2.0;
            let scale = if largest > 0.0 { (T::LARGEST / largest).min(room / longest) } else { 1.0 };
            for (integer, entry) in integers.iter_mut().zip(column) {
                *integer = T::wrapped(nearest_integer(entry * scale));
            }
            let squares =
                sum(column, |entry| (entry * scale - f64::from(nearest_integer(entry * scale))).powi(2));
            let distance = squares.sqrt() / scale;
            (scale.recip() as f32, (distance + distance * distance / 2.0) as f32 + FLOAT_ERROR)
        },
    )
}
