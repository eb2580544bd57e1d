//! Learning with hidden variables.

pub mod fci;
mod knowledge;
pub mod search;
