//! The choice of vector instructions, and the dot product.

use std::sync::LazyLock;

use pulp::{Arch, Simd, WithSimd};

/// The widest instructions that the processor has, unless `ANCESTRAL_SIMD` is `avx2` or `scalar`.
static ARCH: LazyLock<Arch> = LazyLock::new(|| match std::env::var("ANCESTRAL_SIMD").as_deref() {
    Ok("scalar") => Arch::Scalar,
    #[cfg(target_arch = "x86_64")]
    Ok("avx2") => pulp::x86::V3::try_new().map_or(Arch::Scalar, Arch::V3),
    _ => Arch::new(),
});

#[inline(always)]
pub fn arch() -> Arch {
    *ARCH
}

pub fn instruction_set() -> &'static str {
    match arch() {
        Arch::Scalar => "scalar",
        #[cfg(target_arch = "x86_64")]
        Arch::V3(_) => "avx2",
        #[cfg(target_arch = "x86_64")]
        Arch::V4(_) => "avx512",
        _ => "neon",
    }
}

/// Compiles `work` once for each instruction set and runs the chosen copy. The closure, and whatever it
/// calls in its loops, must be `#[inline(always)]`.
#[inline(always)]
pub fn vectorized<T>(work: impl FnOnce() -> T) -> T {
    arch().dispatch(work)
}

/// Asks the processor to fetch an item that will soon be read. The index may be past the end.
#[inline(always)]
pub fn prefetch<T>(items: &[T], index: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has the instruction, which reads nothing and takes any address.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(items.as_ptr().wrapping_add(index).cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = (items, index);
}

/// A bit for each of 64 lanes that passes `test`, which must not branch.
#[inline(always)]
pub fn lanes_where(test: impl Fn(usize) -> bool) -> u64 {
    let mut flags = [0u8; 64];
    for (lane, flag) in flags.iter_mut().enumerate() {
        *flag = u8::from(test(lane));
    }
    let mut bits = 0;
    for (index, eight) in flags.as_chunks::<8>().0.iter().enumerate() {
        // The product gathers the eight flags into the top byte.
        bits |= u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56 << (8 * index);
    }
    bits
}

#[inline(always)]
pub fn set_lanes(bits: u64) -> impl Iterator<Item = usize> {
    let rest = |bits: &u64| Some(bits & (bits - 1)).filter(|&rest| rest != 0);
    std::iter::successors(Some(bits).filter(|&bits| bits != 0), rest)
        .map(|bits| bits.trailing_zeros() as usize)
}

#[inline]
pub fn dot(left: &[f64], right: &[f64]) -> f64 {
    arch().dispatch(Dot(left, right))
}

struct Dot<'a>(&'a [f64], &'a [f64]);

impl WithSimd for Dot<'_> {
    type Output = f64;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> f64 {
        let ((left, left_tail), (right, right_tail)) = (S::as_simd_f64s(self.0), S::as_simd_f64s(self.1));
        let ((left_fours, left), (right_fours, right)) = (left.as_chunks::<4>(), right.as_chunks::<4>());
        let mut sums = [simd.splat_f64s(0.0); 4];
        for (a, b) in left_fours.iter().zip(right_fours) {
            for k in 0..4 {
                sums[k] = simd.mul_add_e_f64s(a[k], b[k], sums[k]);
            }
        }
        for (&a, &b) in left.iter().zip(right) {
            sums[0] = simd.mul_add_e_f64s(a, b, sums[0]);
        }
        let sum = simd.add_f64s(simd.add_f64s(sums[0], sums[1]), simd.add_f64s(sums[2], sums[3]));
        simd.reduce_sum_f64s(sum) + left_tail.iter().zip(right_tail).map(|(a, b)| a * b).sum::<f64>()
    }
}

/// The dot product of each of `left` with each of `right`. A vector is read once for all its products, and
/// reading is what a single product waits for. All have one length, which is a multiple of 8.
#[inline]
pub fn dots<const L: usize, const R: usize>(left: [&[f64]; L], right: [&[f64]; R]) -> [[f64; R]; L] {
    arch().dispatch(Dots(left, right))
}

struct Dots<'a, const L: usize, const R: usize>([&'a [f64]; L], [&'a [f64]; R]);

impl<const L: usize, const R: usize> WithSimd for Dots<'_, L, R> {
    type Output = [[f64; R]; L];

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let length = S::as_simd_f64s(self.0[0]).0.len();
        let (mut left, mut right) = ([[].as_slice(); L], [[].as_slice(); R]);
        for (vectors, values) in left.iter_mut().zip(self.0) {
            *vectors = &S::as_simd_f64s(values).0[..length];
        }
        for (vectors, values) in right.iter_mut().zip(self.1) {
            *vectors = &S::as_simd_f64s(values).0[..length];
        }
        let (mut sums, mut totals) = ([[simd.splat_f64s(0.0); R]; L], [[0.0; R]; L]);
        for step in 0..length {
            for i in 0..L {
                for j in 0..R {
                    sums[i][j] = simd.mul_add_e_f64s(left[i][step], right[j][step], sums[i][j]);
                }
            }
        }
        for i in 0..L {
            for j in 0..R {
                totals[i][j] = simd.reduce_sum_f64s(sums[i][j]);
            }
        }
        totals
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn dot_is_the_sum_of_products(pairs in prop::collection::vec((-1.0..1.0f64, -1.0..1.0f64), 0..100)) {
            let (left, right): (Vec<f64>, Vec<f64>) = pairs.iter().copied().unzip();
            let expected: f64 = pairs.iter().map(|(a, b)| a * b).sum();
            prop_assert!((dot(&left, &right) - expected).abs() < 1e-12);
            prop_assert!((Arch::Scalar.dispatch(Dot(&left, &right)) - expected).abs() < 1e-12);
        }
    }
}
