//! Tests of conditional independence, and the correlations that the Gaussian ones rest on.

mod categorical;
mod correlations;
mod duplicates;
mod factors;
mod gaussian;
mod margins;
mod numeric;
mod oracle;
mod partial;
mod projection;
mod sample;
mod strongest;
mod test;
mod testwise;
mod tiles;

pub use categorical::Categorical;
pub use correlations::Correlations;
pub use gaussian::Gaussian;
pub use margins::{normal_scores, shapes};
pub use numeric::{dot, instruction_set, vectorized};
pub use oracle::Oracle;
pub use partial::{Residual, critical_correlation, fisher_z};
pub use sample::Column;
pub use test::{Adjacency, AtLevel, Outcome, PairTest, Sweep, Swept, Test, symmetric};
pub use testwise::Testwise;

/// A variable is determined by others when they leave less than this share of its variance.
pub const DETERMINED: f64 = 1e-10;
