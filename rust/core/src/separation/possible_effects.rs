//! The effects that the members of a class give, as in IDA (Maathuis, Kalisch and Bühlmann 2009).
//!
//! Members that agree on the marks at x agree on its descendants. So it is enough to go through the ways of
//! filling in the circles at x, and for each to adjust for the causes that are not descendants.

use fixedbitset::FixedBitSet;
use itertools::Itertools;

use super::adjustment::{Adjustment, surely_not_descendants};
use super::inducing::Hidden;
use crate::graph::{Graph, Link, Mark};
use crate::{Control, Result, Vertex};

/// With more ways than this to fill in the circles at x, a spread of them is taken.
const MOST_WAYS: usize = 256;

/// What a class says about the effect of x on y.
pub struct PossibleEffects {
    /// Whether all its members give the same effect, and hidden causes cannot change it.
    pub is_identified: bool,
    /// A set to adjust for, or `None` where x is no ancestor of y, for each way to fill in the circles at x.
    /// It is empty if no adjustment gives the effect.
    pub readings: Vec<Option<Vec<Vertex>>>,
}

/// The arguments are those of `Adjustment::new`. Where the effect is not identified, the readings suppose
/// that no hidden cause lies behind an arrow out of `x`.
pub fn possible_effects(
    graph: &Graph,
    member: &Graph,
    unconfounded: bool,
    x: Vertex,
    y: Vertex,
    control: &Control,
) -> Result<PossibleEffects> {
    let certain = |reading| PossibleEffects { is_identified: true, readings: vec![reading] };
    let unknown = PossibleEffects { is_identified: false, readings: Vec::new() };
    let shows_selection = |link: &Link| ![link.near, link.far].contains(&Mark::Arrow) && !link.is_circle();
    if graph.links(x).iter().any(shows_selection) {
        return Ok(if graph.reach([x], |link| link.near != Mark::Arrow)[y] {
            unknown
        } else {
            certain(None)
        });
    }
    let Some(set) = reading(graph, x, y, &[]) else { return Ok(certain(None)) };
    if let Some(adjustment) = Adjustment::new(graph, member, unconfounded, &[x], &[y], Hidden::default()) {
        return Ok(if adjustment.accepts(&set) { certain(Some(set)) } else { unknown });
    }
    let one = |heads: Vec<Vertex>| control.check().map(|()| reading(graph, x, y, &heads));
    let readings = further_arrowheads(graph, x, y).into_iter().map(one).collect::<Result<_>>()?;
    Ok(PossibleEffects { is_identified: false, readings })
}

/// What to adjust for if `x` were a cause of `y` after all, in a graph that says it is none.
pub fn other_causes(graph: &Graph, x: Vertex, y: Vertex) -> Vec<Vertex> {
    let mut causes = graph.reach([x, y], Link::is_possible_parent);
    causes.difference_with(&graph.descendants([x, y]));
    boundary(graph, [x, y], &causes)
}

/// The set to adjust for if the edges from `heads` point into `x` and its other circles are tails; `None` if
/// `y` is then no descendant.
fn reading(graph: &Graph, x: Vertex, y: Vertex, heads: &[Vertex]) -> Option<Vec<Vertex>> {
    let mut earlier = surely_not_descendants(graph, x);
    earlier.union_with(&graph.ancestors(heads.iter().copied()));
    let descendants = graph.reach([x], |link| link.is_possible_child() && !earlier[link.to]);
    if !descendants[y] {
        return None;
    }
    let mut causes = graph.reach([x, y], Link::is_possible_parent);
    let on_causal_paths = causes.intersection(&descendants).collect_vec();
    causes.difference_with(&descendants);
    Some(boundary(graph, on_causal_paths, &causes))
}

/// The `causes` that an edge or a path of colliders among them joins to `inner`, in order. Given these, the
/// other causes say nothing more about it.
///
/// Those next to x would be enough, and so would those next to the rest. With both, the estimate survives a
/// missed edge on either side (Belloni, Chernozhukov and Hansen 2014).
fn boundary(graph: &Graph, inner: impl IntoIterator<Item = Vertex>, causes: &FixedBitSet) -> Vec<Vertex> {
    let (mut found, mut entered) = (graph.set_of([]), graph.set_of([]));
    let mut links = inner.into_iter().flat_map(|v| graph.links(v)).collect_vec();
    while let Some(link) = links.pop() {
        if causes[link.to] {
            found.insert(link.to);
            if link.far == Mark::Arrow && !entered.put(link.to) {
                links.extend(graph.links(link.to).iter().filter(|next| next.near == Mark::Arrow));
            }
        }
    }
    found.ones().collect()
}

/// The sets of neighbors whose circles at `x` can be arrowheads while the others are tails. Only neighbors
/// that may lead to `y` count.
fn further_arrowheads(graph: &Graph, x: Vertex, y: Vertex) -> Vec<Vec<Vertex>> {
    let leading = graph.reach([y], |link| link.is_possible_parent() && link.to != x);
    let present = graph.linked(x, |link| link.near == Mark::Arrow).collect_vec();
    // No new unshielded collider may arise, so each set is a clique with the arrowheads that are present.
    let open = graph.linked(x, |link| link.near == Mark::Circle && leading[link.to]);
    let open = open.filter(|&v| graph.adjacent_to_all(v, &present)).collect_vec();
    let mut sets = all_cliques(graph, &open).unwrap_or_else(|| nested_cliques(graph, &open));
    // A child of x is no parent of a vertex with an arrowhead at x.
    let closes_cycle = |set: &[Vertex], v: Vertex| {
        graph.parents(v).any(|parent| graph.mark(x, parent) == Some(Mark::Circle) && !set.contains(&parent))
    };
    sets.retain(|set| !set.iter().any(|&v| closes_cycle(set, v)));
    sets
}

/// The cliques among the ascending `vertices`, the empty one included; `None` if they are too many.
fn all_cliques(graph: &Graph, vertices: &[Vertex]) -> Option<Vec<Vec<Vertex>>> {
    let mut cliques = vec![Vec::new()];
    for &v in vertices {
        let open = cliques.iter().filter(|clique| graph.adjacent_to_all(v, clique));
        let grown = open.map(|clique| [clique.as_slice(), &[v]].concat()).collect_vec();
        cliques.extend(grown);
        if cliques.len() > MOST_WAYS {
            return None;
        }
    }
    Some(cliques)
}

/// Cliques of every size: those met while one is grown from each of some evenly spaced vertices.
fn nested_cliques(graph: &Graph, vertices: &[Vertex]) -> Vec<Vec<Vertex>> {
    let mut cliques = vec![Vec::new()];
    for start in (0..vertices.len()).step_by(vertices.len().pow(2).div_ceil(MOST_WAYS)) {
        let mut clique = Vec::new();
        for &v in vertices[start..].iter().chain(&vertices[..start]) {
            if clique.iter().all(|&w| graph.adjacent(v, w)) {
                clique.push(v);
                cliques.push(clique.clone());
            }
        }
    }
    cliques
}
