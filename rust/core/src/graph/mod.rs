//! Mixed graphs: storage, edge marks, ancestry, blocks and vertex cuts.

mod ancestry;
mod blocks;
mod chordal;
mod cuts;
mod lineage;
mod routes;
mod storage;
mod visited;

pub use blocks::Blocks;
pub use chordal::CardinalityOrder;
pub use cuts::Cuts;
pub use lineage::Lineage;
pub use storage::{Edge, Graph, Link, Mark};
pub use visited::Visited;
