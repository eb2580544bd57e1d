//! Tests of conditional independence.

mod categorical;
mod gaussian;
mod oracle;
mod partial;
mod test;
mod testwise;
mod wilks;

pub use categorical::Categorical;
pub use gaussian::Gaussian;
pub use oracle::Oracle;
pub use partial::{EXACT_ZERO, Residual, critical_correlation, fisher_z};
pub use test::{Adjacency, AtLevel, Outcome, PairTest, Sweep, Swept, Test, symmetric};
pub use testwise::Testwise;
pub use wilks::Wilks;
