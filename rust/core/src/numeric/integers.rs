//! Products of matrices of small integers, which screen correlations two to four times faster than float32.
//!
//! One instruction multiplies two pairs of integers and adds the two products, in every lane of a vector.
//! Sums wrap around on the way, which does no harm if the last one fits: by the Cauchy–Schwarz inequality it
//! does whenever both vectors are shorter than the root of the largest sum. So bytes can be summed in 16
//! bits, a short block at a time, which is twice as fast as widening each product. Every instruction set
//! gives the same sums.

use bytemuck::{Pod, Zeroable, cast};
use pulp::Arch;

use super::simd::arch;

/// One call multiplies `ROWS` vectors on the left with a panel of `PANEL` vectors on the right.
pub const ROWS: usize = 6;
pub const PANEL: usize = 64;

/// Two successive entries of each vector on the right.
pub type Step<T> = [[T; 2]; PANEL];
/// The same of each vector on the left, as `Integer::left_pair` gives them.
pub type LeftStep = [u32; ROWS];

pub trait Integer: Pod + Send + Sync + Into<i32> {
    /// The type in which the products of one block are summed.
    type Sum: Pod + Send + Sync + Into<i32>;
    const IS_BYTE: bool = size_of::<Self>() == 1;
    /// The most steps in a block.
    const BLOCK: usize;
    /// No entry may be larger than this, and no block of a vector longer than that.
    const LARGEST: f64;
    const LONGEST: f64;

    fn wrapped(value: i32) -> Self;

    fn left_pair(pair: [Self; 2]) -> u32;

    /// The value from which the sums of a block start, given its entries on the right.
    fn start(block: &[Self]) -> Self::Sum;
}

/// The instruction takes bytes without sign on the left, so those are raised by this, and `start` makes up
/// for it. It also saturates, but two products of 180 and 90 are within 16 bits.
const RAISED: i32 = 90;

impl Integer for i8 {
    type Sum = i16;
    const BLOCK: usize = 36;
    const LARGEST: f64 = RAISED as f64;
    const LONGEST: f64 = 181.0;

    #[inline(always)]
    fn wrapped(value: i32) -> Self {
        value as i8
    }

    #[inline(always)]
    fn left_pair(pair: [Self; 2]) -> u32 {
        cast([pair.map(|entry| (i32::from(entry) + RAISED) as u8); 2])
    }

    fn start(block: &[Self]) -> i16 {
        (-RAISED * block.iter().copied().map(i32::from).sum::<i32>()) as i16
    }
}

impl Integer for i16 {
    type Sum = i32;
    const BLOCK: usize = usize::MAX;
    const LARGEST: f64 = i16::MAX as f64;
    const LONGEST: f64 = 46_340.0;

    #[inline(always)]
    fn wrapped(value: i32) -> Self {
        value as i16
    }

    #[inline(always)]
    fn left_pair(pair: [Self; 2]) -> u32 {
        cast(pair)
    }

    fn start(_block: &[Self]) -> i32 {
        0
    }
}

/// Sets `totals` to the dot products of the vectors on the left with those on the right, in blocks of `block`
/// steps. `starts` has an item for each block.
pub fn multiply_panel<T: Integer>(
    left: &[LeftStep],
    right: &[Step<T>],
    starts: &[[T::Sum; PANEL]],
    block: usize,
    totals: &mut [[i32; PANEL]; ROWS],
) {
    match arch() {
        #[cfg(target_arch = "x86_64")]
        Arch::V3(with) => with.vectorize(kernel(with, left, right, starts, block, totals)),
        #[cfg(target_arch = "x86_64")]
        Arch::V4(with) => with.vectorize(kernel(with, left, right, starts, block, totals)),
        #[cfg(target_arch = "aarch64")]
        Arch::Neon(with) => kernel(with, left, right, starts, block, totals)(),
        _ => kernel(Portable, left, right, starts, block, totals)(),
    }
}

/// The work as a closure, which is compiled with the instructions of whatever calls it.
#[inline(always)]
fn kernel<T: Integer, I: Instructions>(
    with: I,
    left: &[LeftStep],
    right: &[Step<T>],
    starts: &[[T::Sum; PANEL]],
    block: usize,
    totals: &mut [[i32; PANEL]; ROWS],
) -> impl FnOnce() {
    #[inline(always)]
    move || sum_blocks(with, left, right, starts, block, totals)
}

#[inline(always)]
fn sum_blocks<T: Integer, I: Instructions>(
    with: I,
    left: &[LeftStep],
    right: &[Step<T>],
    starts: &[[T::Sum; PANEL]],
    block: usize,
    totals: &mut [[i32; PANEL]; ROWS],
) {
    let mut sums = [[T::Sum::zeroed(); PANEL]; ROWS];
    for (index, ((left, right), start)) in left.chunks(block).zip(right.chunks(block)).zip(starts).enumerate()
    {
        sum_block(with, left, right, start, &mut sums);
        let entries = totals.as_flattened_mut().iter_mut().zip(sums.as_flattened());
        if index == 0 {
            entries.for_each(|(total, &sum)| *total = sum.into());
        } else {
            entries.for_each(|(total, &sum)| *total += sum.into());
        }
    }
}

#[inline(always)]
fn sum_block<T: Integer, I: Instructions>(
    with: I,
    left: &[LeftStep],
    right: &[Step<T>],
    start: &[T::Sum; PANEL],
    out: &mut [[T::Sum; PANEL]; ROWS],
) {
    // Two vectors of sums for each row fill the registers. They stay there only if nothing borrows them.
    let width = 2 * size_of::<I::Vector>() / size_of::<T::Sum>();
    for part in 0..PANEL / width {
        let columns = width * part..width * (part + 1);
        let mut sums: [[I::Vector; 2]; ROWS] = [load(&start[columns.clone()]); ROWS];
        for (left, right) in left.iter().zip(right) {
            let right: [I::Vector; 2] = load(&right[columns.clone()]);
            for row in 0..ROWS {
                let left = with.splat(left[row]);
                sums[row][0] = with.add_products::<T>(sums[row][0], left, right[0]);
                sums[row][1] = with.add_products::<T>(sums[row][1], left, right[1]);
            }
        }
        for row in 0..ROWS {
            let finished = sums[row];
            out[row][columns.clone()].copy_from_slice(bytemuck::cast_slice(&finished));
        }
    }
}

#[inline(always)]
fn load<V: Pod>(values: &[impl Pod]) -> [V; 2] {
    bytemuck::pod_read_unaligned(bytemuck::cast_slice(values))
}

trait Instructions: Copy {
    type Vector: Pod;

    fn splat(self, value: u32) -> Self::Vector;

    /// To each sum, adds the products of two integers on the left with two on the right. Bytes have no sign
    /// on the left, and sums of 16 bits; 16-bit integers have sums of 32.
    fn add_products<T: Integer>(
        self,
        sums: Self::Vector,
        left: Self::Vector,
        right: Self::Vector,
    ) -> Self::Vector;
}

/// AVX2 and AVX-512 have the same instructions in two widths.
macro_rules! x86 {
    ($set:ident, $vector:ident: $splat:ident, $bytes:ident, $add_16:ident, $words:ident, $add_32:ident) => {
        #[cfg(target_arch = "x86_64")]
        impl Instructions for pulp::x86::$set {
            type Vector = std::arch::x86_64::$vector;

            #[inline(always)]
            fn splat(self, value: u32) -> Self::Vector {
                // SAFETY: `self` exists only on a processor that has these instructions.
                unsafe { std::arch::x86_64::$splat(value as i32) }
            }

            #[inline(always)]
            fn add_products<T: Integer>(
                self,
                sums: Self::Vector,
                left: Self::Vector,
                right: Self::Vector,
            ) -> Self::Vector {
                use std::arch::x86_64::{$add_16, $add_32, $bytes, $words};
                // SAFETY: as above.
                unsafe {
                    if T::IS_BYTE {
                        $add_16(sums, $bytes(left, right))
                    } else {
                        $add_32(sums, $words(left, right))
                    }
                }
            }
        }
    };
}

x86!(V3, __m256i: _mm256_set1_epi32, _mm256_maddubs_epi16, _mm256_add_epi16, _mm256_madd_epi16, _mm256_add_epi32);
x86!(V4, __m512i: _mm512_set1_epi32, _mm512_maddubs_epi16, _mm512_add_epi16, _mm512_madd_epi16, _mm512_add_epi32);

/// NEON multiplies single lanes, so each pair is split first. The splits are shared by a row or a column of
/// sums.
#[cfg(target_arch = "aarch64")]
impl Instructions for pulp::aarch64::Neon {
    type Vector = [i32; 4];

    #[inline(always)]
    fn splat(self, value: u32) -> Self::Vector {
        [value as i32; 4]
    }

    #[inline(always)]
    fn add_products<T: Integer>(
        self,
        sums: Self::Vector,
        left: Self::Vector,
        right: Self::Vector,
    ) -> Self::Vector {
        let neon = self.neon;
        if T::IS_BYTE {
            let (left, right) = (cast(left), cast(right));
            let low_left = cast(neon.vandq_u16(left, neon.vdupq_n_u16(0xff)));
            let sums =
                neon.vmlaq_s16(cast(sums), low_left, neon.vshrq_n_s16::<8>(neon.vshlq_n_s16::<8>(right)));
            cast(neon.vmlaq_s16(sums, cast(neon.vshrq_n_u16::<8>(left)), neon.vshrq_n_s16::<8>(right)))
        } else {
            let (left, right) = (cast(left), cast(right));
            let sums = neon.vmlal_s16(cast(sums), neon.vmovn_s32(left), neon.vmovn_s32(right));
            cast(neon.vmlal_s16(sums, neon.vshrn_n_s32::<16>(left), neon.vshrn_n_s32::<16>(right)))
        }
    }
}

/// Plain loops, for any other processor.
#[derive(Clone, Copy)]
struct Portable;

impl Instructions for Portable {
    type Vector = [i32; 4];

    #[inline(always)]
    fn splat(self, value: u32) -> Self::Vector {
        [value as i32; 4]
    }

    #[inline(always)]
    fn add_products<T: Integer>(
        self,
        sums: Self::Vector,
        left: Self::Vector,
        right: Self::Vector,
    ) -> Self::Vector {
        if T::IS_BYTE {
            let (mut sums, left, right): ([i16; 8], [u16; 8], [i16; 8]) =
                (cast(sums), cast(left), cast(right));
            for lane in 0..8 {
                let low = (left[lane] & 0xff) as i16 * (right[lane] << 8 >> 8);
                let high = (left[lane] >> 8) as i16 * (right[lane] >> 8);
                sums[lane] = sums[lane].wrapping_add(low).wrapping_add(high);
            }
            cast(sums)
        } else {
            let (left, right): ([i16; 8], [i16; 8]) = (cast(left), cast(right));
            let products: [i32; 8] = std::array::from_fn(|i| i32::from(left[i]) * i32::from(right[i]));
            std::array::from_fn(|lane| sums[lane].wrapping_add(products[2 * lane] + products[2 * lane + 1]))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Vectors at the limits of `T`, with every pattern of signs, against plain sums.
    fn check<T: Integer>(size: i32, block: usize) {
        let entry = |vector: usize, i: usize| T::wrapped(size * [1, -1, 1, 1, 0, -1, -1][vector * i / 2 % 7]);
        let pair = |vector: usize, step: usize| [entry(vector, 2 * step), entry(vector, 2 * step + 1)];
        let steps = if T::BLOCK < usize::MAX { 3 * block } else { block };
        let left = Vec::from_iter((0..steps).map(|i| std::array::from_fn(|row| T::left_pair(pair(row, i)))));
        let right = Vec::from_iter((0..steps).map(|i| std::array::from_fn(|lane| pair(lane, i))));
        let start = |first: usize, lane| {
            T::start(&Vec::from_iter((2 * first..2 * (first + block)).map(|i| entry(lane, i))))
        };
        let starts = Vec::from_iter(
            (0..steps).step_by(block).map(|first| std::array::from_fn(|lane| start(first, lane))),
        );
        let plain =
            |row, lane| (0..2 * steps).map(|i| entry(row, i).into() * entry(lane, i).into()).sum::<i32>();
        let expected: [[i32; PANEL]; ROWS] =
            std::array::from_fn(|row| std::array::from_fn(|lane| plain(row, lane)));
        let mut totals = [[7; PANEL]; ROWS];
        multiply_panel::<T>(&left, &right, &starts, block, &mut totals);
        assert_eq!(totals, expected);
        sum_blocks::<T, _>(Portable, &left, &right, &starts, block, &mut totals);
        assert_eq!(totals, expected);
    }

    #[test]
    fn sums_are_exact_up_to_the_limits() {
        check::<i8>(90, 2);
        check::<i8>(21, 36);
        check::<i16>(32_767, 1);
        check::<i16>(3_276, 100);
    }
}
