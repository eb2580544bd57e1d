//! Maximum likelihood, one district at a time.
