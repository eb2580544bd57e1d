//! Form-MAG, completion, the orientation rules and equivalence.

mod class;
mod projection;
mod rules;

pub use class::{Class, check_pag, equivalent, representative, to_pag};
pub use projection::{completed, to_mag};
pub use rules::{Evidence, Marked, Orientation, Rules};
