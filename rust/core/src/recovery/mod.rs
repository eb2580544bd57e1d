//! The level-wise engine and the procedures that run on it.
