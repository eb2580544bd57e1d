//! Tests of conditional independence, and the correlations that the Gaussian ones rest on.

mod categorical;
mod correlations;
mod covariance;
mod duplicates;
mod factors;
mod gaussian;
mod margins;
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
pub use covariance::checked_covariance;
pub use gaussian::Gaussian;
pub use margins::{normal_scores, shapes};
pub use oracle::Oracle;
pub use partial::{EXACT_ZERO, Residual, critical_correlation, fisher_z};
pub use sample::Column;
pub use test::{Adjacency, AtLevel, Outcome, PairTest, Sweep, Swept, Test, symmetric};
pub use testwise::Testwise;
