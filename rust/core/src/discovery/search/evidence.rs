//! The figures that are reported for each edge of the chosen MAG.

use itertools::Itertools;

use super::problem::Problem;
use super::sampler::matrix::Matrix;
use super::score::Scorer;
use super::tuning::COARSE_REACH;
use crate::Result;
use crate::graph::{Edge, Graph, Link};

/// How much the penalized BIC rises without each edge. Once that has taken more than `work`, an edge in a
/// large district is judged by the few variables around it.
pub fn edge_scores(problem: &Problem, graph: &Graph, work: f64) -> Result<Vec<f64>> {
    let (mut scorer, mut without) = (Scorer::quick(problem), graph.clone());
    let score = |edge: Edge| {
        if scorer.work > work {
            scorer.reach = COARSE_REACH;
        }
        without.remove_edge(edge.a, edge.b);
        let rise = scorer.difference(graph, &without, &[edge.a, edge.b]);
        without.set_edge(edge);
        rise.map(|rise| rise * problem.rows)
    };
    graph.edges().map(score).collect()
}

/// The correlation of the ends of each edge, given the other parents and neighbors of each end that is not
/// the edge's parent. NaN where those variables are linearly dependent. With a nominal end it is √(1 − Λ),
/// for Wilks' Λ, and has no sign.
pub fn partial_correlations(problem: &Problem, graph: &Graph) -> Result<Vec<f64>> {
    let (mut matrix, mut covariance) = (Matrix::default(), Matrix::default());
    let correlation = |Edge { a, b, .. }| {
        let ends =
            [(a, b), (b, a)].into_iter().filter(|&(v, u)| !graph.link(v, u).is_some_and(Link::is_child));
        let given = ends.flat_map(|(v, _)| graph.linked(v, Link::is_anterior)).filter(|&v| v != a && v != b);
        let data = problem.data;
        let columns = given.sorted().dedup().chain([a, b]).flat_map(|v| data.columns(v)).collect_vec();
        matrix.fill(columns.len(), |i, j| data.correlation(columns[i], columns[j]));
        let (width, last) = (data.width(b), columns.len() - 1);
        let first = columns.len() - data.width(a) - width;
        let found = matrix.factor(1e-12).and_then(|_| {
            if last == first + 1 {
                return Some(matrix[first][last] / matrix[first][last].hypot(matrix[last][last]));
            }
            // The covariance of b's columns is made of the factor's last rows: given a, or without.
            let mut log_determinant = |from: usize| {
                let column = |i: usize| last + 1 - width + i;
                let product =
                    |i, j| (from..=column(i)).map(|k| matrix[k][column(i)] * matrix[k][column(j)]).sum();
                covariance.fill(width, product);
                covariance.factor(0.0)
            };
            Some((-(log_determinant(last + 1 - width)? - log_determinant(first)?).exp_m1()).max(0.0).sqrt())
        });
        problem.control.check().map(|()| found.unwrap_or(f64::NAN))
    };
    graph.edges().map(correlation).collect()
}
