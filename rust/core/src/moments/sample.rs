//! From the caller's columns, read where they lie, to correlations.

use ndarray::{ArrayView1, ArrayView2, ArrayViewMut1, ArrayViewMut2, s};

use super::correlations::Correlations;
use crate::numeric::{Buffer, LINE, dot, each, mirror, multiply, sum, vectorized};
use crate::{Control, Result};

/// One variable's values, with any stride.
#[derive(Clone, Copy)]
pub enum Column<'a> {
    Double(ArrayView1<'a, f64>),
    Single(ArrayView1<'a, f32>),
}

impl Column<'_> {
    pub fn rows(&self) -> usize {
        match self {
            Self::Double(values) => values.len(),
            Self::Single(values) => values.len(),
        }
    }

    /// Fills `out` with the values from row `first` on.
    pub(crate) fn read(&self, first: usize, out: &mut [f64]) {
        let range = s![first..first + out.len()];
        let mut out = ArrayViewMut1::from(out);
        match self {
            Self::Double(values) => out.assign(&values.slice(range)),
            Self::Single(values) => out.zip_mut_with(&values.slice(range), |to, &from| *to = from.into()),
        }
    }
}

/// A shift and a scale that bring values near zero mean and unit size, so that their squares neither
/// cancel nor overflow.
#[derive(Clone, Copy)]
pub(crate) struct Frame {
    origin: f64,
    offset: f64,
    unit: f64,
}

impl Frame {
    #[inline(always)]
    pub(crate) fn of(values: &[f64]) -> Self {
        let origin = values[0];
        let share = (values.len() as f64).recip();
        let offset = sum(values, |x| (x - origin) * share);
        let spread = sum(values, |x| (x - origin).abs() * share);
        Self {
            origin,
            offset,
            unit: [spread, origin.abs()].into_iter().find(|x| x.is_normal()).unwrap_or(1.0),
        }
    }

    #[inline(always)]
    pub(crate) fn apply(&self, values: &mut [f64]) {
        let scale = self.unit.recip();
        values.iter_mut().for_each(|x| *x = (*x - self.origin - self.offset) * scale);
    }

    /// A value in the caller's units.
    pub(crate) fn undo(&self, value: f64) -> f64 {
        self.origin + self.offset + value * self.unit
    }

    /// The standard deviation in the caller's units; zero if the values differ only by rounding.
    pub(crate) fn deviation(&self, squares: f64, rows: usize) -> f64 {
        let deviation = (squares.max(0.0) / (rows as f64 - 1.0)).sqrt() * self.unit;
        if deviation > 2.0 * f64::EPSILON * self.origin.abs() { deviation } else { 0.0 }
    }
}

/// Rows read at a time when the data are not copied.
pub(crate) const BLOCK: usize = 256;
/// Columns read together, so that a row-major array is read by whole cache lines.
pub(crate) const GROUP: usize = 32;
/// Rows of the matrix that one task fills.
const STRIP: usize = 48;
/// Up to this many variables the whole matrix fits in cache, so it is stored whatever the number of rows.
const SMALL: usize = 320;

impl Correlations {
    /// The columns must be finite and of one length, at least two. The matrix is stored if it is small, or
    /// no larger than the data; otherwise, and always with `on_demand`, the standardized columns are.
    pub fn from_columns(columns: &[Column], on_demand: bool, control: &Control) -> Result<Self> {
        let (p, n) = (columns.len(), columns.first().map_or(2, Column::rows));
        let matrix = !on_demand && p <= n.max(SMALL);
        // A learner may hold the data adjusted and as residuals too.
        let copies = if on_demand { 1.0 } else { 3.0 };
        let bytes = copies * 8.0 * p as f64 * if matrix { p } else { n } as f64;
        control.afford(bytes, &format!("correlating {p} variables"), "use fewer")?;
        if matrix { accumulate(columns, n, control) } else { standardize(columns, n, control) }
    }
}

fn standardize(columns: &[Column], n: usize, control: &Control) -> Result<Correlations> {
    let stride = n.next_multiple_of(LINE);
    let mut values = Buffer::zeroed(columns.len() * stride)?;
    let one = |(out, column): (&mut [f64], &Column)| {
        control.check()?;
        let out = &mut out[..n];
        column.read(0, out);
        Ok(vectorized(
            #[inline(always)]
            || {
                let frame = Frame::of(out);
                frame.apply(out);
                let squares = dot(out, out);
                let deviation = frame.deviation(squares, n);
                let scale = if deviation > 0.0 { squares.sqrt().recip() } else { 0.0 };
                out.iter_mut().for_each(|x| *x *= scale);
                deviation
            },
        ))
    };
    let groups = values.chunks_mut(GROUP * stride).zip(columns.chunks(GROUP));
    let deviations = each(groups.collect(), |(out, some)| {
        out.chunks_mut(stride).zip(some).map(one).collect::<Result<Vec<_>>>()
    })?
    .concat();
    Ok(Correlations::of_columns(values, stride, deviations, n as f64))
}

/// One pass over the rows. How they are split depends on the shape alone, so the sums are the same for
/// any number of threads.
fn accumulate(columns: &[Column], n: usize, control: &Control) -> Result<Correlations> {
    let p = columns.len();
    let frames = each(columns.chunks(BLOCK).collect(), |some| {
        let mut head = vec![0.0; n.min(BLOCK)];
        let frame = |column: &Column| {
            column.read(0, &mut head);
            Frame::of(&head)
        };
        Ok(Vec::from_iter(some.iter().map(frame)))
    })?
    .concat();
    let blocks = n.div_ceil(BLOCK);
    let segments = ((1 << 22) / (p * p + 1)).min(blocks / 8).clamp(1, 32);
    control.begin("correlations", blocks);
    let segment = |index: usize| {
        let (mut products, mut sums) = (Buffer::zeroed(p * p)?, vec![0.0; p]);
        let mut block = vec![0.0; p * BLOCK.min(n)];
        for first in (index * blocks / segments..(index + 1) * blocks / segments).map(|b| b * BLOCK) {
            let rows = BLOCK.min(n - first);
            let block = &mut block[..p * rows];
            vectorized(
                #[inline(always)]
                || {
                    for (v, out) in block.chunks_mut(rows).enumerate() {
                        columns[v].read(first, out);
                        frames[v].apply(out);
                        sums[v] += sum(out, |x| x);
                    }
                },
            );
            add_lower_triangle(
                &mut products,
                ArrayView2::from_shape((p, rows), block).expect("sized"),
                control,
            )?;
            control.advance(1)?;
        }
        Ok((products, sums))
    };
    let mut parts = each((0..segments).collect(), segment)?.into_iter();
    let (mut products, mut sums) = parts.next().expect("there is a segment");
    for (more_products, more_sums) in parts {
        products.iter_mut().zip(&*more_products).for_each(|(total, x)| *total += x);
        sums.iter_mut().zip(more_sums).for_each(|(total, x)| *total += x);
    }
    let squares: Vec<f64> = (0..p).map(|v| products[v * p + v] - sums[v] * sums[v] / n as f64).collect();
    let deviations: Vec<f64> = (0..p).map(|v| frames[v].deviation(squares[v], n)).collect();
    let scales: Vec<f64> =
        (0..p).map(|v| if deviations[v] > 0.0 { squares[v].sqrt().recip() } else { 0.0 }).collect();
    each(products.chunks_mut(BLOCK * p.max(1)).enumerate().collect(), |(index, rows)| {
        for (row, a) in rows.chunks_mut(p).zip(index * BLOCK..) {
            let mean = sums[a] / n as f64;
            for ((entry, sum), scale) in row[..=a].iter_mut().zip(&sums).zip(&scales) {
                *entry = (*entry - mean * sum) * scales[a] * scale;
            }
        }
        control.check()
    })?;
    mirror(ArrayViewMut2::from_shape((p, p), &mut products).expect("square"), control)?;
    Ok(Correlations::of_matrix(products, deviations, n as f64))
}

fn add_lower_triangle(products: &mut [f64], block: ArrayView2<f64>, control: &Control) -> Result<()> {
    let p = block.nrows().max(1);
    each(products.chunks_mut(STRIP * p).enumerate().collect(), |(index, strip)| {
        let (first, end) = (index * STRIP, index * STRIP + strip.len() / p);
        let mut strip = ArrayViewMut2::from_shape((end - first, p), strip).expect("whole rows");
        multiply(
            strip.slice_mut(s![.., ..end]),
            block.slice(s![first..end, ..]),
            block.slice(s![..end, ..]).t(),
            true,
        );
        control.check()
    })
    .map(drop)
}
