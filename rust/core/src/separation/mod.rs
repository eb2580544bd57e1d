//! m-separation, separators, inducing paths and adjustment.
//!
//! The graphs here have no circles, no directed cycle and no arrowhead at an undirected edge.

mod adjustment;
mod inducing;
mod query;
mod separators;
mod walk;

pub use adjustment::{Adjustment, is_visible};
pub use inducing::{Hidden, check_mag, induced_edges, inducing_path};
pub use query::{Scratch, Separation};
pub use separators::{Separators, independences};
pub use walk::{collider_path_into, connecting_path};
