//! The numeric floor: vector instructions chosen at run time, large buffers, and dense matrices.

mod buffer;
mod cholesky;
pub(crate) mod integers;
mod product;
mod simd;
mod slices;
mod squares;
mod tasks;

pub use buffer::{Buffer, LINE};
pub use cholesky::{Cholesky, Dependence, inverse};
pub use product::{multiply, subtract_product};
pub use simd::{arch, dot, dots, instruction_set, lanes_where, prefetch, set_lanes, vectorized};
pub use slices::{add_multiple, inline_dot, nearest_integer, sum};
pub use squares::{copy_submatrix, mirror, submatrix};
pub use tasks::each;

/// A variable is determined by others when they leave less than this share of its variance.
pub const DETERMINED: f64 = 1e-10;
