//! The expectation step of the EM algorithm for Gaussian rows with missing values.
//!
//! With precision K, the missing part m of a centered row x has covariance (K_mm)⁻¹ given the observed
//! part o, and mean −(K_mm)⁻¹ K_mo x_o. Successive rows that lack the same cells share that inverse.

use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis};

use crate::numeric::{add_multiple, dot, each, vectorized};
use crate::{Control, Error, Result};

/// The rows are cut into at most this many tasks, whatever the number of threads.
const TASKS: usize = 8;
const LANES: usize = 4;

/// Replaces each NaN of the centered `rows` by its expectation. Returns what the missing cells add to the
/// expected sums of products, beyond what zeros in their place give. Both arrays are in row-major order.
pub fn fill_gaps(
    mut rows: ArrayViewMut2<f64>,
    precision: ArrayView2<f64>,
    control: &Control,
) -> Result<Array2<f64>> {
    let ((n, p), precision) = (rows.dim(), precision.to_slice().expect("row-major"));
    let task = |mut rows: ArrayViewMut2<f64>| {
        // Half of a symmetric matrix: the whole is this plus its transpose.
        let (mut half, mut scratch) = (vec![0.0; p * p], Scratch::default());
        for row in rows.rows_mut() {
            control.check()?;
            vectorized(
                #[inline(always)]
                || scratch.fill(row.into_slice().expect("row-major"), precision, &mut half),
            )?;
        }
        scratch.add_covariances(p, &mut half);
        Ok(Array2::from_shape_vec((p, p), half).expect("square"))
    };
    let parts = each(rows.axis_chunks_iter_mut(Axis(0), n.div_ceil(TASKS).max(1024)).collect(), task)?;
    let half = parts.into_iter().fold(Array2::zeros((p, p)), |total, part| total + part);
    Ok(&half + &half.t())
}

/// The work on a run of rows that lack the same cells. The next run uses its room again.
#[derive(Default)]
struct Scratch {
    missing: Vec<usize>,
    rows: f64,
    /// (K_mm)⁻¹, with each row padded to whole vectors.
    inverse: Vec<[f64; LANES]>,
    pivot_row: Vec<[f64; LANES]>,
    pulls: Vec<f64>,
    means: Vec<f64>,
}

impl Scratch {
    #[inline(always)]
    fn fill(&mut self, row: &mut [f64], precision: &[f64], half: &mut [f64]) -> Result<()> {
        let p = row.len();
        let count = row.iter().filter(|value| value.is_nan()).count();
        if count == 0 {
            return Ok(());
        }
        if count != self.missing.len() || !self.missing.iter().all(|&v| row[v].is_nan()) {
            self.add_covariances(p, half);
            self.start_run(row, precision)?;
        }
        self.rows += 1.0;
        let Self { missing, inverse, pulls, means, .. } = self;
        missing.iter().for_each(|&v| row[v] = 0.0);
        pulls.clear();
        for &a in &*missing {
            pulls.push(dot(&precision[a * p..][..p], row));
        }
        means.clear();
        means.resize(count, 0.0);
        for (covariances, pull) in inverse.chunks_exact(count.div_ceil(LANES)).zip(&*pulls) {
            add_multiple(means, -pull, &covariances.as_flattened()[..count]);
        }
        // With half of each mean in the row, a pair of missing cells gets half its product from either side.
        missing.iter().zip(&*means).for_each(|(&v, mean)| row[v] = mean / 2.0);
        for (&a, &mean) in missing.iter().zip(&*means) {
            add_multiple(&mut half[a * p..][..p], mean, row);
        }
        missing.iter().zip(&*means).for_each(|(&v, &mean)| row[v] = mean);
        Ok(())
    }

    #[inline(always)]
    fn start_run(&mut self, row: &[f64], precision: &[f64]) -> Result<()> {
        let (Self { missing, rows, inverse, pivot_row, .. }, p) = (self, row.len());
        *rows = 0.0;
        missing.clear();
        missing.extend((0..p).filter(|&v| row[v].is_nan()));
        let width = missing.len().div_ceil(LANES);
        inverse.clear();
        inverse.resize(missing.len() * width, [0.0; LANES]);
        for (entries, &a) in inverse.chunks_exact_mut(width).zip(&*missing) {
            let of_a = &precision[a * p..][..p];
            entries.as_flattened_mut().iter_mut().zip(&*missing).for_each(|(entry, &b)| *entry = of_a[b]);
        }
        invert(inverse, width, pivot_row)
    }

    /// Those of the missing cells, once for each row of the run.
    #[inline(always)]
    fn add_covariances(&self, p: usize, half: &mut [f64]) {
        let (width, weight) = (self.missing.len().div_ceil(LANES).max(1), self.rows / 2.0);
        for (covariances, &a) in self.inverse.chunks_exact(width).zip(&self.missing) {
            let sums = &mut half[a * p..][..p];
            self.missing
                .iter()
                .zip(covariances.as_flattened())
                .for_each(|(&b, entry)| sums[b] += weight * entry);
        }
    }
}

/// Gauss–Jordan elimination in place. The matrix must be positive definite, so the pivots can be taken in
/// order. Each row has `width` vectors.
#[inline(always)]
fn invert(system: &mut [[f64; LANES]], width: usize, pivot_row: &mut Vec<[f64; LANES]>) -> Result<()> {
    for k in 0..system.len() / width {
        let own = &mut system[k * width..][..width];
        let pivot = own.as_flattened()[k];
        if pivot.is_nan() || pivot <= 0.0 {
            return Err(Error::data("the columns with missing values are linearly dependent; drop one", []));
        }
        let scale = pivot.recip();
        pivot_row.clear();
        pivot_row.extend(own.iter().map(|vector| vector.map(|entry| entry * scale)));
        for equation in system.chunks_exact_mut(width) {
            let factor = equation.as_flattened()[k];
            for (vector, pivots) in equation.iter_mut().zip(&*pivot_row) {
                *vector = std::array::from_fn(|lane| vector[lane] - factor * pivots[lane]);
            }
            equation.as_flattened_mut()[k] = -factor * scale;
        }
        let own = &mut system[k * width..][..width];
        own.copy_from_slice(pivot_row);
        own.as_flattened_mut()[k] = scale;
    }
    Ok(())
}
