//! Tests of conditional independence, and the correlations that the Gaussian ones rest on.

mod correlations;
mod duplicates;
mod numeric;
mod sample;

pub use correlations::Correlations;
pub use numeric::{dot, instruction_set};
pub use sample::Column;

/// A variable is determined by others when they leave less than this share of its variance.
pub const DETERMINED: f64 = 1e-10;
