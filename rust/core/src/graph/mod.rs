//! Mixed graphs: storage, edge marks, ancestry, blocks and vertex cuts.

mod ancestry;
mod blocks;
mod storage;

pub use blocks::Blocks;
pub use storage::{Edge, Graph, Link, Mark};
