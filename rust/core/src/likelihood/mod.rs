//! Maximum likelihood, one district at a time.

mod convergence;
mod decomposition;
mod dense;
mod district;
mod estimates;
mod modes;
mod regression;
mod undirected;

pub use decomposition::{Part, decompose};
pub use dense::Cholesky;
pub use estimates::{Estimates, Fitting, saturated_objective};
pub(crate) use {
    district::District,
    estimates::table,
    regression::{Regressions, add_multiple},
    undirected::undirected_objective,
};
