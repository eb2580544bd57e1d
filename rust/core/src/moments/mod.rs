//! The correlations of the data, and what is done to rows and columns before they are taken.

mod correlations;
mod covariance;
mod duplicates;
mod factors;
mod margins;
mod projection;
mod rounded;
pub(crate) mod sample;
mod strongest;
pub(crate) mod tiles;

pub use correlations::Correlations;
pub use covariance::checked_covariance;
pub use margins::{normal_scores, shapes};
pub use sample::Column;
