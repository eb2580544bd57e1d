//! The traversal behind every question about colliders on a path.

use rustc_hash::FxHashMap;

use crate::Vertex;
use crate::graph::{Graph, Link, Mark, Visited};

/// How a walk may go on through a vertex.
#[derive(Clone, Copy)]
pub(super) struct Passage {
    pub as_collider: bool,
    pub as_noncollider: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Step {
    pub vertex: Vertex,
    /// Whether the edge just taken has an arrowhead at `vertex`.
    pub head: bool,
    /// The position of the step before this one, or its own for a start.
    previous: usize,
}

/// A breadth-first search that visits a vertex at most twice: by an arrowhead and by a tail.
pub(super) struct Walk<'a> {
    graph: &'a Graph,
    seen: Visited,
    steps: Vec<Step>,
}

impl<'a> Walk<'a> {
    pub fn new(graph: &'a Graph) -> Self {
        Self { graph, seen: Visited::new(2 * graph.vertex_count()), steps: Vec::new() }
    }

    /// Walks from `starts`, asking `visit` about each arrival until it answers `None`. Returns the shortest
    /// walk to that arrival, if there is one.
    pub fn run(
        &mut self,
        starts: &[Vertex],
        mut visit: impl FnMut(Step) -> Option<Passage>,
    ) -> Option<Vec<Vertex>> {
        self.seen.clear();
        self.steps.clear();
        for (previous, &vertex) in starts.iter().enumerate() {
            self.seen.insert(2 * vertex);
            self.seen.insert(2 * vertex + 1);
            self.steps.push(Step { vertex, head: false, previous });
        }
        let mut position = 0;
        while let Some(&step) = self.steps.get(position) {
            let free = Passage { as_collider: true, as_noncollider: true };
            let Some(passage) = (if position < starts.len() { Some(free) } else { visit(step) }) else {
                return Some(self.leading_to(position));
            };
            if passage.as_noncollider || passage.as_collider && step.head {
                for link in self.graph.links(step.vertex) {
                    let collider = step.head && link.near == Mark::Arrow;
                    let open = if collider { passage.as_collider } else { passage.as_noncollider };
                    let head = link.far == Mark::Arrow;
                    if open && self.seen.insert(2 * link.to + usize::from(head)) {
                        self.steps.push(Step { vertex: link.to, head, previous: position });
                    }
                }
            }
            position += 1;
        }
        None
    }

    /// Whether the last run came to `v`.
    pub fn reached(&self, v: Vertex) -> bool {
        self.seen.contains(2 * v) || self.seen.contains(2 * v + 1)
    }

    fn leading_to(&self, last: usize) -> Vec<Vertex> {
        let back =
            |&position: &usize| Some(self.steps[position].previous).filter(|&previous| previous != position);
        let mut path: Vec<Vertex> =
            std::iter::successors(Some(last), back).map(|i| self.steps[i].vertex).collect();
        path.reverse();
        path
    }
}

/// A shortest path from `x` to `y` on which every collider is an ancestor of `given` and no other vertex is
/// in `given`. The three sets are disjoint. (A shortest walk of this kind never repeats a vertex.)
pub fn connecting_path(graph: &Graph, x: &[Vertex], y: &[Vertex], given: &[Vertex]) -> Option<Vec<Vertex>> {
    let (goal, blocked) = (graph.set_of(y.iter().copied()), graph.set_of(given.iter().copied()));
    let open = graph.ancestors(given.iter().copied());
    Walk::new(graph).run(x, |Step { vertex, .. }| {
        (!goal[vertex]).then(|| Passage { as_collider: open[vertex], as_noncollider: !blocked[vertex] })
    })
}

/// A shortest path that ends with an arrowhead at one of `ends`, starts at a vertex not adjacent to `child`,
/// and has only colliders that are parents of `child` in between. `ends` are parents of `child`.
///
/// Such a path makes an edge into `child` visible, and begins every discriminating path. Circles are allowed.
pub fn collider_path_into(graph: &Graph, ends: &[Vertex], child: Vertex) -> Option<Vec<Vertex>> {
    let mut onward: FxHashMap<Vertex, Option<Vertex>> = ends.iter().map(|&end| (end, None)).collect();
    let (mut queue, mut next) = (ends.to_vec(), 0);
    while let Some(&v) = queue.get(next) {
        next += 1;
        for (link, from_child) in graph.beside(v, child).filter(|(link, _)| link.near == Mark::Arrow) {
            if from_child.is_none() {
                return Some(
                    [link.to].into_iter().chain(std::iter::successors(Some(v), |w| onward[w])).collect(),
                );
            }
            if link.is_spouse() && from_child.is_some_and(Link::is_parent) && !onward.contains_key(&link.to) {
                onward.insert(link.to, Some(v));
                queue.push(link.to);
            }
        }
    }
    None
}
