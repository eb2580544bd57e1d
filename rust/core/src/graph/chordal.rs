//! Maximum cardinality search (Tarjan and Yannakakis 1984), which orients and recognizes chordal graphs.

use super::{Graph, Link};
use crate::Vertex;

/// An order of the vertices in the subgraph of the links that `follow` accepts. That subgraph is chordal
/// exactly when the earlier neighbors of every vertex are adjacent to each other.
pub struct CardinalityOrder<'a, F> {
    graph: &'a Graph,
    follow: F,
    pub rank: Vec<usize>,
}

impl<'a, F: Fn(Link) -> bool> CardinalityOrder<'a, F> {
    pub fn new(graph: &'a Graph, follow: F) -> Self {
        const UNSEEN: usize = usize::MAX;
        let mut rank = vec![UNSEEN; graph.vertex_count()];
        let mut earlier = vec![0; graph.vertex_count()];
        // Bucket k holds the vertices that have had k earlier neighbors; stale entries are skipped.
        let mut buckets: Vec<Vec<Vertex>> = vec![graph.vertices().rev().collect()];
        let (mut top, mut next) = (0, 0);
        while next < rank.len() {
            let Some(v) = buckets[top].pop() else {
                top -= 1;
                continue;
            };
            if rank[v] != UNSEEN {
                continue;
            }
            (rank[v], next) = (next, next + 1);
            for w in graph.linked(v, &follow).filter(|&w| rank[w] == UNSEEN) {
                earlier[w] += 1;
                top = top.max(earlier[w]);
                if top == buckets.len() {
                    buckets.push(Vec::new());
                }
                buckets[earlier[w]].push(w);
            }
        }
        Self { graph, follow, rank }
    }

    /// Vertices with two earlier neighbors that are not adjacent, in order. The first of each component
    /// lies on a chordless cycle.
    pub fn violations(&self) -> Vec<Vertex> {
        let earlier =
            |v: Vertex| self.graph.linked(v, &self.follow).filter(move |&w| self.rank[w] < self.rank[v]);
        let violates = |&v: &Vertex| {
            let Some(latest) = earlier(v).max_by_key(|&w| self.rank[w]) else { return false };
            earlier(v).any(|w| w != latest && !self.graph.link(w, latest).is_some_and(&self.follow))
        };
        let mut found: Vec<Vertex> = self.graph.vertices().filter(violates).collect();
        found.sort_unstable_by_key(|&v| self.rank[v]);
        found
    }
}
