//! Gaussian graphical models: structure recovery, ancestral graphs and their likelihood.
//!
//! Vertices are indices; labels belong to the caller. Each module imports only from those before it:
//! `numeric`, `graph`, `separation`, `transform`, `moments`, `independence`, `levelwise`, `recovery`,
//! `likelihood`, `discovery`, `centrality`.

mod control;
mod error;

pub mod centrality;
pub mod discovery;
pub mod graph;
pub mod independence;
pub mod levelwise;
pub mod likelihood;
pub mod moments;
pub mod numeric;
pub mod recovery;
pub mod separation;
pub mod transform;

pub use control::{Control, Progress};
pub use error::{Error, Message, Result};

/// A vertex of a graph, which is also a column of the data.
pub type Vertex = usize;
