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

/// Each test says what `to` is to the vertex that holds the link.
impl Link {
    #[inline]
    pub fn is_parent(self) -> bool {
        self.near == Mark::Arrow && self.far == Mark::Tail
    }

    #[inline]
    pub fn is_child(self) -> bool {
        self.near == Mark::Tail && self.far == Mark::Arrow
    }

    #[inline]
    pub fn is_spouse(self) -> bool {
        self.near == Mark::Arrow && self.far == Mark::Arrow
    }

    #[inline]
    pub fn is_neighbor(self) -> bool {
        self.near == Mark::Tail && self.far == Mark::Tail
    }

    #[inline]
    pub fn is_circle(self) -> bool {
        self.near == Mark::Circle && self.far == Mark::Circle
    }

    #[inline]
    pub fn has_circle(self) -> bool {
        self.near == Mark::Circle || self.far == Mark::Circle
    }

    /// A child in some reading of the circles.
    #[inline]
    pub fn is_possible_child(self) -> bool {
        self.near != Mark::Arrow && self.far != Mark::Tail
    }

    #[inline]
    pub fn is_possible_parent(self) -> bool {
        self.near != Mark::Tail && self.far != Mark::Arrow
    }

    /// The same edge as `to` sees it, if `from` holds this link.
    #[inline]
    pub fn seen_from_far(self, from: Vertex) -> Self {
        Self { to: from, near: self.far, far: self.near }
    }

    /// A parent or a neighbor, or in a PAG surely one of the two.
    #[inline]
    pub fn is_anterior(self) -> bool {
        self.far == Mark::Tail
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Edge {
    pub a: Vertex,
    pub b: Vertex,
    pub at_a: Mark,
    pub at_b: Mark,
}

impl Edge {
    pub fn new(a: Vertex, at_a: Mark, at_b: Mark, b: Vertex) -> Self {
        Self { a, b, at_a, at_b }
    }

    pub fn directed(from: Vertex, to: Vertex) -> Self {
        Self::new(from, Mark::Tail, Mark::Arrow, to)
    }

    pub fn bidirected(a: Vertex, b: Vertex) -> Self {
        Self::new(a, Mark::Arrow, Mark::Arrow, b)
    }

    pub fn undirected(a: Vertex, b: Vertex) -> Self {
        Self::new(a, Mark::Tail, Mark::Tail, b)
    }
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

    pub fn vertices(&self) -> std::ops::Range<Vertex> {
        0..self.links.len()
    }

    pub fn edge_count(&self) -> usize {
        self.links.iter().map(Vec::len).sum::<usize>() / 2
    }

    /// The far ends of the links of `v` that `keep` accepts, in order.
    #[inline]
    pub fn linked(&self, v: Vertex, keep: impl Fn(Link) -> bool) -> impl Iterator<Item = Vertex> {
        self.links[v].iter().filter(move |&&link| keep(link)).map(|link| link.to)
    }

    pub fn parents(&self, v: Vertex) -> impl Iterator<Item = Vertex> {
        self.linked(v, Link::is_parent)
    }

    pub fn children(&self, v: Vertex) -> impl Iterator<Item = Vertex> {
        self.linked(v, Link::is_child)
    }

    pub fn spouses(&self, v: Vertex) -> impl Iterator<Item = Vertex> {
        self.linked(v, Link::is_spouse)
    }

    pub fn neighbors(&self, v: Vertex) -> impl Iterator<Item = Vertex> {
        self.linked(v, Link::is_neighbor)
    }

    /// The subgraph on the distinct vertices `kept`, in which vertex `i` is `kept[i]`.
    pub fn subgraph(&self, kept: &[Vertex]) -> Self {
        let mut renamed = vec![None; self.vertex_count()];
        for (new, &old) in kept.iter().enumerate() {
            renamed[old] = Some(new);
        }
        let links_of = |&old: &Vertex| {
            let mut links = Vec::with_capacity(self.links[old].len());
            links.extend(
                self.links[old].iter().filter_map(|link| Some(Link { to: renamed[link.to]?, ..*link })),
            );
            links.sort_unstable_by_key(|link| link.to);
            links
        };
        Self { links: kept.iter().map(links_of).collect() }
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

    /// Each link of `a`, with the link from `b` to the same vertex if there is one.
    #[inline]
    pub fn beside(&self, a: Vertex, b: Vertex) -> impl Iterator<Item = (Link, Option<Link>)> {
        let mut rest = self.links(b);
        self.links[a].iter().map(move |&link| (link, seek(&mut rest, link.to)))
    }

    /// Whether `v` is adjacent to every other vertex of the ascending list.
    #[inline]
    pub fn adjacent_to_all(&self, v: Vertex, ascending: &[Vertex]) -> bool {
        let mut rest = self.links(v);
        ascending.iter().all(|&w| w == v || seek(&mut rest, w).is_some())
    }

    /// The links from `a` and from `b` to each vertex that is adjacent to both.
    #[inline]
    pub fn triangles(&self, a: Vertex, b: Vertex) -> impl Iterator<Item = (Link, Link)> {
        let swap = self.links[b].len() < self.links[a].len();
        let pairs = if swap { self.beside(b, a) } else { self.beside(a, b) };
        pairs.filter_map(move |(link, other)| Some(if swap { (other?, link) } else { (link, other?) }))
    }

    /// The graph with the same adjacencies and new marks. `mark(v, link)` is the one at `v`.
    pub fn with_marks(&self, mark: impl Fn(Vertex, Link) -> Mark) -> Self {
        let links_of = |v: Vertex| {
            let marked = |&link: &Link| Link {
                to: link.to,
                near: mark(v, link),
                far: mark(link.to, link.seen_from_far(v)),
            };
            self.links[v].iter().map(marked).collect()
        };
        Self { links: self.vertices().map(links_of).collect() }
    }

    /// The graph less each edge for which `dropped(v, link)` holds at either end.
    pub fn without(&self, dropped: impl Fn(Vertex, Link) -> bool) -> Self {
        let stays = |v, link: Link| !dropped(v, link) && !dropped(link.to, link.seen_from_far(v));
        let links_of = |v: Vertex| self.links[v].iter().copied().filter(|&link| stays(v, link)).collect();
        Self { links: self.vertices().map(links_of).collect() }
    }

    /// The mark at `at` on its edge to `other`.
    #[inline]
    pub fn mark(&self, at: Vertex, other: Vertex) -> Option<Mark> {
        self.link(at, other).map(|link| link.near)
    }

    /// Sets the mark at `at` on its edge to `other`, which must exist.
    pub fn set_mark(&mut self, at: Vertex, other: Vertex, mark: Mark) {
        let (Ok(here), Ok(there)) = (self.position(at, other), self.position(other, at)) else {
            panic!("only an edge has marks")
        };
        self.links[at][here].near = mark;
        self.links[other][there].far = mark;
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

/// Finds the link to `to`, and drops it and those before it. In dense graphs it is nearly always the first.
#[inline]
fn seek(links: &mut &[Link], to: Vertex) -> Option<Link> {
    if links.first()?.to < to {
        *links = &links[links.partition_point(|link| link.to < to)..];
    }
    let (&link, rest) = links.split_first().filter(|(link, _)| link.to == to)?;
    *links = rest;
    Some(link)
}
