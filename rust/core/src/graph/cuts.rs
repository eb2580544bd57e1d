//! Smallest vertex cuts, by augmenting paths (Menger's theorem).

use std::cmp::Reverse;

use itertools::Itertools;

use super::{Blocks, Graph, Visited};
use crate::{Control, Result, Vertex};

const UNLIMITED: u32 = u32::MAX / 2;

/// A flow network in which vertex `v` is an arc from node `2v` to node `2v + 1`.
pub struct Cuts {
    /// The arcs that leave each node. Arc `i ^ 1` is the reverse of arc `i`.
    leaving: Vec<Vec<usize>>,
    /// Each arc's head and spare capacity.
    arcs: Vec<(usize, u32)>,
    /// The arcs that carry the current flow, once for each unit.
    used: Vec<usize>,
    seen: Visited,
    /// The nodes that the last search reached, and the arc into each node.
    queue: Vec<usize>,
    entered_by: Vec<usize>,
}

impl Cuts {
    pub fn new(
        vertices: usize,
        edges: impl IntoIterator<Item = (Vertex, Vertex)>,
        cuttable: impl Fn(Vertex) -> bool,
    ) -> Self {
        let (mut leaving, mut arcs) = (vec![Vec::new(); 2 * vertices], Vec::new());
        let through = (0..vertices).map(|v| (2 * v, 2 * v + 1, if cuttable(v) { 1 } else { UNLIMITED }));
        let along = edges
            .into_iter()
            .flat_map(|(a, b)| [(2 * a + 1, 2 * b, UNLIMITED), (2 * b + 1, 2 * a, UNLIMITED)]);
        for (from, to, capacity) in through.chain(along) {
            leaving[from].push(arcs.len());
            leaving[to].push(arcs.len() + 1);
            arcs.extend([(to, capacity), (from, 0)]);
        }
        let (seen, entered_by) = (Visited::new(2 * vertices), vec![0; 2 * vertices]);
        Self { leaving, arcs, used: Vec::new(), seen, queue: Vec::new(), entered_by }
    }

    /// The smallest set of cuttable vertices that parts `from` and `to`, and of those the nearest to `from`.
    /// Some such set must exist.
    pub fn smallest(&mut self, from: Vertex, to: Vertex, control: &Control) -> Result<Vec<Vertex>> {
        for arc in self.used.drain(..).rev() {
            self.arcs[arc].1 += 1;
            self.arcs[arc ^ 1].1 -= 1;
        }
        while self.augment(2 * from + 1, 2 * to) {
            control.check()?;
        }
        Ok(self.queue.iter().filter(|&&node| !self.seen.contains(node | 1)).map(|node| node / 2).collect())
    }

    /// Whether `v` is in the last cut found or on its near side.
    fn is_near(&self, v: Vertex) -> bool {
        self.seen.contains(2 * v)
    }

    fn augment(&mut self, source: usize, sink: usize) -> bool {
        self.seen.clear();
        self.seen.insert(source);
        self.queue.clear();
        self.queue.push(source);
        let mut next = 0;
        while !self.seen.contains(sink) {
            let Some(&node) = self.queue.get(next) else { return false };
            next += 1;
            for &arc in &self.leaving[node] {
                let (head, spare) = self.arcs[arc];
                if spare > 0 && self.seen.insert(head) {
                    self.entered_by[head] = arc;
                    self.queue.push(head);
                }
            }
        }
        let mut node = sink;
        while node != source {
            let arc = self.entered_by[node];
            self.arcs[arc].1 -= 1;
            self.arcs[arc ^ 1].1 += 1;
            self.used.push(arc);
            node = self.arcs[arc ^ 1].0;
        }
        true
    }
}

/// These read only the adjacencies.
impl Graph {
    /// The size of the smallest set that parts two vertices, which must not be adjacent.
    pub fn separability_of(&self, u: Vertex, v: Vertex, control: &Control) -> Result<usize> {
        let mut cuts = Cuts::new(self.vertex_count(), self.edges().map(|edge| (edge.a, edge.b)), |_| true);
        Ok(cuts.smallest(u, v, control)?.len())
    }

    /// The largest `separability_of` over the pairs that are not adjacent, or 0 if there are none.
    pub fn separability(&self, control: &Control) -> Result<usize> {
        let is_clique = |part: &Vec<Vertex>| part.iter().all(|&v| self.links(v).len() + 1 == part.len());
        let mut best = usize::from(!self.components(|_| true).iter().all(is_clique));
        // Vertices that share no block are parted by one vertex.
        let blocks = Blocks::new(self.vertex_count(), |v| self.linked(v, |_| true));
        let edges = self
            .edges()
            .map(|edge| (blocks.of(edge.a, edge.b), edge.a, edge.b))
            .sorted_unstable()
            .collect_vec();
        for block in edges.chunk_by(|first, second| first.0 == second.0).filter(|block| block.len() > 3) {
            let ends = block.iter().flat_map(|&(_, a, b)| [a, b]).sorted_unstable();
            let (degrees, members): (Vec<usize>, Vec<Vertex>) = ends.dedup_with_count().unzip();
            let local = |v: Vertex| members.partition_point(|&w| w < v);
            let mut cuts =
                Cuts::new(members.len(), block.iter().map(|&(_, a, b)| (local(a), local(b))), |_| true);
            let order = (0..members.len()).sorted_by_key(|&v| Reverse(degrees[v])).collect_vec();
            for (position, &u) in order.iter().enumerate() {
                let mut others = order[..if degrees[u] > best { position } else { 0 }].to_vec();
                while let Some(v) = others.pop().filter(|_| degrees[u] > best) {
                    if !self.adjacent(members[u], members[v]) {
                        best = best.max(cuts.smallest(u, v, control)?.len());
                        // The same cut parts u from everything beyond it.
                        others.retain(|&w| cuts.is_near(w));
                    }
                }
                control.check()?;
            }
        }
        Ok(best)
    }
}
