//! Many questions of the form "is a an ancestor of b", in memory that is linear in the graph.

use fixedbitset::FixedBitSet;

use super::{Graph, Link, Visited};
use crate::{Result, Vertex};

/// A table of all pairs is kept only while it takes at most this many bits for each edge.
const TABLE_BITS_PER_EDGE: usize = 256;

pub struct Lineage<'a> {
    graph: &'a Graph,
    /// Positions in a topological order.
    rank: Vec<usize>,
    index: Index,
}

enum Index {
    /// The ancestors of each vertex.
    Table(Vec<FixedBitSet>),
    PrunedSearch(PrunedSearch),
}

/// A search from both ends, cut short by the ranks and by a spanning forest.
struct PrunedSearch {
    /// The preorder numbers of each vertex's subtree in the forest.
    subtree: Vec<std::ops::Range<usize>>,
    seen: [Visited; 2],
    queues: [Vec<Vertex>; 2],
}

impl<'a> Lineage<'a> {
    /// A directed cycle is an error.
    pub fn new(graph: &'a Graph) -> Result<Self> {
        Self::with_table(graph, graph.vertex_count().pow(2) <= TABLE_BITS_PER_EDGE * graph.edge_count())
    }

    /// For questions about all pairs.
    pub fn tabulated(graph: &'a Graph) -> Result<Self> {
        Self::with_table(graph, true)
    }

    fn with_table(graph: &'a Graph, table: bool) -> Result<Self> {
        let order = graph.topological_order()?;
        let mut rank = vec![0; order.len()];
        for (position, &v) in order.iter().enumerate() {
            rank[v] = position;
        }
        let index = match table {
            true => Index::Table(ancestor_table(graph, &order)),
            false => Index::PrunedSearch(PrunedSearch::new(graph, &order, &rank)),
        };
        Ok(Self { graph, rank, index })
    }

    /// An ancestor has a lower rank than its other descendants.
    #[inline]
    pub fn rank(&self, v: Vertex) -> usize {
        self.rank[v]
    }

    #[inline]
    pub fn is_ancestor(&mut self, a: Vertex, b: Vertex) -> bool {
        match &mut self.index {
            Index::Table(ancestors) => ancestors[b].contains(a),
            Index::PrunedSearch(search) => {
                a == b || self.rank[a] < self.rank[b] && search.connects(self.graph, &self.rank, a, b)
            }
        }
    }
}

fn ancestor_table(graph: &Graph, order: &[Vertex]) -> Vec<FixedBitSet> {
    let mut table = vec![FixedBitSet::new(); order.len()];
    for &v in order {
        let mut ancestors = FixedBitSet::with_capacity(order.len());
        for parent in graph.parents(v) {
            if !ancestors.contains(parent) {
                ancestors.union_with(&table[parent]);
            }
        }
        ancestors.insert(v);
        table[v] = ancestors;
    }
    table
}

impl PrunedSearch {
    /// Each vertex hangs from its latest parent, which makes the forest deep.
    fn new(graph: &Graph, order: &[Vertex], rank: &[usize]) -> Self {
        let count = order.len();
        let above: Vec<Vertex> =
            graph.vertices().map(|v| graph.parents(v).max_by_key(|&p| rank[p]).unwrap_or(count)).collect();
        let mut size = vec![1; count + 1];
        for &v in order.iter().rev() {
            size[above[v]] += size[v];
        }
        let (mut subtree, mut next) = (vec![0..0; count], vec![0; count + 1]);
        for &v in order {
            let first = next[above[v]];
            subtree[v] = first..first + size[v];
            next[above[v]] += size[v];
            next[v] = first + 1;
        }
        Self { subtree, seen: [Visited::new(count), Visited::new(count)], queues: Default::default() }
    }

    fn connects(&mut self, graph: &Graph, rank: &[usize], a: Vertex, b: Vertex) -> bool {
        let Self { subtree, seen, queues } = self;
        let in_forest = |upper: Vertex, lower: Vertex| subtree[upper].contains(&subtree[lower].start);
        for (side, end) in [a, b].into_iter().enumerate() {
            seen[side].clear();
            seen[side].insert(end);
            queues[side].clear();
            queues[side].push(end);
        }
        let (mut next, mut work) = ([0, 0], [0, 0]);
        while let (Some(&upper), Some(&lower)) = (queues[0].get(next[0]), queues[1].get(next[1])) {
            if in_forest(upper, b) || in_forest(a, lower) {
                return true;
            }
            let cost = [work[0] + graph.links(upper).len(), work[1] + graph.links(lower).len()];
            let side = usize::from(cost[1] < cost[0]);
            (work[side], next[side]) = (cost[side], next[side] + 1);
            let onward = |link: Link| if side == 0 { link.is_child() } else { link.is_parent() };
            for w in graph.linked([upper, lower][side], onward) {
                if seen[1 - side].contains(w) {
                    return true;
                }
                if rank[a] < rank[w] && rank[w] < rank[b] && seen[side].insert(w) {
                    queues[side].push(w);
                }
            }
        }
        false
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::graph::Edge;

    proptest! {
        #[test]
        fn both_indexes_agree_with_a_plain_search(pairs in prop::collection::vec((0..30usize, 0..30usize), 0..70)) {
            let edges = pairs.iter().filter(|(a, b)| a < b).map(|&(a, b)| Edge::directed(a * 7 % 30, b * 7 % 30));
            let graph = Graph::from_edges(30, edges).unwrap();
            for table in [false, true] {
                let mut lineage = Lineage::with_table(&graph, table).unwrap();
                for (a, b) in itertools::iproduct!(0..30, 0..30) {
                    prop_assert_eq!(lineage.is_ancestor(a, b), graph.ancestors([b]).contains(a));
                }
            }
        }
    }
}
