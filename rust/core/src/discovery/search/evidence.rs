//! The figures that are reported for each edge of the chosen MAG.

use itertools::Itertools;

use super::draft::COARSE_REACH;
use super::problem::Problem;
use super::sampler::matrix::Matrix;
use super::score::Scorer;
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
/// the edge's parent. NaN where those variables are linearly dependent.
pub fn partial_correlations(problem: &Problem, graph: &Graph) -> Result<Vec<f64>> {
    let mut matrix = Matrix::default();
    let correlation = |Edge { a, b, .. }| {
        let ends =
            [(a, b), (b, a)].into_iter().filter(|&(v, u)| !graph.link(v, u).is_some_and(Link::is_child));
        let given = ends.flat_map(|(v, _)| graph.linked(v, Link::is_anterior)).filter(|&v| v != a && v != b);
        let variables = given.sorted().dedup().chain([a, b]).collect_vec();
        matrix.fill(variables.len(), |i, j| problem.correlation(variables[i], variables[j]));
        let last = variables.len() - 1;
        let found = matrix
            .factor(1e-12)
            .map(|_| matrix[last - 1][last] / matrix[last - 1][last].hypot(matrix[last][last]));
        problem.control.check().map(|()| found.unwrap_or(f64::NAN))
    };
    graph.edges().map(correlation).collect()
}
