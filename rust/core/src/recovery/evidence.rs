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

/// How a pair's z departs from the standard normal if there is no edge.
#[derive(Clone, Copy)]
pub(super) struct Null {
    precision_root: f32,
    skewness: f32,
}

impl Null {
    /// Columns that vary in the same rows widen z to `variance`. For `skewness` the rows were taken as alike.
    pub(super) fn new(variance: f64, skewness: f64) -> Self {
        let precision_root = variance.sqrt().recip();
        Self { precision_root: precision_root as f32, skewness: (skewness * precision_root) as f32 }
    }

    /// The correlation of two skewed columns is skewed, like a count. This gives the count's signed deviance.
    #[inline]
    pub(super) fn normalized(self, z: f64) -> f64 {
        let (z, skewness) = (z * f64::from(self.precision_root), f64::from(self.skewness));
        let excess = skewness * z;
        if excess < 1e-3 { z } else { (2.0 * ((1.0 + excess) * excess.ln_1p() - excess)).sqrt() / skewness }
    }
}
