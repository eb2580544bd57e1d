//! Learning with hidden variables: FCI and the BIC search.

pub mod fci;
pub mod knowledge;
pub mod search;
