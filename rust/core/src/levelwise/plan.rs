//! Which edges each procedure tests at an order, and given whose neighbors.

use std::borrow::Cow;

use fixedbitset::FixedBitSet;
use rayon::prelude::*;
use smallvec::SmallVec;

use super::budget::binomial;
use crate::Vertex;
use crate::graph::Blocks;
use crate::independence::Adjacency;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Procedure {
    /// PC-stable: every subset of the other neighbors of either end.
    Pc,
    /// uPC: subsets of the neighbors in the edge's biconnected block, until the edge is settled.
    Upc,
    /// The k-graphs by their definition: every pair and every subset, afresh at each order.
    Exhaustive,
}

/// Above order 1, uPC takes no sets from an end that has more neighbors in G_1 than this and than the
/// other end. The other end's neighbors are enough to settle the edge, and a hub's subsets are too many.
const CROWDED: usize = 32;

/// Fewer vertices or edges than this are not worth waking a thread for, where each takes little work.
pub(super) const CHEAP: usize = 512;

/// Targets that are tested given subsets of the same candidates.
pub(super) struct Group<'a> {
    pub candidates: Cow<'a, [u32]>,
    pub targets: Cow<'a, [u32]>,
}

impl Group<'_> {
    /// The tests of this order if no edge goes. Every target is a candidate, and in none of its own sets.
    pub(super) fn most_tests(&self, order: usize) -> f64 {
        self.targets.len() as f64 * binomial(self.candidates.len() - 1, order)
    }

    /// A set that the T-set rule admits lies in its target's component of G_0 restricted to the candidates.
    /// These are the components with room for a set of `order`.
    fn components(&self, graph: &Adjacency, order: usize) -> Vec<Group<'static>> {
        let mut unreached = FixedBitSet::with_capacity(graph.len());
        unreached.extend(self.candidates.iter().map(|&w| w as Vertex));
        let (mut groups, mut left) = (Vec::new(), self.candidates.len());
        for &target in self.targets.iter() {
            if !unreached.contains(target as Vertex) {
                continue;
            }
            unreached.remove(target as Vertex);
            let (mut component, mut next) = (vec![target], 0);
            while next < component.len() && component.len() < left {
                for &w in &graph[component[next] as Vertex] {
                    if unreached.contains(w as Vertex) {
                        unreached.remove(w as Vertex);
                        component.push(w);
                    }
                }
                next += 1;
            }
            left -= component.len();
            if component.len() <= order {
                continue;
            }
            component.sort_unstable();
            let targets =
                component.iter().copied().filter(|w| self.targets.binary_search(w).is_ok()).collect();
            groups.push(Group { candidates: component.into(), targets });
        }
        groups
    }
}

/// The tests of one order, on adjacencies that stay frozen throughout it.
pub(super) enum Plan<'a> {
    Neighbors {
        graph: &'a Adjacency,
        order: usize,
    },
    Blocks {
        graph: &'a Adjacency,
        order: usize,
        blocks: Blocks,
        /// For each vertex, its blocks in order, each with the vertex's edges in it.
        sizes: Vec<SmallVec<[(usize, usize); 2]>>,
        degrees: &'a [usize],
    },
    Everything {
        vertices: usize,
        order: usize,
    },
}

impl<'a> Plan<'a> {
    /// `degrees` are those of G_1; it is empty until they are known.
    pub(super) fn new(
        procedure: Procedure,
        graph: &'a Adjacency,
        order: usize,
        degrees: &'a [usize],
    ) -> Self {
        match procedure {
            Procedure::Pc => Self::Neighbors { graph, order },
            Procedure::Exhaustive => Self::Everything { vertices: graph.len(), order },
            Procedure::Upc => {
                let blocks = Blocks::new(graph.len(), |v| graph[v].iter().map(|&w| w as Vertex));
                let tally = |(v, row): (Vertex, &Vec<u32>)| {
                    let mut own: SmallVec<[usize; 16]> =
                        row.iter().map(|&w| blocks.of(v, w as Vertex)).collect();
                    own.sort_unstable();
                    own.chunk_by(|a, b| a == b).map(|same| (same[0], same.len())).collect()
                };
                let sizes = graph.par_iter().with_min_len(CHEAP).enumerate().map(tally).collect();
                Self::Blocks { graph, order, blocks, sizes, degrees }
            }
        }
    }

    /// The tests from `x` of its edges to `ends`. An end in no group needs no test from this side.
    /// With G_0, groups are split as the T-set rule allows.
    pub(super) fn groups<'b>(
        &'b self,
        x: Vertex,
        ends: Cow<'b, [u32]>,
        covariance_graph: Option<&Adjacency>,
    ) -> Vec<Group<'b>> {
        let groups = if ends.is_empty() { Vec::new() } else { self.whole_groups(x, ends) };
        match (self, covariance_graph) {
            (&Self::Blocks { order: order @ 2.., .. }, Some(graph)) => {
                groups.iter().flat_map(|group| group.components(graph, order)).collect()
            }
            _ => groups,
        }
    }

    fn whole_groups<'b>(&'b self, x: Vertex, ends: Cow<'b, [u32]>) -> Vec<Group<'b>> {
        let whole = |candidates: Cow<'b, [u32]>, targets: Cow<'b, [u32]>, order: usize| {
            Vec::from_iter((candidates.len() > order).then_some(Group { candidates, targets }))
        };
        match *self {
            Self::Neighbors { graph, order } => whole(graph[x].as_slice().into(), ends, order),
            Self::Everything { vertices, order } => {
                whole((0..vertices as u32).filter(|&w| w as Vertex != x).collect(), ends, order)
            }
            Self::Blocks { graph, order, ref blocks, ref sizes, degrees } => {
                let gives_sets = |v: Vertex, other: Vertex| {
                    degrees.is_empty() || degrees[v] <= CROWDED || (degrees[v], v) < (degrees[other], other)
                };
                // An end with fewer other neighbors in the block than `order` has had them all as one
                // set, which separates it from the far end. Then the edge is settled; a bridge is at once.
                let settles = |v: Vertex, other: Vertex, block: usize| {
                    let size = sizes[v][sizes[v].partition_point(|&(number, _)| number < block)].1;
                    size <= order && gives_sets(v, other)
                };
                let block = |w: &u32| blocks.of(x, *w as Vertex);
                let open = |w: &&u32| {
                    let y = **w as Vertex;
                    gives_sets(x, y) && !settles(x, y, block(w)) && !settles(y, x, block(w))
                };
                let mut targets: Vec<u32> = ends.iter().filter(open).copied().collect();
                if targets.is_empty() {
                    return Vec::new();
                }
                if sizes[x].len() == 1 {
                    return vec![Group { candidates: graph[x].as_slice().into(), targets: targets.into() }];
                }
                let mut candidates = graph[x].clone();
                targets.sort_by_key(block);
                candidates.sort_by_key(block);
                let group = |targets: &[u32]| {
                    let first = candidates.partition_point(|w| block(w) < block(&targets[0]));
                    let end = candidates.partition_point(|w| block(w) <= block(&targets[0]));
                    Group {
                        candidates: candidates[first..end].to_vec().into(),
                        targets: targets.to_vec().into(),
                    }
                };
                targets.chunk_by(|a, b| block(a) == block(b)).map(group).collect()
            }
        }
    }
}
