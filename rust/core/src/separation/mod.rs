//! m-separation, separators, inducing paths, adjustment and possible effects.
//!
//! The graphs here have no circles, no directed cycle and no arrowhead at an undirected edge.

mod adjustment;
mod inducing;
mod possible_effects;
mod query;
mod separators;
mod walk;

pub use adjustment::{Adjustment, is_visible};
pub use inducing::{Hidden, check_mag, induced_edges, inducing_path, missing_edges};
pub use possible_effects::{PossibleEffects, other_causes, possible_effects};
pub use query::{Scratch, Separation};
pub use separators::{Separators, independences};
pub use walk::{collider_path_into, connecting_path};
