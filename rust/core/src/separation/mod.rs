//! m-separation, separators, inducing paths and adjustment.
//!
//! The graphs here have no circles, no directed cycle and no arrowhead at an undirected edge.

mod inducing;
mod query;
mod walk;

pub use inducing::{Hidden, check_mag, induced_edges, inducing_path};
pub use query::{Scratch, Separation};
pub use walk::{collider_path_into, connecting_path};
