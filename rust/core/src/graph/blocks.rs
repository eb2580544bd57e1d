//! Biconnected blocks: two edges share a block exactly when one simple cycle holds both.

use crate::Vertex;

/// The blocks of an undirected graph, found by Hopcroft and Tarjan's low points without recursion.
pub struct Blocks {
    /// Positions in the depth-first order.
    discovered: Vec<usize>,
    /// The block of the tree edge that leads into each vertex.
    block: Vec<usize>,
}

impl Blocks {
    /// `adjacent(v)` yields the vertices joined to `v`.
    pub fn new<I: Iterator<Item = Vertex>>(vertices: usize, adjacent: impl Fn(Vertex) -> I) -> Self {
        const UNSEEN: usize = usize::MAX;
        let mut discovered = vec![UNSEEN; vertices];
        let mut low = vec![0; vertices];
        let mut parent: Vec<Vertex> = (0..vertices).collect();
        let mut order = Vec::with_capacity(vertices);
        let mut stack = Vec::new();
        for root in 0..vertices {
            let mut entering = (discovered[root] == UNSEEN).then_some(root);
            loop {
                if let Some(v) = entering.take() {
                    (discovered[v], low[v]) = (order.len(), order.len());
                    order.push(v);
                    stack.push((v, adjacent(v)));
                }
                let Some((v, rest)) = stack.last_mut() else { break };
                let v = *v;
                match rest.next() {
                    Some(w) if discovered[w] == UNSEEN => (parent[w], entering) = (v, Some(w)),
                    Some(w) => low[v] = low[v].min(discovered[w]),
                    None => {
                        low[parent[v]] = low[parent[v]].min(low[v]);
                        stack.pop();
                    }
                }
            }
        }
        let mut block = vec![0; vertices];
        for v in order {
            block[v] = if low[v] >= discovered[parent[v]] { v } else { block[parent[v]] };
        }
        Self { discovered, block }
    }

    /// A number shared by just the edges in the block of the edge `a`–`b`.
    #[inline]
    pub fn of(&self, a: Vertex, b: Vertex) -> usize {
        self.block[if self.discovered[a] > self.discovered[b] { a } else { b }]
    }
}
