//! Stepwise regression of one variable on a list of candidates, by the sweep operator (Goodnight 1979).
//!
//! Only the rows of the chosen candidates are kept. With k chosen among c, a step takes about 2 k c
//! operations, and the effect of every possible next step can be read off at once.

use super::problem::Problem;
use crate::Vertex;
use crate::numeric::{add_multiple, vectorized};

/// No step may leave a variable less than this share of its variance, which keeps clear of rounding error.
pub const LEAST_VARIANCE: f64 = 1e-8;

/// Candidates are named by their position in the list, which every call must be given unchanged.
#[derive(Debug, Default)]
pub struct Stepwise {
    pub chosen: Vec<usize>,
    /// The target's residual variance.
    pub variance: f64,
    /// Steps since `reset`; each adds a little rounding error.
    pub steps: usize,
    /// Three rows, then one for each chosen candidate: see `OPEN`, `CROSS` and `DIAGONAL`.
    rows: Vec<f64>,
    width: usize,
    /// A step in must explain this share of `variance`, and a step out may add up to `leave` times it.
    enter: f64,
    leave: f64,
}

/// 1 for a candidate that may enter, otherwise 0.
const OPEN: usize = 0;
/// A candidate's residual covariance with the target; once chosen, its coefficient.
const CROSS: usize = 1;
/// A candidate's residual variance; once chosen, minus its entry in the inverse covariance of the chosen.
const DIAGONAL: usize = 2;
const FIXED: usize = 3;

impl Stepwise {
    /// Starts with nothing chosen. `open` says which positions may enter, and `price` is the cost of each.
    pub fn reset(
        &mut self,
        problem: &Problem,
        target: Vertex,
        list: &[Vertex],
        price: f64,
        open: impl Fn(usize) -> bool,
    ) {
        let correlations = problem.row(target);
        (self.width, self.variance, self.steps) = (list.len(), 1.0, 0);
        self.leave = price.exp_m1();
        // Entering is a little harder than staying, so that rounding cannot make the steps go round.
        self.enter = (1.0 + 1e-6) * self.leave / (1.0 + self.leave);
        self.chosen.clear();
        self.rows.clear();
        self.rows.extend((0..list.len()).map(|position| f64::from(open(position))));
        self.rows.extend(list.iter().map(|&u| correlations[u]));
        self.rows.resize(FIXED * list.len(), 1.0);
    }

    pub fn copy_from(&mut self, other: &Self) {
        self.chosen.clone_from(&other.chosen);
        self.rows.clone_from(&other.rows);
        (self.variance, self.steps, self.width) = (other.variance, other.steps, other.width);
        (self.enter, self.leave) = (other.enter, other.leave);
    }

    #[inline(always)]
    fn entry(&self, row: usize, position: usize) -> f64 {
        self.rows[row * self.width + position]
    }

    pub fn cost(&self, price: f64) -> f64 {
        self.variance.ln() + price * self.chosen.len() as f64
    }

    #[inline(always)]
    pub fn is_chosen(&self, position: usize) -> bool {
        self.chosen.contains(&position)
    }

    pub fn coefficient(&self, position: usize) -> f64 {
        self.entry(CROSS, position)
    }

    /// The share of the residual variance that a candidate would explain by entering, or add by leaving.
    #[inline(always)]
    pub fn share(&self, position: usize) -> f64 {
        self.entry(CROSS, position).powi(2)
            / (self.entry(DIAGONAL, position).abs().max(LEAST_VARIANCE) * self.variance)
    }

    /// Whether `set_open` with these arguments would call for a step.
    #[inline(always)]
    pub fn is_moved_by(&self, position: usize, open: bool) -> bool {
        if open { self.share(position) > self.enter } else { self.is_chosen(position) }
    }

    #[inline(always)]
    pub fn set_open(&mut self, position: usize, open: bool) {
        self.rows[OPEN * self.width + position] = f64::from(open);
    }

    /// Takes a candidate in, unless that would make the regression singular.
    pub fn force(&mut self, problem: &Problem, list: &[Vertex], position: usize) {
        let left = self.variance * (1.0 - self.share(position));
        if self.entry(DIAGONAL, position).min(left) > LEAST_VARIANCE {
            vectorized(
                #[inline(always)]
                || self.add(problem, list, position),
            );
        }
    }

    /// Drops the candidates that are no longer open, then steps in and out until no step pays.
    pub fn settle(&mut self, problem: &Problem, list: &[Vertex]) {
        vectorized(
            #[inline(always)]
            || {
                // Each step lowers the cost. The bound matters only if rounding error says otherwise.
                for _ in 0..4 * self.width {
                    if let Some(index) = self.weakest() {
                        self.remove(index);
                    } else if let Some(position) = self.strongest(problem) {
                        self.add(problem, list, position);
                    } else {
                        break;
                    }
                }
            },
        );
    }

    /// The index in `chosen` of a candidate that should leave.
    #[inline(always)]
    fn weakest(&self) -> Option<usize> {
        let (mut least, mut weakest) = (self.leave, None);
        for (index, &position) in self.chosen.iter().enumerate() {
            let share = self.share(position) * self.entry(OPEN, position);
            if share < least {
                (least, weakest) = (share, Some(index));
            }
        }
        weakest
    }

    /// The position of the candidate that should enter.
    #[inline(always)]
    pub fn strongest(&self, problem: &Problem) -> Option<usize> {
        if self.chosen.len() >= problem.most_parents() || problem.control.check().is_err() {
            return None;
        }
        let row = |row: usize| &self.rows[row * self.width..][..self.width];
        let most = self.variance - LEAST_VARIANCE;
        // The bits of a positive float sort as it does, so the position can ride in the lowest of them.
        const POSITION: u64 = (1 << 24) - 1;
        let mut best = 0;
        for (position, ((open, cross), &diagonal)) in
            row(OPEN).iter().zip(row(CROSS)).zip(row(DIAGONAL)).enumerate()
        {
            let gain = open * cross * cross / diagonal;
            let usable = (diagonal > LEAST_VARIANCE) & (gain < most);
            best = best.max(if usable { gain.to_bits() & !POSITION | position as u64 } else { 0 });
        }
        (f64::from_bits(best & !POSITION) > self.enter * self.variance).then_some((best & POSITION) as usize)
    }

    #[inline(always)]
    fn add(&mut self, problem: &Problem, list: &[Vertex], position: usize) {
        let (width, correlations) = (self.width, problem.row(list[position]));
        self.rows.extend(list.iter().map(|&u| correlations[u]));
        let (others, pivot) = self.rows.split_at_mut((FIXED + self.chosen.len()) * width);
        for (row, &chosen) in others[FIXED * width..].chunks_exact(width).zip(&self.chosen) {
            add_multiple(pivot, -correlations[list[chosen]], row);
        }
        for (row, &chosen) in others[FIXED * width..].chunks_exact(width).zip(&self.chosen) {
            pivot[chosen] = row[position];
        }
        self.sweep(position, 1.0);
        self.chosen.push(position);
    }

    #[inline(always)]
    fn remove(&mut self, index: usize) {
        let position = self.chosen.swap_remove(index);
        let (others, last) = self.rows.split_at_mut((FIXED + self.chosen.len()) * self.width);
        if index < self.chosen.len() {
            others[(FIXED + index) * self.width..][..self.width].swap_with_slice(last);
        }
        self.sweep(position, -1.0);
        self.rows.truncate((FIXED + self.chosen.len()) * self.width);
    }

    /// Sweeps on the last row, which is that of `position`: in if `sign` is 1, and out if it is −1.
    #[inline(always)]
    fn sweep(&mut self, position: usize, sign: f64) {
        let width = self.width;
        let (others, pivot) = self.rows.split_at_mut((FIXED + self.chosen.len()) * width);
        let reciprocal = 1.0 / others[DIAGONAL * width + position];
        self.variance -= others[CROSS * width + position].powi(2) * reciprocal;
        for (index, row) in others.chunks_exact_mut(width).enumerate().skip(CROSS) {
            if index == DIAGONAL {
                row.iter_mut().zip(&*pivot).for_each(|(entry, value)| *entry -= value * value * reciprocal);
                row[position] = -reciprocal;
            } else {
                let factor = row[position] * reciprocal;
                add_multiple(row, -factor, pivot);
                row[position] = sign * factor;
            }
        }
        pivot.iter_mut().for_each(|entry| *entry *= reciprocal);
        pivot[position] = -reciprocal;
        self.steps += 1;
    }
}
