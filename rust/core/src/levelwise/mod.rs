//! The level-wise engine and the procedures that run on it.

mod budget;
mod engine;
mod levels;
mod plan;

pub use budget::{binomial, default_work};
pub use engine::{learn, prune};
pub use levels::{Level, Levels, Separations};
pub use plan::Procedure;
