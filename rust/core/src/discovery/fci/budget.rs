//! What the stages after the adjacency search will cost, in the unit of `Test::cost`. Each may take as much
//! as that search, and is forecast from the graph, so threads change nothing.

use super::ballots::MOST_SUBSETS;
use crate::graph::Graph;
use crate::independence::Test;
use crate::levelwise::{binomial, default_work};
use crate::{Control, Error, Result, Vertex};

/// The least work of a test by itself, and of one in a sweep with a single target.
const LONE_TEST: f64 = 600.0;
const SWEPT_TEST: f64 = 40.0;
/// The work of ranking and orienting an unshielded triple.
const TRIPLE: f64 = 2000.0;

fn allowance(test: &dyn Test, control: &Control) -> f64 {
    control.budget(default_work(test))
}

/// How many subsets of at most `size` a set of `count` has.
pub(super) fn subsets(count: usize, size: usize) -> f64 {
    if size >= count { (count as f64).exp2() } else { (0..=size).map(|k| binomial(count, k)).sum() }
}

/// The largest size, from 1 up, to which a set of `count` has no more than `limit` subsets.
pub(super) fn largest_size(count: usize, limit: f64) -> usize {
    (1..=count).take_while(|&size| size == 1 || subsets(count, size) <= limit).count()
}

/// Bounds on the unshielded triples that have `v` as an end, and on the vertices at their other end.
fn triples_and_ends(graph: &Graph, v: Vertex) -> (f64, f64) {
    let degree = graph.links(v).len();
    let walks: usize = graph.links(v).iter().map(|link| graph.links(link.to).len() - 1).sum();
    let ends = walks.min(graph.vertex_count() - 1 - degree);
    (walks.min(degree * ends) as f64, ends as f64)
}

/// Refuses a graph that has too many triples to orient.
pub(super) fn check_triples(graph: &Graph, test: &dyn Test, control: &Control) -> Result<()> {
    let triples = graph.vertices().map(|v| triples_and_ends(graph, v).0).sum::<f64>() / 2.0;
    let share = triples * TRIPLE / allowance(test, control);
    if share <= 1.0 {
        return control.afford(64.0 * triples, "the list of unshielded triples", "lower alpha");
    }
    let text = format!(
        "the tests leave {} edges, and orienting them takes {share:.1} times the budget of work; take \
         out what all the variables share with factors=, or pass a larger budget",
        graph.edge_count()
    );
    Err(Error::data(text, []))
}

/// Whether the subsets of each end's neighbors can vote on the colliders.
pub(super) fn allows_votes(graph: &Graph, test: &dyn Test, control: &Control) -> bool {
    let votes = |v: Vertex| {
        let voters = graph.links(v).len();
        triples_and_ends(graph, v).1 * subsets(voters, largest_size(voters, MOST_SUBSETS))
    };
    graph.vertices().map(votes).sum::<f64>() * test.cost().max(LONE_TEST) <= allowance(test, control)
}

/// The most candidates that each edge may use, if edges have these `counts` and not all can be used.
pub(super) fn most_candidates(
    counts: &[usize],
    max_order: usize,
    test: &dyn Test,
    control: &Control,
) -> Option<usize> {
    let tests = allowance(test, control) / test.cost().max(SWEPT_TEST);
    let fits =
        |most: usize| counts.iter().map(|&count| subsets(count.min(most), max_order)).sum::<f64>() <= tests;
    let largest = counts.iter().copied().max()?;
    (!fits(largest)).then(|| (1..largest).take_while(|&most| fits(most)).count())
}
