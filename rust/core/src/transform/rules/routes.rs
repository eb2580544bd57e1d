//! Keeps the search for potentially directed paths among the vertices that can lie on one.

use fixedbitset::FixedBitSet;

use super::{Evidence, Uncovered};
use crate::Vertex;
use crate::graph::{Blocks, Edge, Graph, Link};

/// A bit for each of the edges `a o-> c` that are looked into together.
type Goals = u128;
const WORD: usize = fixedbitset::Block::BITS as usize;

pub(super) struct Routes {
    /// Never falls along a potentially directed path, and is the same just within a component of `o-o` edges.
    /// Marks from samples or from outside knowledge can make a cycle; then all depths are 0.
    depth: Vec<usize>,
    /// For each depth, those from which a possible arrow leads to it.
    above: Vec<Vec<usize>>,
    /// For each depth, the goals that it may lead to; and the depths that have any.
    leads_to: Vec<Goals>,
    reached: FixedBitSet,
    blocks: Blocks,
    search: Uncovered,
}

impl Routes {
    pub(super) const BATCH: usize = Goals::BITS as usize;

    pub(super) fn new(graph: &Graph) -> Self {
        let (count, parts) = (graph.vertex_count(), graph.component_numbers(Link::is_circle));
        let steps =
            || graph.vertices().flat_map(|v| graph.linked(v, Link::is_possible_child).map(move |w| (v, w)));
        let between =
            steps().filter(|&(v, w)| parts[v] != parts[w]).map(|(v, w)| Edge::directed(parts[v], parts[w]));
        let order = Graph::from_edges(count, between).and_then(|contracted| contracted.topological_order());
        let mut rank = vec![0; count];
        for (position, part) in order.into_iter().flatten().enumerate() {
            rank[part] = position;
        }
        let (depth, mut above) =
            (Vec::from_iter(parts.iter().map(|&part| rank[part])), vec![Vec::new(); count]);
        steps().filter(|&(v, w)| depth[v] != depth[w]).for_each(|(v, w)| above[depth[w]].push(depth[v]));
        let possible = |link: Link| link.is_possible_child() || link.is_possible_parent();
        Self {
            depth,
            above,
            leads_to: vec![0; count],
            reached: graph.set_of([]),
            blocks: Blocks::new(count, |v| graph.linked(v, possible)),
            search: Uncovered::default(),
        }
    }

    pub(super) fn depth(&self, v: Vertex) -> usize {
        self.depth[v]
    }

    /// Finds what may lead to the head of each of at most `BATCH` edges, in one pass upward.
    pub(super) fn aim_at(&mut self, edges: &[(Vertex, Vertex)]) {
        let Self { depth, above, leads_to, reached, .. } = self;
        reached.ones().for_each(|level| leads_to[level] = 0);
        reached.clear();
        for (goal, &(_, c)) in edges.iter().enumerate() {
            leads_to[depth[c]] |= 1 << goal;
            reached.insert(depth[c]);
        }
        let top = edges.iter().map(|&(a, _)| depth[a]).min().unwrap_or(0);
        let words = reached.maximum().map_or(0, |deepest| deepest / WORD + 1);
        for word in (top / WORD..words).rev() {
            let mut done = 0;
            while let Some(bit) = (reached.as_slice()[word] & !done).checked_ilog2() {
                done |= 1 << bit;
                let level = word * WORD + bit as usize;
                for &higher in &above[level] {
                    leads_to[higher] |= leads_to[level];
                    reached.insert(higher);
                }
            }
        }
    }

    /// Whether an uncovered, potentially directed walk that starts a, b reaches a vertex that is `wanted` on its way
    /// to c. The edge from a to c is number `goal` of those aimed at.
    pub(super) fn lead(
        &mut self,
        graph: &Graph,
        evidence: &impl Evidence,
        goal: usize,
        [a, b, c]: [Vertex; 3],
        wanted: impl Fn(Vertex) -> bool,
    ) -> bool {
        let Self { depth, leads_to, blocks, search, .. } = self;
        let near = |v, w: Vertex| {
            leads_to[depth[w]] >> goal & 1 == 1 && w != a && blocks.of(v, w) == blocks.of(a, c)
        };
        let follow = |v, link: Link| link.is_possible_child() && near(v, link.to);
        near(a, b) && search.search(graph, evidence, (a, b), follow, |_, v| wanted(v))
    }
}
