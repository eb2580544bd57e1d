//! Searches along uncovered walks, on which every three successive vertices are an unshielded triple.
//!
//! Zhang states the rules for paths. Their proofs hold for walks too, and walks can be searched edge by edge.

use rustc_hash::FxHashSet;

use super::{Evidence, is_open_triple};
use crate::Vertex;
use crate::graph::{Graph, Link};

#[derive(Default)]
pub struct Uncovered {
    seen: FxHashSet<(Vertex, Vertex)>,
    /// The edges taken, as (from, to), each with the position of the one before it.
    steps: Vec<(Vertex, Vertex, usize)>,
}

impl Uncovered {
    /// Starts with the edge `first` and takes the links that `follow(from, link)` accepts, until an edge
    /// (from, to) is the `goal`. Returns whether one was.
    pub fn search(
        &mut self,
        graph: &Graph,
        evidence: &impl Evidence,
        first: (Vertex, Vertex),
        follow: impl Fn(Vertex, Link) -> bool,
        mut goal: impl FnMut(Vertex, Vertex) -> bool,
    ) -> bool {
        // Clearing costs as much as the largest search so far, unless the table shrinks.
        self.seen.clear();
        self.seen.shrink_to(2 * self.steps.len().max(64));
        self.steps.clear();
        self.steps.push((first.0, first.1, 0));
        if goal(first.0, first.1) {
            return true;
        }
        let mut position = 0;
        while let Some(&(a, b, _)) = self.steps.get(position) {
            for c in graph.linked(b, |link| follow(b, link)) {
                if is_open_triple(graph, evidence, a, b, c) && self.seen.insert((b, c)) {
                    self.steps.push((b, c, position));
                    if goal(b, c) {
                        return true;
                    }
                }
            }
            position += 1;
        }
        false
    }

    /// The edges of the walk that the last search found, from its end back to its start.
    pub fn found(&self) -> impl Iterator<Item = (Vertex, Vertex)> {
        let back = |&position: &usize| (position > 0).then(|| self.steps[position].2);
        std::iter::successors(Some(self.steps.len() - 1), back).map(|i| (self.steps[i].0, self.steps[i].1))
    }
}
