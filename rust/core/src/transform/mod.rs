//! Form-MAG, completion, the orientation rules and equivalence.

mod class;
mod cpdag;
mod facts;
mod members;
mod projection;
mod rules;

pub use class::{Class, check_pag, equivalent, representative, to_pag};
pub use cpdag::{dag_extension, meek_closure, split_class, to_cpdag};
pub use facts::{Fact, ancestral_facts};
pub use members::Members;
pub use projection::{completed, to_mag};
pub use rules::{Evidence, Marked, Orientation, Rules};
