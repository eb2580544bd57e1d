//! Whether a given matrix can be a covariance.

use ndarray::{Array2, ArrayView2, Axis};

use crate::numeric::{Cholesky, each, mirror};
use crate::{Control, Error, Result, Vertex};

/// On the scale of correlations, the rounding that a matrix computed in float32 can show.
const ROUNDING: f64 = 1e-6;
/// The side of the squares in which the matrix is read beside its transpose.
const TILE: usize = 32;

/// An exactly symmetric copy of a square matrix, if it is finite, symmetric and positive semidefinite up to
/// rounding.
pub fn checked_covariance(given: ArrayView2<f64>, control: &Control) -> Result<Array2<f64>> {
    let p = given.nrows();
    control.afford(
        16.0 * (p as f64).powi(2),
        &format!("checking a matrix of {p} variables"),
        "pass the rows instead",
    )?;
    let scales: Vec<f64> = given
        .diag()
        .iter()
        .map(|&variance| if variance > 0.0 { variance.sqrt().recip() } else { 1.0 })
        .collect();
    let agree =
        |a: Vertex, b: Vertex| (given[[a, b]] - given[[b, a]]).abs() * scales[a] * scales[b] <= ROUNDING;
    let (mut matrix, mut correlations) = (Array2::zeros((p, p)), Array2::zeros((p, p)));
    let strips =
        matrix.axis_chunks_iter_mut(Axis(0), TILE).zip(correlations.axis_chunks_iter_mut(Axis(0), TILE));
    let sound = each(strips.enumerate().collect(), |(index, (mut copy, mut scaled))| {
        let (top, mut sound) = (index * TILE, true);
        for left in (0..=top).step_by(TILE) {
            for (row, a) in (top..top + copy.nrows()).enumerate() {
                for b in left..(left + TILE).min(a + 1) {
                    sound &= agree(a, b);
                    copy[[row, b]] = given[[a, b]].midpoint(given[[b, a]]);
                    scaled[[row, b]] = copy[[row, b]] * scales[a] * scales[b];
                }
            }
        }
        control.check().map(|()| sound)
    })?;
    let refuse = |text: &str, is_right: &dyn Fn(Vertex, Vertex) -> bool| {
        (0..p).try_for_each(|a| match (0..p).find(|&b| !is_right(a, b)) {
            Some(b) => Err(Error::data(text, [a, b])),
            None => control.check(),
        })
    };
    if sound.contains(&false) {
        let text = "the covariance of {0} and {1} is missing or infinite; correct it or drop a variable";
        refuse(text, &|a, b| given[[a, b]].is_finite())?;
        refuse("the matrix is not symmetric: its two entries for {0} and {1} differ", &agree)?;
    }
    if let Some(v) = given.diag().iter().position(|&variance| variance < 0.0) {
        return Err(Error::data("the matrix is not positive semidefinite: {0} has a negative variance", [v]));
    }
    correlations.diag_mut().map_inplace(|variance| *variance += ROUNDING * (p as f64).sqrt());
    if let Err(dependence) = Cholesky::new(correlations, 0.0, control)? {
        let text = "the matrix is not positive semidefinite: no distribution has these covariances of {all}; \
                    check for typing errors, rounding or pairwise deletion";
        return Err(Error::data(text, dependence.variables(0.1)));
    }
    mirror(matrix.view_mut(), control)?;
    Ok(matrix)
}
