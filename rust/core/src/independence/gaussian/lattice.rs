//! Orders 2 and up: a depth-first walk over subsets that shares the work of every common prefix.
//!
//! Each depth holds the covariances that remain given the prefix, and adding a variable is one rank-one
//! update. A subset's last two variables are applied in registers, to a vector of targets at a time.

use std::ops::Range;

use nalgebra::DMatrix;
use pulp::{Simd, WithSimd};
use rayon::prelude::*;
use smallvec::SmallVec;

use super::{Gaussian, strongest_first};
use crate::independence::partial::Residual;
use crate::independence::test::{Sweep, Swept};
use crate::numeric::{Buffer, DETERMINED, LINE, arch};
use crate::{Control, Result, Vertex};

/// With more tests than this a sweep runs in rounds, each shared among threads and each without the
/// targets that the last one separated.
const LARGE: f64 = 1e5;

/// The work of a subset beside that of its targets, and how much work is gathered before it is reported.
const SUBSET_WORK: usize = 16;
const REPORTED_WORK: u64 = 1 << 20;

type Set = SmallVec<[u32; 8]>;

#[derive(Clone)]
struct Target {
    vertex: u32,
    /// Its row in the block of correlations, which starts with the candidates.
    place: usize,
    weakest: Option<f64>,
    separator: Option<Set>,
}

pub(super) fn sweep(test: &Gaussian, sweep: &Sweep, control: &Control) -> Result<Swept> {
    let mut vertices: Vec<Vertex> =
        strongest_first(test.correlations, sweep).iter().map(|&(w, _)| w as Vertex).collect();
    let (count, order) = (vertices.len(), sweep.order);
    if count > 1000 {
        let bytes = 16 * count * count * (order + 1) * rayon::current_num_threads();
        control.afford(bytes as f64, &format!("order {order} with {count} neighbors"), "lower max_order")?;
    }
    vertices.push(sweep.x);
    let target = |&vertex: &u32| {
        let place = vertices.iter().position(|&v| v == vertex as Vertex).unwrap_or_else(|| {
            vertices.push(vertex as Vertex);
            vertices.len() - 1
        });
        Target { vertex, place, weakest: None, separator: None }
    };
    let mut open: Vec<Target> = sweep.targets.iter().map(target).collect();
    let block = test.correlations.block(&vertices);
    let subsets: f64 = (0..order).map(|i| (count - i) as f64 / (i + 1) as f64).product();
    let (mut swept, mut first, branches) = (Swept::default(), 0, count + 1 - order);
    while first < branches && !open.is_empty() {
        let lattice = Lattice::new(sweep, control, test.critical(order), &vertices[..count], &block, &open)?;
        let large = subsets * open.len() as f64 > LARGE;
        let round = first..if large { branches.min(3 * first + 1) } else { branches };
        first = round.end;
        let branch = |storage: &mut Option<Buffer<f64>>, i: usize| {
            let mut own = storage.take().map_or_else(|| lattice.storage(), Ok)?;
            let findings = lattice.explore(i..i + 1, &open, &mut own);
            *storage = Some(own);
            findings
        };
        let findings = match large {
            true => round.into_par_iter().map_init(|| None, branch).collect::<Result<_>>()?,
            false => vec![lattice.explore(round, &open, &mut lattice.storage()?)?],
        };
        for found in findings {
            swept.tests += found.tests;
            for (all, new) in open.iter_mut().zip(found.targets).filter(|(all, _)| all.separator.is_none()) {
                if all.weakest.is_none_or(|old| new.weakest.is_some_and(|r| r.abs() < old.abs())) {
                    *all = new;
                }
            }
        }
        for separated in open.extract_if(.., |target| target.separator.is_some()) {
            swept.separated.push(separated.vertex);
            swept.sets.extend(separated.separator.into_iter().flatten());
        }
    }
    swept.kept = open.iter().map(|target| (target.vertex, test.outcome(target.weakest, order))).collect();
    Ok(swept)
}

/// A layer has a row for each candidate, one for `x`, and last the targets' variances. Its columns are
/// the targets, padded to `split`, then the candidates and `x`; of those only the upper triangle is kept.
struct Lattice<'a> {
    sweep: &'a Sweep<'a>,
    control: &'a Control,
    critical: f64,
    candidates: &'a [Vertex],
    split: usize,
    stride: usize,
    root: Buffer<f64>,
}

impl<'a> Lattice<'a> {
    fn new(
        sweep: &'a Sweep,
        control: &'a Control,
        critical: f64,
        candidates: &'a [Vertex],
        block: &DMatrix<f64>,
        targets: &[Target],
    ) -> Result<Self> {
        let (count, split) = (candidates.len(), targets.len().next_multiple_of(LINE));
        let stride = split + (count + 1).next_multiple_of(LINE);
        let mut root = Buffer::zeroed((count + 2) * stride)?;
        for (i, row) in root.chunks_mut(stride).enumerate() {
            for (entry, &Target { place, .. }) in row.iter_mut().zip(targets) {
                *entry = block[(place, if i > count { place } else { i })];
            }
            (i..=count).for_each(|j| row[split + j] = block[(j, i)]);
        }
        Ok(Self { sweep, control, critical, candidates, split, stride, root })
    }

    /// Room for two rows of targets, and for the layers below the root.
    fn storage(&self) -> Result<Buffer<f64>> {
        Buffer::zeroed(2 * self.split + (self.sweep.order - 2) * self.root.len())
    }

    /// Walks the subsets whose first candidate is in `firsts`.
    fn explore(&self, firsts: Range<usize>, targets: &[Target], storage: &mut [f64]) -> Result<Findings> {
        let count = self.candidates.len();
        let mut open_from = vec![0; count + 1];
        targets.iter().filter(|target| target.place < count).for_each(|target| open_from[target.place] = 1);
        (0..count).rev().for_each(|i| open_from[i] += open_from[i + 1]);
        let mut bounds: Vec<f64> =
            targets.iter().map(|target| target.weakest.map_or(2.0, |r| r * r)).collect();
        bounds.resize(self.split, 0.0);
        let mut findings =
            Findings { targets: targets.to_vec(), bounds, open: targets.len() as u64, open_from, tests: 0 };
        arch().dispatch(Walk { lattice: self, firsts, storage, findings: &mut findings })?;
        Ok(findings)
    }
}

struct Findings {
    targets: Vec<Target>,
    /// A test matters if its squared partial correlation is below this; zero once separated.
    bounds: Vec<f64>,
    /// How many targets are open, and how many of those stand among the candidates from each position on.
    open: u64,
    open_from: Vec<u64>,
    tests: u64,
}

impl Findings {
    /// Records the tests of the targets from `first` on, given the candidates `chosen`, that matter.
    #[cold]
    #[inline(never)]
    fn examine(
        &mut self,
        lattice: &Lattice,
        chosen: &[usize],
        first: usize,
        xx: f64,
        xy: &[f64],
        yy: &[f64],
    ) {
        for ((lane, &xy), &yy) in (first..).zip(xy).zip(yy) {
            if xy * xy >= self.bounds[lane] * xx * yy {
                continue;
            }
            let Some(correlation) = (Residual { xx, xy, yy }).correlation() else { continue };
            let target = &mut self.targets[lane];
            let set: Set = chosen.iter().map(|&i| lattice.candidates[i] as u32).collect();
            if set.contains(&target.vertex) || !lattice.sweep.admits(target.vertex, &set) {
                continue;
            }
            (self.bounds[lane], target.weakest) = (correlation * correlation, Some(correlation));
            if correlation.abs() <= lattice.critical {
                (self.bounds[lane], target.separator) = (0.0, Some(set));
                self.open -= 1;
                if target.place < lattice.candidates.len() {
                    self.open_from[..=target.place].iter_mut().for_each(|open| *open -= 1);
                }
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
    storage: &'a mut [f64],
    findings: &'a mut Findings,
}

impl WithSimd for Walk<'_> {
    type Output = Result<()>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Result<()> {
        let Self { lattice, firsts, storage, findings } = self;
        let (count, order, size) = (lattice.candidates.len(), lattice.sweep.order, lattice.root.len());
        let (scratch, layers) = storage.split_at_mut(2 * lattice.split);
        // `chosen[..=depth]` is the prefix, and `inside[d]` counts the open targets among its first d.
        let (mut chosen, mut inside) = (vec![firsts.start; order], vec![0; order]);
        let (mut depth, mut reported_tests, mut work) = (0, 0, 0);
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
            if work > REPORTED_WORK {
                lattice.control.spend(findings.tests - reported_tests, work)?;
                (reported_tests, work) = (findings.tests, 0);
            }
            work += ((count + 2 - next) * (lattice.split + SUBSET_WORK) / 2) as u64;
            let (above, deeper) = layers.split_at_mut(depth * size);
            let layer = if depth == 0 { &lattice.root[..] } else { &above[(depth - 1) * size..] };
            inside[depth + 1] = inside[depth] + findings.open_from[next] - findings.open_from[next + 1];
            if depth + 2 < order {
                condition(simd, lattice, layer, deeper, next);
                depth += 1;
                chosen[depth] = next + 1;
            } else {
                let outside = findings.open.saturating_sub(inside[depth + 1]);
                findings.tests +=
                    (outside * (count - next - 1) as u64).saturating_sub(findings.open_from[next + 1]);
                test_last_two(simd, lattice, layer, scratch, &mut chosen, findings);
                chosen[depth] += 1;
            }
        }
        lattice.control.spend(findings.tests - reported_tests, work)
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

/// Applies the next-to-last of `chosen` to `layer`, then each later candidate, and tests every target.
#[inline(always)]
fn test_last_two<S: Simd>(
    simd: S,
    lattice: &Lattice,
    layer: &[f64],
    scratch: &mut [f64],
    chosen: &mut [usize],
    findings: &mut Findings,
) {
    let (count, lanes, depth) = (lattice.candidates.len(), S::F64_LANES, chosen.len() - 1);
    let (pivot, split) = (chosen[depth - 1], lattice.split / lanes);
    let targets_of = |i: usize| &S::as_simd_f64s(&layer[i * lattice.stride..]).0[..split];
    let others_of = |i: usize| &layer[i * lattice.stride + lattice.split..][..=count];
    let (pivot_row, with_pivot) = (targets_of(pivot), others_of(pivot));
    let pivot_inverse = reciprocal(with_pivot[pivot]);
    let x_slope = with_pivot[count] * pivot_inverse;
    let x_variance = others_of(count)[count] - x_slope * with_pivot[count];
    let (with_x, variances) = S::as_mut_simd_f64s(scratch).0.split_at_mut(split);
    let (variances, old_with_x, old_variances) =
        (&mut variances[..split], targets_of(count), targets_of(count + 1));
    for k in 0..split {
        with_x[k] = simd.mul_add_e_f64s(simd.splat_f64s(-x_slope), pivot_row[k], old_with_x[k]);
        let scaled = simd.mul_f64s(simd.splat_f64s(-pivot_inverse), pivot_row[k]);
        variances[k] = simd.mul_add_e_f64s(scaled, pivot_row[k], old_variances[k]);
    }
    for last in pivot + 1..count {
        let (row, own, slope) = (targets_of(last), others_of(last), with_pivot[last] * pivot_inverse);
        let inverse = reciprocal(own[last] - slope * with_pivot[last]);
        let xw = own[count] - slope * with_pivot[count];
        let xx = (x_variance - xw * xw * inverse).max(0.0);
        let step = LastStep {
            simd,
            slope: -slope,
            x_slope: -xw * inverse,
            inverse,
            xx,
            pivot_row,
            row,
            with_x,
            variances,
        };
        let bounds = &S::as_simd_f64s(&findings.bounds).0[..split];
        let mut margins = simd.splat_f64s(0.0);
        for (k, &bound) in bounds.iter().enumerate() {
            margins = simd.max_f64s(margins, step.residual(k, bound).2);
        }
        if any_positive(simd, margins) {
            chosen[depth] = last;
            for k in 0..split {
                let (xy, yy, margins) = step.residual(k, S::as_simd_f64s(&findings.bounds).0[k]);
                if any_positive(simd, margins) {
                    findings.examine(
                        lattice,
                        chosen,
                        k * lanes,
                        xx,
                        bytemuck::cast_slice(&[xy]),
                        bytemuck::cast_slice(&[yy]),
                    );
                }
            }
        }
    }
}

/// The update by a subset's last variable, whose `row` has yet to be conditioned on the pivot.
struct LastStep<'a, S: Simd> {
    simd: S,
    slope: f64,
    x_slope: f64,
    inverse: f64,
    xx: f64,
    pivot_row: &'a [S::f64s],
    row: &'a [S::f64s],
    with_x: &'a [S::f64s],
    variances: &'a [S::f64s],
}

impl<S: Simd> LastStep<'_, S> {
    /// For vector `k` of targets: the covariance with `x`, the variance, and a margin that is positive
    /// where the squared partial correlation is under `bound`.
    #[inline(always)]
    fn residual(&self, k: usize, bound: S::f64s) -> (S::f64s, S::f64s, S::f64s) {
        let simd = self.simd;
        let yw = simd.mul_add_e_f64s(simd.splat_f64s(self.slope), self.pivot_row[k], self.row[k]);
        let xy = simd.mul_add_e_f64s(simd.splat_f64s(self.x_slope), yw, self.with_x[k]);
        let scaled = simd.mul_f64s(simd.splat_f64s(-self.inverse), yw);
        let yy = simd.mul_add_e_f64s(scaled, yw, self.variances[k]);
        let limit = simd.mul_f64s(bound, simd.splat_f64s(self.xx));
        let allowed = simd.mul_f64s(limit, simd.sub_f64s(yy, simd.splat_f64s(DETERMINED)));
        (xy, yy, simd.negate_mul_add_e_f64s(xy, xy, allowed))
    }
}

#[inline(always)]
fn any_positive<S: Simd>(simd: S, values: S::f64s) -> bool {
    simd.first_true_m64s(simd.greater_than_f64s(values, simd.splat_f64s(0.0))) < S::F64_LANES
}
