//! The test of one pair given the rest of the graph.
//!
//! Regressing either end on its other neighbors gives a valid test. The two are correlated by less the
//! more their neighbors explain, so their sum is more powerful than each. The plain correlation is more
//! powerful still, but is valid only as far as no other route joins the ends.

use super::regression::Partial;
use crate::numeric::DETERMINED;

/// The degrees of freedom, with Bartlett's correction.
#[inline]
fn freedom(rows: f64, given: usize) -> f64 {
    (rows - 2.5 - given as f64).max(1.0)
}

/// The signed root of the deviance of a correlation. Far in the tail it is nearer to normal than Fisher's z.
pub(super) fn z_of_correlation(rows: f64, correlation: f64, given: usize) -> f64 {
    root_deviance(freedom(rows, given), correlation * correlation).copysign(correlation)
}

#[inline]
fn root_deviance(freedom: f64, squared_correlation: f64) -> f64 {
    (-freedom * (1.0 - squared_correlation).max(DETERMINED).ln()).sqrt()
}

/// The sign of an edge. What is zero but for rounding counts as positive.
#[inline]
pub(super) fn sign(value: f64) -> i8 {
    if value < -DETERMINED { -1 } else { 1 }
}

#[derive(Clone, Copy)]
pub(super) struct Evidence {
    /// Standard normal if there is no edge.
    pub z: f64,
    /// The share that this test has of the information in the plain correlation.
    efficiency: f64,
}

impl Evidence {
    pub(super) fn new(z: f64) -> Self {
        Self { z, efficiency: 1.0 }
    }

    /// The sum of the tests from the `usable` ends, scaled to unit variance.
    #[inline]
    pub(super) fn from_ends(rows: f64, [first, second]: [Partial; 2], usable: [bool; 2]) -> Self {
        let test = |near: &Partial, far: &Partial, usable: bool| {
            (usable && near.candidate > DETERMINED).then(|| {
                let size = root_deviance(freedom(rows, near.given), near.squared_correlation());
                Self {
                    z: size.copysign(near.covariance),
                    efficiency: (near.candidate * far.response).min(1.0),
                }
            })
        };
        match (test(&first, &second, usable[0]), test(&second, &first, usable[1])) {
            (Some(x), Some(y)) => {
                let squared_correlation =
                    first.response * second.response / (first.candidate * second.candidate);
                let variance = 2.0 + 2.0 * squared_correlation.min(1.0).sqrt();
                let efficiency = (x.efficiency.sqrt() + y.efficiency.sqrt()).powi(2) / variance;
                Self { z: (x.z + y.z) / variance.sqrt(), efficiency: efficiency.min(1.0) }
            }
            (x, y) => x.or(y).unwrap_or(Self { z: 0.0, efficiency: 0.0 }),
        }
    }

    /// The z of this test joined with the `marginal` one, whose further information counts by `trust`.
    #[inline]
    pub(super) fn joined_with(self, marginal: f64, trust: f64) -> f64 {
        let own = (1.0 - trust) * self.efficiency.sqrt() * self.z;
        (own + trust * marginal) / ((1.0 - trust) * self.efficiency + trust).sqrt()
    }
}

/// What a pair's z is multiplied by, for having other effective rows than the typical pair.
pub(super) fn rescaling(pair_rows: f64, rows: f64) -> f64 {
    ((pair_rows - 2.5).max(0.0) / freedom(rows, 0)).sqrt()
}
