//! A graph with at most one edge on each pair and a mark at each end of an edge.

use crate::{Error, Result, Vertex};

/// The discriminants are the codes that cross to Python.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[repr(u8)]
pub enum Mark {
    Tail = 0,
    Arrow = 1,
    Circle = 2,
}

/// An edge as one of its ends sees it: `near` is the mark at that end, `far` the mark at `to`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Link {
    pub to: Vertex,
    pub near: Mark,
    pub far: Mark,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Edge {
    pub a: Vertex,
    pub b: Vertex,
    pub at_a: Mark,
    pub at_b: Mark,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Graph {
    /// Each list is sorted by `to`, and every edge stands in the lists of both its ends.
    links: Vec<Vec<Link>>,
}

impl Graph {
    pub fn empty(vertices: usize) -> Self {
        Self { links: vec![Vec::new(); vertices] }
    }

    /// An edge given twice counts once. Loops, and two different edges on a pair, are errors.
    pub fn from_edges(vertices: usize, edges: impl IntoIterator<Item = Edge>) -> Result<Self> {
        let mut graph = Self::empty(vertices);
        for Edge { a, b, at_a, at_b } in edges {
            if a == b {
                return Err(Error::graph("an edge joins {0} to itself; remove it", [a]));
            }
            graph.links[a].push(Link { to: b, near: at_a, far: at_b });
            graph.links[b].push(Link { to: a, near: at_b, far: at_a });
        }
        for (v, links) in graph.links.iter_mut().enumerate() {
            links.sort_unstable_by_key(|link| link.to);
            links.dedup();
            if let Some(pair) = links.windows(2).find(|pair| pair[0].to == pair[1].to) {
                return Err(Error::graph("two edges join {0} and {1}; keep one", [v, pair[0].to]));
            }
        }
        Ok(graph)
    }

    pub fn vertex_count(&self) -> usize {
        self.links.len()
    }

    #[inline]
    pub fn links(&self, v: Vertex) -> &[Link] {
        &self.links[v]
    }

    /// The edge between `a` and `b` as `a` sees it.
    #[inline]
    pub fn link(&self, a: Vertex, b: Vertex) -> Option<Link> {
        self.position(a, b).ok().map(|index| self.links[a][index])
    }

    #[inline]
    pub fn adjacent(&self, a: Vertex, b: Vertex) -> bool {
        self.position(a, b).is_ok()
    }

    /// Each edge once, with `a < b`, in order.
    pub fn edges(&self) -> impl Iterator<Item = Edge> + '_ {
        self.links.iter().enumerate().flat_map(|(a, links)| {
            let later = links.iter().filter(move |link| link.to > a);
            later.map(move |link| Edge { a, b: link.to, at_a: link.near, at_b: link.far })
        })
    }

    /// Adds the edge, or replaces the one on its pair.
    pub fn set_edge(&mut self, Edge { a, b, at_a, at_b }: Edge) {
        for (from, to, near, far) in [(a, b, at_a, at_b), (b, a, at_b, at_a)] {
            let link = Link { to, near, far };
            match self.position(from, to) {
                Ok(index) => self.links[from][index] = link,
                Err(index) => self.links[from].insert(index, link),
            }
        }
    }

    pub fn remove_edge(&mut self, a: Vertex, b: Vertex) {
        for (from, to) in [(a, b), (b, a)] {
            if let Ok(index) = self.position(from, to) {
                self.links[from].remove(index);
            }
        }
    }

    #[inline]
    fn position(&self, a: Vertex, b: Vertex) -> std::result::Result<usize, usize> {
        self.links[a].binary_search_by_key(&b, |link| link.to)
    }
}
