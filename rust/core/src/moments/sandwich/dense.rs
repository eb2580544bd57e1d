//! Dense residuals, by rows and by frequencies.

use rustdct::DctPlanner;

use super::{Estimate, Meat, median, tails};
use crate::moments::Column;
use crate::numeric::{Buffer, each, sum, vectorized};
use crate::{Control, Result, Vertex};

const LANES: usize = 16;
type Lanes = [f32; LANES];
/// The frequencies in a band. With fewer, a regression on a trend would hide its error in the band that
/// decides it. Real tables.
const BAND: usize = 32;
/// A residual with these shares of its power in the lowest frequencies begins to wander, and does. Simulation.
const LOWEST: usize = 8;
const WANDERING: [f64; 2] = [0.25, 0.55];
/// The same if most variables have so many times the power of white noise there. Simulation.
const IN_RUNS: [f64; 2] = [2.0, 5.0];
/// The standard error of the serial inflation, which that of white noise keeps under from two bands on.
const SERIAL_ERROR: f64 = 0.05;
/// The degrees of freedom of an estimate that rests on the lowest frequencies alone. Real tables.
const FREEDOM: f64 = 1.8;
/// What it has fewer if the residual wanders. Random walks then keep the level of a test.
const WANDERING_COSTS: f64 = 0.5;
/// A residual with less of the variance than this is lost in the rounding of float32.
const ROUNDING: f64 = 1e-6;
/// Sums in float32 are carried over to float64 after this many vectors.
const STRETCH: usize = 256;
/// The variables of one task.
const GROUP: usize = 32;

pub struct Residuals {
    row_count: usize,
    /// Whether each variable's residual is given all the others. Otherwise it is given none.
    are_partial: bool,
    /// For each variable, its values with mean square 1 over the observed ones, padded with NaN.
    rows: Buffer<f32>,
    stride: usize,
    observed: Vec<f64>,
    /// For each variable, its cosine transform with unit length. Empty if the order of the rows is ignored.
    frequencies: Buffer<f32>,
    /// From 0 to 1: whether most variables have slow patterns, as runs of rows give them.
    in_runs: f64,
}

impl Residuals {
    /// The columns have NaN where a value is missing. `series` lists the rows in their order in time.
    pub fn new(
        columns: &[Column],
        are_partial: bool,
        series: Option<&[usize]>,
        control: &Control,
    ) -> Result<Self> {
        let (p, n) = (columns.len(), columns.first().map_or(1, Column::rows));
        let stride = n.next_multiple_of(BAND);
        control.afford(8.0 * (p * stride) as f64, "each pair's effective sample size", "use fewer rows")?;
        let (mut rows, mut frequencies) =
            (Buffer::zeroed(p * stride)?, Buffer::zeroed(if series.is_some() { p * stride } else { 0 })?);
        let transform = series.map(|order| (order, DctPlanner::<f32>::new().plan_dct2(n)));
        let mut spectra = frequencies.chunks_mut(GROUP * stride);
        let tasks =
            columns.chunks(GROUP).zip(rows.chunks_mut(GROUP * stride)).map(|task| (task, spectra.next()));
        let observed = each(tasks.collect(), |((columns, rows), mut spectra)| {
            let (mut values, mut wave, mut observed) = (vec![0.0; n], vec![0.0; n], Vec::new());
            let mut scratch = vec![0.0; transform.as_ref().map_or(0, |(_, dct)| dct.get_scratch_len())];
            for (index, (column, row)) in columns.iter().zip(rows.chunks_mut(stride)).enumerate() {
                control.check()?;
                column.read(0, &mut values);
                observed.push(vectorized(
                    #[inline(always)]
                    || standardize(&values, row),
                ));
                if let (Some((order, dct)), Some(spectra)) = (&transform, &mut spectra) {
                    wave.iter_mut()
                        .zip(*order)
                        .for_each(|(to, &i)| *to = if row[i].is_nan() { 0.0 } else { row[i] });
                    dct.process_dct2_with_scratch(&mut wave, &mut scratch);
                    normalize(&wave[1..], &mut spectra[index * stride..][..stride]);
                }
            }
            Ok(observed)
        })?;
        let lowest = frequencies
            .chunks(stride)
            .map(|wave| wave[..LOWEST].iter().map(|&x| f64::from(x * x)).sum::<f64>());
        let over_white = median(lowest.map(|share| share * n as f64 / LOWEST as f64));
        let in_runs = if are_partial { 0.0 } else { ramp(over_white, IN_RUNS) };
        Ok(Self {
            row_count: n,
            are_partial,
            rows,
            stride,
            observed: observed.concat(),
            frequencies,
            in_runs,
        })
    }

    pub(super) fn meat(&self, a: Vertex, b: Vertex) -> Meat {
        vectorized(
            #[inline(always)]
            || {
                let (tails, both) = self.by_rows(self.of(&self.rows, a), self.of(&self.rows, b));
                let serial = if self.frequencies.is_empty() {
                    Estimate::NONE
                } else {
                    self.by_frequencies(self.of(&self.frequencies, a), self.of(&self.frequencies, b))
                };
                Meat { tails, serial, observed: [both, self.observed[a] * self.observed[b]] }
            },
        )
    }

    #[inline(always)]
    fn of<'a>(&self, all: &'a [f32], v: Vertex) -> &'a [Lanes] {
        all[v * self.stride..][..self.stride].as_chunks().0
    }

    /// Over the rows in which both are observed. Also gives their share.
    ///
    /// A test leaves the pair's own edge out of its regressions: with it, one row of high leverage would have
    /// a residual of 0 and look precise. If u and v are given all others, those residuals are u − rv and v − ru.
    #[inline(always)]
    fn by_rows(&self, u: &[Lanes], v: &[Lanes]) -> (Estimate, f64) {
        let [count, uu, vv, uv] = observed_sums(u, v, |u, v| [1.0, u * u, v * v, u * v]);
        let r = uv / (uu * vv).sqrt();
        let [on_v, on_u] = if self.are_partial { [(uv / vv) as f32, (uv / uu) as f32] } else { [0.0; 2] };
        let [aa, bb, aabb] = observed_sums(u, v, |u, v| {
            let (a, b) = (u - on_v * v, v - on_u * u);
            [a * a, b * b, (a * a) * (b * b)]
        });
        (tails(count * aabb / (aa * bb), r, count), count / self.row_count as f64)
    }

    /// One end is taken as it is and the other given it, whichever way gives less. That is the variance of a
    /// slope, so a column that the table is sorted by keeps its edges to those that merely follow it.
    #[inline(always)]
    fn by_frequencies(&self, a: &[Lanes], b: &[Lanes]) -> Estimate {
        let [r] = observed_sums(a, b, |a, b| [a * b]);
        let (left, n) = (1.0 - r * r, self.row_count as f64);
        // For either regression, the bands' products of power in the regressor and the residual, and their squares.
        let (mut sums, mut freedoms) = ([[0.0; 2]; 2], [FREEDOM; 2]);
        for (index, (a, b)) in a.chunks(BAND / LANES).zip(b.chunks(BAND / LANES)).enumerate() {
            let mut products = [[0.0f32; LANES]; 3];
            for (a, b) in a.iter().zip(b) {
                for lane in 0..LANES {
                    products[0][lane] += a[lane] * a[lane];
                    products[1][lane] += b[lane] * b[lane];
                    products[2][lane] += a[lane] * b[lane];
                }
            }
            let [aa, bb, ab] = products.map(total);
            let width = (self.row_count - 1).saturating_sub(index * BAND).clamp(1, BAND) as f64;
            for (way, (x, y, ends)) in [(aa, bb, [a, b]), (bb, aa, [b, a])].into_iter().enumerate() {
                let mut term = x * (y - 2.0 * r * ab + r * r * x).max(0.0) / width;
                if index == 0 {
                    (term, freedoms[way]) = self.first_band(term, ends.map(<[_]>::as_flattened), r);
                }
                sums[way] = [sums[way][0] + term, sums[way][1] + term * term];
            }
        }
        let way = usize::from(sums[1][0] <= sums[0][0]);
        let [sum, squares] = sums[way];
        if !(left > ROUNDING && sum > 0.0) {
            return Estimate::NONE;
        }
        // If a few bands decide, as Satterthwaite counts them, the test is a t test with few degrees of freedom.
        let (value, freedom) = ((n - 1.0) * sum / left, freedoms[way] * (sum * sum / squares).powi(2));
        let deviance = freedom * (n * r * r / left / value / freedom).ln_1p();
        let doubt = if value > 1.0 { (-n * left.ln() / deviance / value).max(1.0) } else { 1.0 };
        Estimate { value, error: SERIAL_ERROR, doubt }
    }

    /// The first band's `term` for the regression of y on x, and its degrees of freedom. A residual that wanders
    /// as a random walk does has most of its power in the `LOWEST` frequencies. As far as it has, the band is
    /// split there, and has fewer.
    fn first_band(&self, term: f64, [x, y]: [&[f32]; 2], r: f64) -> (f64, f64) {
        let ends = [[0, LOWEST / 2], [LOWEST / 2, LOWEST], [LOWEST, BAND]];
        let powers = ends.map(|[from, to]| {
            let pairs = x[from..to].iter().zip(&y[from..to]).map(|(&x, &y)| (f64::from(x), f64::from(y)));
            pairs.fold([0.0; 2], |[xx, ee], (x, y)| [xx + x * x, ee + (y - r * x).powi(2)])
        });
        let split: f64 =
            powers.iter().zip(ends).map(|([xx, ee], [from, to])| xx * ee / (to - from) as f64).sum();
        let lowest = powers[0][1] + powers[1][1];
        let beyond_white = lowest / (1.0 - r * r) - LOWEST as f64 / self.row_count as f64;
        let weight = ramp(beyond_white, WANDERING).max(self.in_runs);
        let concentration = (lowest / (lowest + powers[2][1])).max(LOWEST as f64 / BAND as f64);
        (term + weight * (split - term).max(0.0), (FREEDOM - weight * WANDERING_COSTS) / concentration)
    }
}

/// 0 up to the first of the ends, 1 from the second on, and a straight line between.
fn ramp(value: f64, [from, to]: [f64; 2]) -> f64 {
    ((value - from) / (to - from)).clamp(0.0, 1.0)
}

/// By halves, which vectorizes.
#[inline(always)]
fn total(lanes: Lanes) -> f64 {
    let eight: [f32; 8] = std::array::from_fn(|k| lanes[k] + lanes[k + 8]);
    let four: [f32; 4] = std::array::from_fn(|k| eight[k] + eight[k + 4]);
    ((four[0] + four[2]) + (four[1] + four[3])).into()
}

/// The sums of some terms over the places where neither is NaN.
#[inline(always)]
fn observed_sums<const N: usize>(a: &[Lanes], b: &[Lanes], terms: impl Fn(f32, f32) -> [f32; N]) -> [f64; N] {
    let mut totals = [0.0; N];
    for (a, b) in a.chunks(STRETCH).zip(b.chunks(STRETCH)) {
        let mut sums = [[0.0f32; LANES]; N];
        for (a, b) in a.iter().zip(b) {
            for lane in 0..LANES {
                let (is_missing, terms) = ((a[lane] + b[lane]).is_nan(), terms(a[lane], b[lane]));
                for k in 0..N {
                    sums[k][lane] += if is_missing { 0.0 } else { terms[k] };
                }
            }
        }
        totals.iter_mut().zip(sums).for_each(|(sum, lanes)| *sum += total(lanes));
    }
    totals
}

/// Returns the share of the values that are observed.
#[inline(always)]
fn standardize(values: &[f64], out: &mut [f32]) -> f64 {
    let observed = |term: f64| if term.is_nan() { 0.0 } else { term };
    let count = sum(values, |x| f64::from(!x.is_nan()));
    let mean = sum(values, |x| observed(x / count));
    let size = sum(values, |x| observed((x - mean).abs() / count));
    let deviation = size * (sum(values, |x| observed(((x - mean) / size).powi(2))) / count).sqrt();
    let scale = if deviation > 0.0 { deviation.recip() } else { 0.0 };
    out.fill(f32::NAN);
    out.iter_mut().zip(values).for_each(|(to, x)| *to = ((x - mean) * scale) as f32);
    count / values.len() as f64
}

/// Scales a transform to unit length.
fn normalize(wave: &[f32], out: &mut [f32]) {
    let length = wave.iter().map(|&x| f64::from(x * x)).sum::<f64>().sqrt();
    let scale = if length > 0.0 { length.recip() as f32 } else { 0.0 };
    out.iter_mut().zip(wave).for_each(|(to, x)| *to = x * scale);
}
