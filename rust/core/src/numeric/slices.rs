//! Loops over slices, written so that the compiler vectorizes them with the instructions of their caller.

use ndarray::NdFloat;

/// `target += factor * source`.
#[inline(always)]
pub fn add_multiple<T: NdFloat>(target: &mut [T], factor: T, source: &[T]) {
    for (entry, &addend) in target.iter_mut().zip(source) {
        *entry += factor * addend;
    }
}

/// For slices so short that the dispatch of `dot` would cost more than its work.
#[inline(always)]
pub fn inline_dot<T: NdFloat>(a: &[T], b: &[T]) -> T {
    let ((a_chunks, a_rest), (b_chunks, b_rest)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let mut lanes = [T::zero(); 8];
    for (a, b) in a_chunks.iter().zip(b_chunks) {
        for lane in 0..8 {
            lanes[lane] += a[lane] * b[lane];
        }
    }
    let whole = if a_chunks.is_empty() { T::zero() } else { lanes.into_iter().fold(T::zero(), T::add) };
    a_rest.iter().zip(b_rest).fold(whole, |sum, (&a, &b)| sum + a * b)
}

/// Eight running sums, which the compiler keeps in one vector.
#[inline(always)]
pub fn sum(values: &[f64], term: impl Fn(f64) -> f64) -> f64 {
    let (chunks, tail) = values.as_chunks::<8>();
    let mut sums = [0.0; 8];
    for chunk in chunks {
        for lane in 0..8 {
            sums[lane] += term(chunk[lane]);
        }
    }
    sums.iter().sum::<f64>() + tail.iter().map(|&x| term(x)).sum::<f64>()
}

/// Adding 1.5 · 2⁵² leaves the nearest integer in the low bits, and unlike a cast it vectorizes.
#[inline(always)]
pub fn nearest_integer(value: f64) -> i32 {
    (value + 6_755_399_441_055_744.0).to_bits() as i32
}
