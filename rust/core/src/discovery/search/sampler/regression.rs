//! The marginal likelihood of a vertex that has no hidden parent: least squares for each of its equations.

use smallvec::SmallVec;

use super::super::data::Column;
use super::super::problem::Problem;
use super::dag::Dag;
use super::equations::{Coefficient, mean_scale, rows_of};
use super::matrix::Matrix;
use crate::Vertex;
use crate::numeric::inline_dot;

/// A variable with less than this share of its variance left is determined by the others.
pub const LEAST_VARIANCE: f64 = 2e-9;

pub type Numbers = SmallVec<[f64; 16]>;

/// Fits `v` on its observed parents, and writes its equations and evidence to the DAG. `factors` gets the
/// Cholesky factor of the information for each regime that is listed. The regressors of one equation are the
/// first of the next one's, so one factor serves them all.
pub fn regress(
    problem: &Problem,
    dag: &mut Dag,
    v: Vertex,
    factors: &mut Vec<Matrix>,
    work: &mut f64,
) -> Option<()> {
    let (data, node) = (problem.data, dag.edit(v));
    let is_observed = |c: &Coefficient| c.column() <= data.constant();
    node.evidence = 0.0;
    for (index, equations) in node.coefficients.chunk_by_mut(Coefficient::shares_regime).enumerate() {
        let part = rows_of(data, &node.parents, equations[0].regime());
        let rows = problem.rows * part.share;
        let last = equations.iter().rposition(Coefficient::is_scale).expect("an equation has a scale");
        let regressors: SmallVec<[Column; 16]> =
            equations[last + 1..].iter().filter(|c| is_observed(c)).map(Coefficient::column).collect();
        let (size, width) = (regressors.len(), data.width(v));
        if size > problem.most_parents() + 1 {
            return None;
        }
        *work += (100.0 + 4.0 * size.pow(2) as f64) * (1.0 + width as f64) / 2.0;
        factors.resize_with(factors.len().max(index + 1), Matrix::default);
        let information = &mut factors[index];
        information.fill(size, |a, b| rows * part.moment(regressors[a], regressors[b]));
        // Only the weights have Laplace's factor, so the pivots of the other regressors are taken out.
        let mut log_determinant = information.factor(rows * LEAST_VARIANCE)?;
        for place in (0..size).filter(|&place| regressors[place] == data.constant() || place + width > size) {
            log_determinant -= 2.0 * information[place][place].ln();
        }
        for (column, equation) in equations.chunk_by_mut(Coefficient::shares_equation).enumerate() {
            let (own, others) = equation.split_first_mut().expect("an equation has a scale");
            let regressors = &regressors[..size + 1 + column - width];
            let targets: Numbers = regressors.iter().map(|&u| part.moment(own.column(), u)).collect();
            let mut slopes: Numbers = targets.iter().map(|target| rows * target).collect();
            information.solve(&mut slopes);
            let variance = part.moment(own.column(), own.column()) - inline_dot(&slopes, &targets);
            own.value = Some(variance).filter(|&left| left > LEAST_VARIANCE)?.sqrt().recip();
            node.evidence -= (rows * (variance.ln() + 1.0) + log_determinant) / 2.0;
            for (coefficient, slope) in others.iter_mut().filter(|c| is_observed(c)).zip(slopes) {
                coefficient.value = -slope * own.value;
            }
        }
    }
    node.scale = mean_scale(&node.coefficients);
    Some(())
}
