//! Inducing paths: every vertex inside one is latent or a collider, and every collider is an ancestor of an
//! end or of a selected vertex. No observed set separates its ends.

use fixedbitset::FixedBitSet;

use super::walk::{Passage, Step, Walk};
use crate::graph::{Edge, Graph, Lineage, Link, Mark, Visited};
use crate::{Control, Error, Result, Vertex};

/// The vertices that are marginalized and those that are conditioned on: two disjoint sets.
#[derive(Clone, Copy, Default)]
pub struct Hidden<'a> {
    pub latent: &'a [Vertex],
    pub selected: &'a [Vertex],
}

impl Hidden<'_> {
    /// The other vertices of `graph`, in order.
    pub fn observed(&self, graph: &Graph) -> Vec<Vertex> {
        graph.set_of(self.latent.iter().chain(self.selected).copied()).zeroes().collect()
    }
}

/// A shortest inducing path between two observed vertices.
pub fn inducing_path(graph: &Graph, x: Vertex, y: Vertex, hidden: Hidden) -> Option<Vec<Vertex>> {
    let latent = graph.set_of(hidden.latent.iter().copied());
    let open = graph.ancestors(hidden.selected.iter().copied().chain([x, y]));
    Walk::new(graph).run(&[x], |Step { vertex, .. }| {
        (vertex != y).then(|| Passage { as_collider: open[vertex], as_noncollider: latent[vertex] })
    })
}

/// Fails unless the graph is ancestral and maximal: no inducing path joins vertices that are not adjacent.
pub fn check_mag(graph: &Graph, control: &Control) -> Result<()> {
    graph.check_ancestral(control)?;
    let Some(&(a, b)) = missing_edges(graph, control)?.first() else { return Ok(()) };
    let path = inducing_path(graph, a, b, Hidden::default()).expect("the edge was induced");
    let text = format!(
        "the graph is not maximal: nothing separates {{0}} and {{{}}}, which the inducing path {{all}} \
         joins; to_mag() adds the missing edge",
        path.len() - 1
    );
    Err(Error::graph(text, path))
}

/// The pairs of an ancestral graph, lower vertex first, that an inducing path joins and no edge does.
pub fn missing_edges(graph: &Graph, control: &Control) -> Result<Vec<(Vertex, Vertex)>> {
    let mut missing = Vec::new();
    // The shortest such path has three bidirected edges.
    if graph.vertices().filter(|&v| graph.spouses(v).nth(1).is_some()).nth(1).is_some() {
        induced_edges(graph, Hidden::default(), control, |Edge { a, b, .. }| {
            if !graph.adjacent(a, b) {
                missing.push((a.min(b), a.max(b)));
            }
            Ok(())
        })?;
    }
    Ok(missing)
}

/// Calls `found` once for each pair of observed vertices that an inducing path joins. The edge has a tail at
/// an end that is anterior to the other end or to a selected vertex, and otherwise an arrowhead.
pub fn induced_edges(
    graph: &Graph,
    hidden: Hidden,
    control: &Control,
    mut found: impl FnMut(Edge) -> Result<()>,
) -> Result<()> {
    let mut search = EdgeFinder::new(graph, hidden)?;
    let mut edges = Vec::new();
    for y in hidden.observed(graph) {
        control.check()?;
        search.edges_into(y, &mut edges, control)?;
        edges.drain(..).try_for_each(&mut found)?;
    }
    Ok(())
}

/// Finds each edge from one end `y`: the end with the only arrowhead, or else the later one.
struct EdgeFinder<'a> {
    graph: &'a Graph,
    latent: FixedBitSet,
    selected: FixedBitSet,
    /// The vertices anterior to a selected one.
    above_selection: FixedBitSet,
    /// How many spouses and latent parents each vertex has, counted up to two.
    confounders: Vec<u8>,
    childless: FixedBitSet,
    lineage: Lineage<'a>,
    walk: Walk<'a>,
    seen: Visited,
}

impl<'a> EdgeFinder<'a> {
    fn new(graph: &'a Graph, hidden: Hidden) -> Result<Self> {
        let latent = graph.set_of(hidden.latent.iter().copied());
        let confounds = |link: Link| link.is_spouse() || link.is_parent() && latent[link.to];
        Ok(Self {
            graph,
            selected: graph.set_of(hidden.selected.iter().copied()),
            above_selection: graph.anterior(hidden.selected.iter().copied()),
            confounders: graph.vertices().map(|v| graph.linked(v, confounds).take(2).count() as u8).collect(),
            childless: graph.set_of(graph.vertices().filter(|&v| graph.children(v).next().is_none())),
            latent,
            lineage: Lineage::new(graph)?,
            walk: Walk::new(graph),
            seen: Visited::new(graph.vertex_count()),
        })
    }

    /// First follows the paths whose colliders are all ancestors of `y` or of the selection. Any other
    /// inducing path is stopped at a collider, and so ends at a descendant of that collider.
    fn edges_into(&mut self, y: Vertex, edges: &mut Vec<Edge>, control: &Control) -> Result<()> {
        let Self { graph, latent, selected, above_selection, confounders, childless, lineage, walk, seen } =
            self;
        let tails_only = above_selection[y] || graph.neighbors(y).next().is_some();
        let mut stopped = Vec::new();
        seen.clear();
        walk.run(&[y], |Step { vertex: v, head, .. }| {
            let anterior = !head || above_selection[v] || lineage.is_ancestor(v, y);
            let earlier = !tails_only && lineage.rank(v) < lineage.rank(y);
            if (anterior || earlier) && seen.insert(v) {
                if !latent[v] && !selected[v] && (!tails_only || v < y) {
                    let mark = |tail| if tail { Mark::Tail } else { Mark::Arrow };
                    edges.push(Edge::new(v, mark(anterior), mark(tails_only), y));
                }
                if !anterior && confounders[v] > 1 && !childless[v] {
                    stopped.push(v);
                }
            }
            Some(Passage { as_collider: anterior, as_noncollider: latent[v] && (anterior || earlier) })
        });
        if stopped.is_empty() {
            return Ok(());
        }
        for x in self.candidates(y, stopped) {
            control.check()?;
            if self.joined(x, y) {
                edges.push(Edge::bidirected(x, y));
            }
        }
        Ok(())
    }

    /// The observed descendants of the `stopped` colliders that come before `y` and are not yet joined to it.
    fn candidates(&mut self, y: Vertex, mut stopped: Vec<Vertex>) -> Vec<Vertex> {
        let Self { graph, latent, confounders, lineage, walk, seen, .. } = self;
        seen.clear();
        let mut candidates = Vec::new();
        while let Some(v) = stopped.pop() {
            for x in graph.children(v).filter(|&x| lineage.rank(x) < lineage.rank(y) && seen.insert(x)) {
                stopped.push(x);
                if confounders[x] > 0 && !latent[x] && !walk.reached(x) {
                    candidates.push(x);
                }
            }
        }
        candidates
    }

    fn joined(&mut self, x: Vertex, y: Vertex) -> bool {
        let Self { latent, above_selection, confounders, lineage, walk, .. } = self;
        let path = walk.run(&[x], |Step { vertex: v, head, .. }| {
            let relevant = above_selection[v] || !head || lineage.rank(v) < lineage.rank(y);
            (v != y).then(|| Passage {
                as_collider: head
                    && confounders[v] > 1
                    && (above_selection[v] || lineage.is_ancestor(v, x) || lineage.is_ancestor(v, y)),
                as_noncollider: latent[v] && relevant,
            })
        });
        path.is_some()
    }
}
