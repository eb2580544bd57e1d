//! A pair with an upper bound on its gain.

use super::model::Pair;
use crate::Vertex;

/// Gains that differ by less than this are tied, and the later pair wins.
pub const TIE: f64 = 1e-12;

/// A gain in steps of `TIE`, rounded up.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Bound(i64);

impl Bound {
    pub fn of(gain: f64) -> Self {
        Self((gain / TIE).ceil() as i64)
    }

    /// For a change D with this length, √tr(K D K D). It holds as the log determinant is self-concordant.
    pub fn of_length(length: f64) -> Self {
        let length = length.min(1.0);
        Self::of(-length - (-length).ln_1p())
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Contender {
    pub bound: Bound,
    /// The later end of the pair, which breaks ties.
    pub later: Vertex,
    pub pair: Pair,
    /// The size of the region for the next local bound, if one is worth its cost.
    pub region: Option<usize>,
}

impl Contender {
    pub fn at_most(self, bound: Bound) -> Self {
        Self { bound: bound.min(self.bound), ..self }
    }
}
