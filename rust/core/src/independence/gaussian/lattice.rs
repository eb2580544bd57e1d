//! Orders 2 and up: a depth-first walk over subsets that shares the work of every common prefix.
//!
//! Each depth holds the covariances that remain given the prefix. Adding a variable is one rank-one
//! update, and a subset's last variable is tested against all targets at once, a vector at a time.

use std::ops::Range;

use pulp::{Simd, WithSimd};
use rayon::prelude::*;

use super::{Gaussian, strongest_first};
use crate::independence::DETERMINED;
use crate::independence::numeric::arch;
use crate::independence::partial::Residual;
use crate::independence::test::{Sweep, Swept};
use crate::{Control, Result, Vertex};

/// Rows are padded to whole cache lines, which hold a whole number of vectors of any width.
const LINE: usize = 8;
/// With more subsets than this, the branches of one sweep are shared among threads.
const SHARED_SUBSETS: f64 = 1e5;

/// A layer has a row for each candidate, one for `x`, and last the targets' variances. Its columns are
/// the targets, padded to `split`, then the candidates and `x`; of those only the upper triangle is kept.
struct Lattice<'a> {
    sweep: &'a Sweep<'a>,
    control: &'a Control,
    critical: f64,
    candidates: Vec<u32>,
    split: usize,
    stride: usize,
    root: Vec<f64>,
}

/// What the walk has found for each target.
#[derive(Clone)]
struct Findings {
    /// A test matters if its squared partial correlation is below this; zero once separated.
    bounds: Vec<f64>,
    weakest: Vec<Option<f64>>,
    separators: Vec<Option<Vec<u32>>>,
    /// How many targets are open, and how many of those stand among the candidates from each position on.
    open: u64,
    open_from: Vec<u64>,
    tests: u64,
}

pub(super) fn sweep(test: &Gaussian, sweep: &Sweep, control: &Control) -> Result<Swept> {
    let lattice = Lattice::new(test, sweep, control)?;
    let (count, order) = (lattice.candidates.len(), sweep.order);
    let subsets: f64 = (0..order).map(|i| (count - i) as f64 / (i + 1) as f64).product();
    let branches = count + 1 - order;
    let alone = if subsets > SHARED_SUBSETS { 1 } else { branches };
    let mut findings = lattice.explore(0..alone, Findings::new(&lattice))?;
    if alone < branches && findings.open > 0 {
        let branch = |first| lattice.explore(first..first + 1, Findings { tests: 0, ..findings.clone() });
        let later: Vec<Findings> = (alone..branches).into_par_iter().map(branch).collect::<Result<_>>()?;
        later.into_iter().for_each(|other| findings.absorb(other));
    }
    let mut swept = Swept { tests: findings.tests, ..Swept::default() };
    for ((&y, separator), weakest) in sweep.targets.iter().zip(findings.separators).zip(findings.weakest) {
        match separator {
            Some(set) => {
                swept.separated.push(y);
                swept.sets.extend(set);
            }
            None => swept.kept.push((y, test.outcome(weakest, order))),
        }
    }
    Ok(swept)
}

impl<'a> Lattice<'a> {
    fn new(test: &Gaussian, sweep: &'a Sweep, control: &'a Control) -> Result<Self> {
        let candidates: Vec<u32> =
            strongest_first(test.correlations, sweep).into_iter().map(|(w, _)| w).collect();
        let count = candidates.len();
        let split = sweep.targets.len().next_multiple_of(LINE);
        let stride = split + (count + 1).next_multiple_of(LINE);
        if count > 1000 {
            let bytes = 8 * (count + 2) * stride * (sweep.order + 2) * rayon::current_num_threads();
            control.afford(
                bytes as f64,
                &format!("order {} with {count} neighbors", sweep.order),
                "lower max_order",
            )?;
        }
        let mut vertices: Vec<Vertex> = candidates.iter().map(|&w| w as Vertex).chain([sweep.x]).collect();
        let mut place = |y: &u32| {
            vertices.iter().position(|&v| v == *y as Vertex).unwrap_or_else(|| {
                vertices.push(*y as Vertex);
                vertices.len() - 1
            })
        };
        let places: Vec<usize> = sweep.targets.iter().map(&mut place).collect();
        let block = test.correlations.block(&vertices);
        let mut root = vec![0.0; (count + 2) * stride];
        for (i, row) in root.chunks_mut(stride).enumerate() {
            for (entry, &place) in row.iter_mut().zip(&places) {
                *entry = if i > count { block[(place, place)] } else { block[(place, i)] };
            }
            (i..=count).for_each(|j| row[split + j] = block[(j, i)]);
        }
        Ok(Self { sweep, control, critical: test.critical(sweep.order), candidates, split, stride, root })
    }

    /// Walks the subsets whose first candidate is in `firsts`.
    fn explore(&self, firsts: Range<usize>, mut findings: Findings) -> Result<Findings> {
        arch().dispatch(Walk { lattice: self, firsts, findings: &mut findings })?;
        Ok(findings)
    }
}

impl Findings {
    fn new(lattice: &Lattice) -> Self {
        let targets = lattice.sweep.targets;
        let mut open_from = vec![0; lattice.candidates.len() + 1];
        for (i, w) in lattice.candidates.iter().enumerate().rev() {
            open_from[i] = open_from[i + 1] + u64::from(targets.binary_search(w).is_ok());
        }
        Self {
            bounds: (0..lattice.split).map(|lane| if lane < targets.len() { 2.0 } else { 0.0 }).collect(),
            weakest: vec![None; targets.len()],
            separators: vec![None; targets.len()],
            open: targets.len() as u64,
            open_from,
            tests: 0,
        }
    }

    /// Adds the findings of a later branch.
    fn absorb(&mut self, later: Self) {
        self.tests += later.tests;
        for (lane, separator) in later.separators.into_iter().enumerate() {
            self.separators[lane] = self.separators[lane].take().or(separator);
            if later.bounds[lane] < self.bounds[lane] {
                (self.bounds[lane], self.weakest[lane]) = (later.bounds[lane], later.weakest[lane]);
            }
        }
    }

    /// Takes a closer look at `lanes` for the subset `chosen`, whose prefix left `layer`.
    #[cold]
    #[inline(never)]
    fn examine(&mut self, lattice: &Lattice, layer: &[f64], chosen: &[usize], lanes: Range<usize>) {
        let (count, split, last) = (lattice.candidates.len(), lattice.split, chosen[chosen.len() - 1]);
        let [row, x_row, variances] = [last, count, count + 1].map(|i| &layer[i * lattice.stride..]);
        let (inverse, xw) = (reciprocal(row[split + last]), row[split + count]);
        let xx = x_row[split + count] - xw * xw * inverse;
        for lane in lanes {
            let (xy, yy) =
                (x_row[lane] - xw * inverse * row[lane], variances[lane] - inverse * row[lane] * row[lane]);
            if xy * xy >= self.bounds[lane] * xx * yy {
                continue;
            }
            let Some(correlation) = (Residual { xx, xy, yy }).correlation() else { continue };
            let y = lattice.sweep.targets[lane];
            let set: smallvec::SmallVec<[u32; 16]> = chosen.iter().map(|&i| lattice.candidates[i]).collect();
            if set.contains(&y) || !lattice.sweep.admits(y, &set) {
                continue;
            }
            (self.bounds[lane], self.weakest[lane]) = (correlation * correlation, Some(correlation));
            if correlation.abs() <= lattice.critical {
                (self.bounds[lane], self.separators[lane]) = (0.0, Some(set.to_vec()));
                self.open -= 1;
                let through =
                    lattice.candidates.iter().position(|&w| w == y).map_or(0, |position| position + 1);
                self.open_from[..through].iter_mut().for_each(|open| *open -= 1);
            }
        }
    }
}

/// A variable that the prefix determines adds nothing.
#[inline(always)]
fn reciprocal(variance: f64) -> f64 {
    if variance > DETERMINED { variance.recip() } else { 0.0 }
}

struct Walk<'a> {
    lattice: &'a Lattice<'a>,
    firsts: Range<usize>,
    findings: &'a mut Findings,
}

impl WithSimd for Walk<'_> {
    type Output = Result<()>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Result<()> {
        let Self { lattice, firsts, findings } = self;
        let (count, order, size) = (lattice.candidates.len(), lattice.sweep.order, lattice.root.len());
        let mut storage = vec![0.0; order * size + LINE];
        let aligned = storage.as_ptr().align_offset(LINE * size_of::<f64>()).min(LINE);
        let layers = &mut storage[aligned..];
        layers[..size].copy_from_slice(&lattice.root);
        // `chosen[..=depth]` is the prefix, and `inside[d]` counts the open targets among its first d.
        let (mut chosen, mut inside) = (vec![firsts.start; order], vec![0; order]);
        let mut depth = 0;
        while findings.open > 0 {
            let next = chosen[depth];
            if next >= if depth == 0 { firsts.end } else { count + 1 + depth - order } {
                if depth == 0 {
                    break;
                }
                depth -= 1;
                chosen[depth] += 1;
                continue;
            }
            lattice.control.check()?;
            let (from, to) = layers[depth * size..][..2 * size].split_at_mut(size);
            condition(simd, lattice, from, to, next);
            inside[depth + 1] = inside[depth] + findings.open_from[next] - findings.open_from[next + 1];
            if depth + 2 < order {
                depth += 1;
                chosen[depth] = next + 1;
            } else {
                let outside = findings.open.saturating_sub(inside[depth + 1]);
                findings.tests +=
                    (outside * (count - next - 1) as u64).saturating_sub(findings.open_from[next + 1]);
                test_last(simd, lattice, to, &mut chosen, findings);
                chosen[depth] += 1;
            }
        }
        Ok(())
    }
}

/// Writes to `to` what remains of `from` given the candidate `pivot`, for the rows after it.
#[inline(always)]
fn condition<S: Simd>(simd: S, lattice: &Lattice, from: &[f64], to: &mut [f64], pivot: usize) {
    let (count, lanes) = (lattice.candidates.len(), S::F64_LANES);
    let (stride, split) = (lattice.stride / lanes, lattice.split / lanes);
    let with_pivot = &from[pivot * lattice.stride + lattice.split..][..=count];
    let inverse = reciprocal(with_pivot[pivot]);
    let (from, to) = (S::as_simd_f64s(from).0, S::as_mut_simd_f64s(to).0);
    let pivot_row = &from[pivot * stride..][..stride];
    for (i, &covariance) in with_pivot.iter().enumerate().skip(pivot + 1) {
        let factor = simd.splat_f64s(-covariance * inverse);
        let (from, to) = (&from[i * stride..][..stride], &mut to[i * stride..][..stride]);
        for k in 0..split.min(stride) {
            to[k] = simd.mul_add_e_f64s(factor, pivot_row[k], from[k]);
        }
        for k in split + i / lanes..stride {
            to[k] = simd.mul_add_e_f64s(factor, pivot_row[k], from[k]);
        }
    }
    let (last, factor) = ((count + 1) * stride, simd.splat_f64s(-inverse));
    for ((to, &from), &covariance) in to[last..][..split].iter_mut().zip(&from[last..]).zip(pivot_row) {
        *to = simd.mul_add_e_f64s(simd.mul_f64s(factor, covariance), covariance, from);
    }
}

/// Completes the prefix with each later candidate, and tests every target.
#[inline(always)]
fn test_last<S: Simd>(
    simd: S,
    lattice: &Lattice,
    layer: &[f64],
    chosen: &mut [usize],
    findings: &mut Findings,
) {
    let (count, lanes, depth) = (lattice.candidates.len(), S::F64_LANES, chosen.len() - 1);
    let (stride, split) = (lattice.stride / lanes, lattice.split / lanes);
    let vectors = S::as_simd_f64s(layer).0;
    let (with_x, variances) =
        (&vectors[count * stride..][..split], &vectors[(count + 1) * stride..][..split]);
    let x_variance = layer[count * lattice.stride + lattice.split + count];
    let determined = simd.splat_f64s(DETERMINED);
    for last in chosen[depth - 1] + 1..count {
        let own = &layer[last * lattice.stride + lattice.split..][..=count];
        let (inverse, xw) = (reciprocal(own[last]), own[count]);
        let xx = simd.splat_f64s((x_variance - xw * xw * inverse).max(0.0));
        let (slope, inverse) = (simd.splat_f64s(-xw * inverse), simd.splat_f64s(-inverse));
        let row = &vectors[last * stride..][..split];
        let bounds = &S::as_simd_f64s(&findings.bounds).0[..split];
        let mut margin = simd.splat_f64s(0.0);
        for k in 0..split {
            let xy = simd.mul_add_e_f64s(slope, row[k], with_x[k]);
            let yy = simd.mul_add_e_f64s(
                simd.mul_f64s(inverse, row[k]),
                row[k],
                simd.sub_f64s(variances[k], determined),
            );
            let allowed = simd.mul_f64s(simd.mul_f64s(bounds[k], xx), yy);
            margin = simd.max_f64s(margin, simd.negate_mul_add_e_f64s(xy, xy, allowed));
        }
        if simd.first_true_m64s(simd.greater_than_f64s(margin, simd.splat_f64s(0.0))) < lanes {
            chosen[depth] = last;
            findings.examine(lattice, layer, chosen, 0..lattice.sweep.targets.len());
        }
    }
}
