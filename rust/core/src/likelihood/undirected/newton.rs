//! Newton's method on the concentrations.
//!
//! Where neighbors on a cycle are nearly equal, the likelihood has a narrow ridge along which one vertex at a
//! time would crawl. The objective is self-concordant, so the number of Newton steps hardly depends on that.

use itertools::Itertools;
use ndarray::{Array1, Array2, ArrayView2, Axis};

use super::concentration_row;
use crate::numeric::{Cholesky, each};
use crate::{Control, Result};

const MOST_STEPS: usize = 200;
/// A squared decrement under this that has stopped falling is rounding error.
const ROUNDING: f64 = 1e-8;
/// A step is taken whole from this squared decrement down, where the objective may be too coarse to judge it.
const QUADRATIC: f64 = 0.01;

/// The number of sweeps that take about as long as this method.
pub fn cost_in_sweeps(neighbors: &[Vec<usize>]) -> usize {
    let (vertices, ends) = (neighbors.len() as f64, neighbors.iter().map(Vec::len).sum::<usize>() as f64);
    let step = (vertices + ends / 2.0).powi(3) / 3.0 + vertices.powi(3);
    (step / ((ends + 3.0 * vertices) * vertices)) as usize + 100
}

/// The Fisher information, for one row, about the `entries` of a covariance or a concentration matrix, given
/// its inverse. Only the lower triangle is filled.
pub fn information(
    inverse: ArrayView2<f64>,
    entries: &[(usize, usize)],
    control: &Control,
) -> Result<Array2<f64>> {
    const BAND: usize = 64;
    let weight = |a: usize, b: usize| if a == b { 0.5 } else { 1.0 };
    let mut information = Array2::zeros([entries.len(); 2]);
    each(information.axis_chunks_iter_mut(Axis(0), BAND).enumerate().collect(), |(index, mut band)| {
        for (mut row, i) in band.rows_mut().into_iter().zip(index * BAND..) {
            let (a, b) = entries[i];
            let (of_a, of_b) = (inverse.row(a), inverse.row(b));
            for (entry, &(c, d)) in row.iter_mut().zip(&entries[..=i]) {
                *entry = (of_a[c] * of_b[d] + of_a[d] * of_b[c]) * weight(a, b) * weight(c, d);
            }
        }
        control.check()
    })?;
    Ok(information)
}

/// The fitted matrix and its log determinant, from a `rough` one that has the sample's entries on the graph.
/// `None` if memory or precision does not suffice.
pub fn solve(
    rough: &Array2<f64>,
    neighbors: &[Vec<usize>],
    tolerance: f64,
    control: &Control,
) -> Result<Option<(Array2<f64>, f64)>> {
    let ends = |v: usize| neighbors[v].iter().copied().chain([v]).map(move |u| (v, u));
    let entries = (0..neighbors.len()).flat_map(ends).filter(|(v, u)| u <= v).collect_vec();
    if !control.has_room(8.0 * entries.len().pow(2) as f64 + 32.0 * rough.len() as f64) {
        return Ok(None);
    }
    let problem = Problem { sample: rough, entries, control };
    let mut rows = Array2::zeros(rough.dim());
    for (v, around) in neighbors.iter().enumerate() {
        let row = concentration_row(rough, v, around.iter().copied(), control)?;
        ends(v).zip(row).for_each(|(at, entry)| rows[at] = entry);
    }
    let values = problem.per_entry(|a, b| rows[[a, b]].midpoint(rows[[b, a]]));
    let diagonal = problem.per_entry(|a, b| if a == b { rows[[a, a]] } else { 0.0 });
    drop(rows);
    let starts = (-9..4).map(|power| &values + &diagonal * 10f64.powi(power));
    let Some(mut point) = starts.filter_map(|start| problem.at(start).transpose()).next().transpose()? else {
        return Ok(None);
    };
    let mut previous = f64::INFINITY;
    for _ in 0..MOST_STEPS {
        let implied = point.factor.inverse(control)?;
        let Ok(curvature) =
            Cholesky::new(information(implied.view(), &problem.entries, control)?, 0.0, control)?
        else {
            break;
        };
        let slope =
            problem.per_entry(|a, b| (implied[[a, b]] - rough[[a, b]]) * if a == b { 0.5 } else { 1.0 });
        let step = curvature.solve(slope.view(), control)?;
        let decrement = 2.0 * slope.dot(&step);
        if decrement < tolerance || decrement < ROUNDING && decrement > previous / 2.0 {
            return Ok(Some((implied, point.objective)));
        }
        previous = decrement;
        let trials = (0..40)
            .filter_map(|halvings| problem.at(&point.values + &step * 0.5f64.powi(halvings)).transpose());
        let mut better = trials.filter_ok(|trial| decrement < QUADRATIC || trial.objective < point.objective);
        let Some(next) = better.next().transpose()? else { break };
        point = next;
    }
    Ok(None)
}

struct Problem<'a> {
    sample: &'a Array2<f64>,
    /// The vertices and edges, as places in the lower triangle.
    entries: Vec<(usize, usize)>,
    control: &'a Control,
}

struct Point {
    values: Array1<f64>,
    factor: Cholesky,
    /// tr(K S) − log det K − vertices.
    objective: f64,
}

impl Problem<'_> {
    fn per_entry(&self, value: impl Fn(usize, usize) -> f64) -> Array1<f64> {
        self.entries.iter().map(|&(a, b)| value(a, b)).collect()
    }

    /// `None` unless these concentrations are positive definite.
    fn at(&self, values: Array1<f64>) -> Result<Option<Point>> {
        let mut concentration = Array2::zeros(self.sample.dim());
        self.entries.iter().zip(&values).for_each(|(&at, &value)| concentration[at] = value);
        let trace = values.dot(&self.per_entry(|a, b| self.sample[[a, b]] * if a == b { 1.0 } else { 2.0 }));
        Ok(Cholesky::new(concentration, 0.0, self.control)?.ok().map(|factor| {
            let objective = trace - factor.log_determinant - self.sample.nrows() as f64;
            Point { values, factor, objective }
        }))
    }
}
