//! The best of a district's local maxima, from several starts.

use rand::SeedableRng;
use rand_pcg::Pcg64Mcg;

use super::district::{District, Outcome};
use crate::numeric::each;
use crate::{Control, Result};

/// Local maxima whose objectives differ by less than this are taken for one.
const SAME: f64 = 1e-7;
/// The likelihood of a covariance matrix Σ is concave where Σ < 2 S, and a point that is this close to the
/// saturated model is better than all outside (Zwiernik, Uhler and Richards 2017: log 2 − 1/2). Districts with
/// parents have no such theorem, so they get a wide margin.
const CLOSE_FIT: f64 = 0.05;
/// Random starts are limited to about this many multiplications a sweep in all, and to `MOST_STARTS`.
const WORK: usize = 2_000_000;
const MOST_STARTS: usize = 24;
/// A random start is followed this far before it is compared with the best.
const ROUGH_TOLERANCE: f64 = 1e-9;
const ROUGH_SWEEPS: usize = 300;

/// Leaves `district` at the best maximum found, and says whether there was another.
///
/// `saturated` is the district's `saturated_objective`, and `rows` the sample size.
pub fn fit_best_mode(
    district: &mut District,
    saturated: f64,
    rows: f64,
    tolerance: f64,
    most_sweeps: usize,
    control: &Control,
) -> Result<(Outcome, bool)> {
    let mut best = district.fit(None, tolerance, most_sweeps, control)?;
    let misfit = best.objective - saturated;
    if best.converged && misfit < CLOSE_FIT {
        return Ok((best, false));
    }
    let constraints = district.constraints() as f64;
    let rejected = rows * misfit > constraints + 5.0 * (2.0 * constraints).sqrt();
    let starts = (WORK / district.members().len().pow(3)).clamp(usize::from(rejected), MOST_STARTS);
    let random = |start: usize| Pcg64Mcg::seed_from_u64(start as u64);
    let roughs = each((0..starts).collect(), |start| {
        district.clone().fit(Some(&mut random(start)), ROUGH_TOLERANCE, ROUGH_SWEEPS, control)
    })?;
    let (mut trial, mut several) = (district.clone(), false);
    for (start, rough) in roughs.into_iter().enumerate() {
        several |= rough.converged && best.converged && (rough.objective - best.objective).abs() > SAME;
        if rough.objective < best.objective - SAME {
            let refined = trial.fit(Some(&mut random(start)), tolerance, most_sweeps, control)?;
            if refined.objective < best.objective {
                best = refined;
                std::mem::swap(district, &mut trial);
            }
        }
    }
    Ok((best, several))
}
