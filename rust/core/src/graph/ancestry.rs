//! Ancestry, and the conditions that make a graph ancestral.

use fixedbitset::FixedBitSet;

use super::{Graph, Link};
use crate::{Error, Result, Vertex};

impl Graph {
    /// The `starts` and every vertex that can be reached from them along links that `follow` accepts.
    pub fn reach(
        &self,
        starts: impl IntoIterator<Item = Vertex>,
        follow: impl Fn(Link) -> bool,
    ) -> FixedBitSet {
        let mut seen = FixedBitSet::with_capacity(self.vertex_count());
        let mut stack: Vec<Vertex> = starts.into_iter().filter(|&v| !seen.put(v)).collect();
        while let Some(v) = stack.pop() {
            stack.extend(self.linked(v, &follow).filter(|&w| !seen.put(w)));
        }
        seen
    }

    /// A vertex is its own ancestor, descendant and anterior.
    pub fn ancestors(&self, of: impl IntoIterator<Item = Vertex>) -> FixedBitSet {
        self.reach(of, Link::is_parent)
    }

    pub fn descendants(&self, of: impl IntoIterator<Item = Vertex>) -> FixedBitSet {
        self.reach(of, Link::is_child)
    }

    /// The vertices with a path into `of` on which every edge is undirected or points towards `of`.
    pub fn anterior(&self, of: impl IntoIterator<Item = Vertex>) -> FixedBitSet {
        self.reach(of, Link::is_anterior)
    }

    /// The connected components under the symmetric relation `follow`, each sorted, by first vertex.
    pub fn components(&self, follow: impl Fn(Link) -> bool) -> Vec<Vec<Vertex>> {
        let mut seen = FixedBitSet::with_capacity(self.vertex_count());
        let mut components = Vec::new();
        for root in self.vertices() {
            if seen.put(root) {
                continue;
            }
            let (mut members, mut next) = (vec![root], 0);
            while let Some(&v) = members.get(next) {
                members.extend(self.linked(v, &follow).filter(|&w| !seen.put(w)));
                next += 1;
            }
            members.sort_unstable();
            components.push(members);
        }
        components
    }

    /// The components under bidirected edges.
    pub fn districts(&self) -> Vec<Vec<Vertex>> {
        self.components(Link::is_spouse)
    }

    /// The vertices with parents before children. A directed cycle is an error.
    pub fn topological_order(&self) -> Result<Vec<Vertex>> {
        let mut waiting: Vec<usize> = self.vertices().map(|v| self.parents(v).count()).collect();
        let mut order: Vec<Vertex> = self.vertices().filter(|&v| waiting[v] == 0).collect();
        let mut next = 0;
        while let Some(&v) = order.get(next) {
            for child in self.children(v) {
                waiting[child] -= 1;
                if waiting[child] == 0 {
                    order.push(child);
                }
            }
            next += 1;
        }
        match waiting.iter().position(|&count| count > 0) {
            None => Ok(order),
            Some(start) => Err(Error::graph(
                "there is a directed cycle through {all}; remove or turn one of its edges",
                self.cycle_above(start, |v| waiting[v] > 0),
            )),
        }
    }

    /// A directed cycle among the `stuck` vertices, each of which has a stuck parent.
    fn cycle_above(&self, start: Vertex, stuck: impl Fn(Vertex) -> bool) -> Vec<Vertex> {
        let mut seen = FixedBitSet::with_capacity(self.vertex_count());
        let (mut walk, mut v) = (Vec::new(), start);
        while !seen.put(v) {
            walk.push(v);
            v = self.parents(v).find(|&parent| stuck(parent)).expect("a stuck vertex has a stuck parent");
        }
        [v].into_iter().chain(walk.into_iter().rev().take_while(|&w| w != v)).collect()
    }
}
