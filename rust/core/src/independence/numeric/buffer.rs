//! Zeroed arrays, aligned for vector loads.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use bytemuck::Pod;
use memmap2::MmapMut;

use crate::{Error, Result};

/// A slice in its own mapping. On Linux it asks for huge pages: first touching small ones costs more
/// than the arithmetic that fills them.
pub struct Buffer<T> {
    map: MmapMut,
    len: usize,
    item: PhantomData<T>,
}

const HUGE_PAGE: usize = 2 << 20;

impl<T: Pod> Buffer<T> {
    pub fn zeroed(len: usize) -> Result<Self> {
        let bytes = len * size_of::<T>();
        let mapped = if bytes > HUGE_PAGE / 2 { bytes.next_multiple_of(HUGE_PAGE) } else { bytes };
        let refusal =
            |_| Error::data(format!("{:.1} GB of memory are needed and not free", bytes as f64 / 1e9), []);
        let map = MmapMut::map_anon(mapped).map_err(refusal)?;
        #[cfg(target_os = "linux")]
        let _ = map.advise(memmap2::Advice::HugePage);
        Ok(Self { map, len, item: PhantomData })
    }
}

impl<T: Pod> Deref for Buffer<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(&self.map[..self.len * size_of::<T>()])
    }
}

impl<T: Pod> DerefMut for Buffer<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.map[..self.len * size_of::<T>()])
    }
}

/// The numbers in a cache line, which holds a whole number of vectors of any width.
pub const LINE: usize = 8;

/// A small zeroed array that starts on a cache line.
pub struct Lines {
    values: Vec<f64>,
    start: usize,
}

impl Lines {
    pub fn zeroed(len: usize) -> Self {
        let mut values = vec![0.0; len + LINE];
        let start = values.as_ptr().align_offset(LINE * size_of::<f64>()).min(LINE);
        values.truncate(start + len);
        Self { values, start }
    }
}

impl Deref for Lines {
    type Target = [f64];

    #[inline(always)]
    fn deref(&self) -> &[f64] {
        &self.values[self.start..]
    }
}

impl DerefMut for Lines {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [f64] {
        &mut self.values[self.start..]
    }
}
