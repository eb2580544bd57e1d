//! Maximum likelihood, one district at a time.

mod convergence;
mod decomposition;
mod district;
mod equations;
mod estimates;
mod modes;
mod regression;
mod selection;
mod undirected;

pub use decomposition::{Part, decompose};
pub use equations::propagate;
pub use estimates::{Estimates, Fitting, saturated_objective};
pub use selection::Selection;
pub use undirected::information;
pub(crate) use {district::District, regression::Regressions, undirected::undirected_objective};

/// The usual limit on the sweeps over one district or block.
pub const MOST_SWEEPS: usize = 100_000;
