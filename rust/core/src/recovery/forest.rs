//! The strongest spanning forest of the likely edges, which finds routes of any length.
//!
//! Along a chain of strong edges, distant variables stay correlated. The product of the correlations on the
//! forest's path between two variables is what that chain alone would give them.

use super::network::Network;
use crate::Vertex;

#[derive(Clone, Copy, Default)]
struct Node {
    root: u32,
    parent: u32,
    /// An ancestor placed so that any depth is reached in logarithmically many steps (Myers' jump pointers).
    jump: u32,
    depth: u32,
    /// The product of the correlations on the path from the root: the log of its size, and its sign.
    log_size: f64,
    negative: bool,
}

pub(super) struct Forest {
    nodes: Vec<Node>,
    log_floor: f64,
}

/// The first step from one end of a path, and the product of the correlations from there to the other end.
#[derive(Clone, Copy)]
pub(super) struct Route {
    pub step: Vertex,
    pub onward: f64,
}

impl Forest {
    /// Prim's algorithm on the ties that are likelier than not. Paths with a product under `floor` will not count.
    pub(super) fn new(network: &Network, floor: f64) -> Self {
        let p = network.vertex_count();
        let (mut nodes, mut placed) = (vec![Node::default(); p], vec![false; p]);
        let mut frontier = std::collections::BinaryHeap::new();
        for root in 0..p as u32 {
            frontier.push((0, root, root, false));
            while let Some((size, v, parent, negative)) = frontier.pop() {
                if std::mem::replace(&mut placed[v as Vertex], true) {
                    continue;
                }
                let above = nodes[parent as Vertex];
                let far = nodes[above.jump as Vertex];
                let evenly_spaced = || above.depth - far.depth == far.depth - nodes[far.jump as Vertex].depth;
                nodes[v as Vertex] = match v == root {
                    true => Node { root, parent, jump: root, ..Node::default() },
                    false => Node {
                        root,
                        parent,
                        jump: if evenly_spaced() { far.jump } else { parent },
                        depth: above.depth + 1,
                        log_size: above.log_size + f64::from(f32::from_bits(size).max(1e-6).ln()),
                        negative: above.negative != negative,
                    },
                };
                let onward = network
                    .ties(v as Vertex)
                    .iter()
                    .filter(|tie| tie.probability > 0.5 && !placed[tie.to as Vertex]);
                frontier.extend(
                    onward.map(|tie| ((tie.marginal.abs() as f32).to_bits(), tie.to, v, tie.marginal < 0.0)),
                );
            }
        }
        Self { nodes, log_floor: floor.ln() }
    }

    /// The route from each end, if the path between them has several edges and counts.
    pub(super) fn routes(&self, ends: [Vertex; 2]) -> Option<[Route; 2]> {
        let ([a, b], log_floor) = (ends.map(|end| self.nodes[end]), self.log_floor);
        let adjacent = a.parent as Vertex == ends[1] || b.parent as Vertex == ends[0];
        if a.root != b.root || adjacent || -(a.log_size - b.log_size).abs() < log_floor {
            return None;
        }
        let meeting = self.meeting(ends[0], ends[1])?;
        let top = self.nodes[meeting];
        let log_size = a.log_size + b.log_size - 2.0 * top.log_size;
        let route = |from: Vertex, to: Vertex| {
            let step = if from == meeting {
                self.ancestor(to, top.depth + 1)
            } else {
                self.nodes[from].parent as Vertex
            };
            let size = (log_size + (self.nodes[from].log_size - self.nodes[step].log_size).abs()).exp();
            Route {
                step,
                onward: if self.nodes[step].negative == self.nodes[to].negative { size } else { -size },
            }
        };
        (log_size >= log_floor).then(|| [route(ends[0], ends[1]), route(ends[1], ends[0])])
    }

    fn ancestor(&self, mut v: Vertex, depth: u32) -> Vertex {
        while self.nodes[v].depth > depth {
            let Node { jump, parent, .. } = self.nodes[v];
            v = if self.nodes[jump as Vertex].depth >= depth { jump } else { parent } as Vertex;
        }
        v
    }

    /// The deepest common ancestor; `None` once the path to it is known to fall below the floor.
    fn meeting(&self, a: Vertex, b: Vertex) -> Option<Vertex> {
        let (depth, sizes) =
            (self.nodes[a].depth.min(self.nodes[b].depth), self.nodes[a].log_size + self.nodes[b].log_size);
        let (mut a, mut b) = (self.ancestor(a, depth), self.ancestor(b, depth));
        while a != b {
            let (x, y) = (self.nodes[a], self.nodes[b]);
            if sizes - x.log_size - y.log_size < self.log_floor {
                return None;
            }
            (a, b) = if x.jump == y.jump {
                (x.parent as Vertex, y.parent as Vertex)
            } else {
                (x.jump as Vertex, y.jump as Vertex)
            };
        }
        Some(a)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::super::network::Tie;
    use super::*;

    proptest! {
        #[test]
        fn routes_are_the_products_along_a_tree(links in prop::collection::vec((0usize..3, 0.5..0.99f64, any::<bool>()), 2..40)) {
            let p = links.len() + 1;
            let mut network = Network::new(p);
            // Each vertex hangs on one of the three before it. `products[v][w]` is along the path.
            let mut products = vec![vec![1.0; p]; p];
            for (v, &(back, size, negative)) in (1..).zip(&links) {
                let (parent, marginal) = ((v - 1usize).saturating_sub(back), if negative { -size } else { size });
                network.set(v, Tie { to: parent as u32, probability: 1.0, direct: 0.0, marginal });
                (0..v).for_each(|w| {
                    products[v][w] = marginal * products[parent][w];
                    products[w][v] = products[v][w];
                });
            }
            let forest = Forest::new(&network, 0.0);
            for (a, b) in (0..p).flat_map(|a| (0..a).map(move |b| (a, b))) {
                let adjacent = network.ties(a).iter().any(|tie| tie.to as Vertex == b);
                let routes = forest.routes([a, b]);
                prop_assert_eq!(routes.is_none(), adjacent);
                for (route, (from, to)) in routes.into_iter().flatten().zip([(a, b), (b, a)]) {
                    prop_assert!((route.onward / products[route.step][to] - 1.0).abs() < 1e-4);
                    prop_assert!((route.onward * products[from][route.step] / products[from][to] - 1.0).abs() < 1e-4);
                }
            }
        }
    }
}
