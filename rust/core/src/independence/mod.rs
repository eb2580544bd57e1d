//! Tests of conditional independence.
