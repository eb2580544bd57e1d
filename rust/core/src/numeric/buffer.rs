//! Zeroed arrays that start on a cache line, and whose allocation may be refused.

use std::ops::{Deref, DerefMut};

use bytemuck::Pod;
use rayon::prelude::*;

use crate::{Error, Result};

const LINE_BYTES: usize = 64;
/// The float64s in a cache line, which holds a whole number of vectors of any width.
pub const LINE: usize = LINE_BYTES / size_of::<f64>();

pub struct Buffer<T> {
    values: Vec<T>,
    start: usize,
}

impl<T: Pod> Buffer<T> {
    pub fn zeroed(len: usize) -> Result<Self> {
        Self::aligned(len, |room| bytemuck::try_zeroed_vec(room).ok())
    }

    /// The same, but the threads of the pool share the zeroing, and the first touch of each page.
    pub fn zeroed_in_parallel(len: usize) -> Result<Self>
    where
        T: Send,
    {
        Self::aligned(len, |room| {
            let mut values = Vec::new();
            values.try_reserve_exact(room).ok()?;
            values.par_extend(rayon::iter::repeat_n(T::zeroed(), room).with_min_len(1 << 16));
            Some(values)
        })
    }

    fn aligned(len: usize, zeros: impl FnOnce(usize) -> Option<Vec<T>>) -> Result<Self> {
        let refusal = || {
            let size = len as f64 * size_of::<T>() as f64 / 1e9;
            Error::data(format!("{size:.1} GB of memory are needed and not free; use fewer variables"), [])
        };
        let spare = LINE_BYTES / size_of::<T>();
        let mut values = zeros(len + spare).ok_or_else(refusal)?;
        let start = values.as_ptr().align_offset(LINE_BYTES).min(spare);
        values.truncate(start + len);
        Ok(Self { values, start })
    }

    pub fn truncate(&mut self, len: usize) {
        self.values.truncate(self.start + len);
    }
}

impl<T> Deref for Buffer<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &self.values[self.start..]
    }
}

impl<T> DerefMut for Buffer<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.values[self.start..]
    }
}
