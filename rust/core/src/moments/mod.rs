//! The correlations of the data, and what is done to rows and columns before they are taken.

mod correlations;
mod covariance;
mod duplicates;
mod factors;
mod gaps;
mod margins;
mod projection;
mod rounded;
pub(crate) mod sample;
mod sandwich;
mod sparse;
mod strongest;
mod survey;
pub(crate) mod tiles;

pub use correlations::Correlations;
pub use covariance::checked_covariance;
pub use gaps::fill_gaps;
pub use margins::normal_scores;
pub use sample::Column;
pub use sandwich::{Coordinates, Design, Residuals, Sandwich, SparseResiduals};
pub use sparse::SparseColumns;
pub use strongest::{Screen, Sum};
pub use survey::{Summary, survey};
