//! The numeric floor: vector instructions chosen at run time, matrix products and large buffers.

mod buffer;
mod product;
mod simd;

pub use buffer::{Buffer, LINE};
pub use product::multiply;
pub use simd::{arch, dot, instruction_set, lanes_where, set_lanes, vectorized};
