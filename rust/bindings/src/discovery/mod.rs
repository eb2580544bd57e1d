//! Learning with hidden variables.

pub mod fci;
pub mod search;
