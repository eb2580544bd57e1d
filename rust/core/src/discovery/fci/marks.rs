//! Marks that are added a few at a time, and taken back if no MAG could have them with the others.

use rustc_hash::FxHashSet;

use crate::Vertex;
use crate::discovery::knowledge::{Knowledge, Pair};
use crate::graph::Mark::{Arrow, Circle, Tail};
use crate::graph::{Graph, Link, Mark, Visited};

/// A mark, at the first vertex on its edge to the second.
pub(super) type Claim = (Vertex, Vertex, Mark);

/// The claims that make `a -> b`.
pub(super) fn arrow(a: Vertex, b: Vertex) -> [Claim; 2] {
    [(b, a, Arrow), (a, b, Tail)]
}

/// The claims that make `a *-> b <-* c`.
pub(super) fn collider([a, b, c]: [Vertex; 3]) -> [Claim; 2] {
    [(b, a, Arrow), (b, c, Arrow)]
}

/// Every tail faces an arrowhead, and no directed path leads where an arrowhead or the knowledge says that
/// none does. The circles can therefore always be filled in to give an ancestral graph.
pub(super) struct Marks<'a> {
    pub graph: Graph,
    /// The unshielded triples that are to stay no colliders, each with its lower end first.
    noncolliders: FxHashSet<[Vertex; 3]>,
    knowledge: &'a Knowledge,
    /// The circles that the current attempt has replaced.
    added: Vec<Pair>,
    below: Visited,
    above: Visited,
}

impl<'a> Marks<'a> {
    /// Every edge of `skeleton` is `o-o`.
    pub fn new(skeleton: &Graph, knowledge: &'a Knowledge) -> Self {
        Self {
            graph: skeleton.clone(),
            noncolliders: FxHashSet::default(),
            knowledge,
            added: Vec::new(),
            below: Visited::new(skeleton.vertex_count()),
            above: Visited::new(skeleton.vertex_count()),
        }
    }

    /// Adds the claims and what follows from them, unless that would contradict another mark, or make a
    /// collider of a triple that is to stay none. Says whether it did.
    pub fn try_with_consequences(&mut self, claims: &[Claim]) -> bool {
        let holds = self.set_all(claims) && self.propagate() && self.is_ancestral();
        self.keep_if(holds)
    }

    /// Adds the claims alone, whatever colliders they make, unless they contradict another mark.
    pub fn try_alone(&mut self, claims: &[Claim]) -> bool {
        let holds = self.set_all(claims) && self.is_ancestral();
        self.keep_if(holds)
    }

    /// Keeps the unshielded triple from being a collider, now and later, unless the marks already rule that
    /// out.
    pub fn try_noncollider(&mut self, [a, b, c]: [Vertex; 3]) {
        let holds = match [a, c].map(|end| self.graph.mark(b, end) == Some(Arrow)) {
            [true, _] => self.try_with_consequences(&arrow(b, c)),
            [_, true] => self.try_with_consequences(&arrow(b, a)),
            _ => true,
        };
        if holds {
            self.noncolliders.insert([a, b, c]);
        }
    }

    fn keep_if(&mut self, holds: bool) -> bool {
        if !holds {
            self.added.iter().for_each(|&(at, other)| self.graph.set_mark(at, other, Circle));
        }
        self.added.clear();
        holds
    }

    fn set_all(&mut self, claims: &[Claim]) -> bool {
        claims.iter().all(|&(at, other, mark)| match self.graph.mark(at, other) {
            Some(Circle) => {
                self.graph.set_mark(at, other, mark);
                self.added.push((at, other));
                true
            }
            present => present == Some(mark),
        })
    }

    /// Zhang's rules 1 and 2 for each added mark, and for those that they add.
    fn propagate(&mut self) -> bool {
        let (mut next, mut claims) = (0, Vec::new());
        while let Some(&(b, a)) = self.added.get(next) {
            next += 1;
            let graph = &self.graph;
            let is_head = graph.mark(b, a) == Some(Arrow);
            for (to_c, from_a) in graph.beside(b, a).filter(|(link, _)| link.to != a) {
                let c = to_c.to;
                match from_a {
                    None if is_head && self.noncolliders.contains(&[a.min(c), b, a.max(c)]) => {
                        claims.extend(arrow(b, c));
                    }
                    None => {}
                    Some(from_a) => {
                        // a *-> b -> c, or c -> a *-> b.
                        if is_head && to_c.is_child() {
                            claims.push((c, a, Arrow));
                        }
                        if is_head && from_a.is_parent() {
                            claims.push((b, c, Arrow));
                        }
                        // b -> a *-> c, or c *-> b -> a.
                        if !is_head && from_a.far == Arrow {
                            claims.push((c, b, Arrow));
                        }
                        if !is_head && to_c.near == Arrow {
                            claims.push((a, c, Arrow));
                        }
                    }
                }
            }
            if !self.set_all(&claims) {
                return false;
            }
            claims.clear();
        }
        true
    }

    fn is_ancestral(&mut self) -> bool {
        (0..self.added.len()).all(|i| match self.added[i] {
            (at, other) if self.graph.mark(at, other) == Some(Tail) => self.allows_arrow(at, other),
            (at, other) => {
                reach(&self.graph, at, Link::is_child, &mut self.below);
                !self.below.contains(other)
            }
        })
    }

    /// Whether every ancestor of `a` may be one of every descendant of `b`.
    fn allows_arrow(&mut self, a: Vertex, b: Vertex) -> bool {
        let Self { graph, knowledge, below, above, .. } = self;
        let effects = reach(graph, b, Link::is_child, below);
        let causes = reach(graph, a, Link::is_parent, above);
        let has_arrowhead_above =
            |&w: &Vertex| graph.linked(w, |link| link.far == Arrow).any(|u| above.contains(u));
        let is_forbidden = |&w: &Vertex| causes.iter().any(|&u| knowledge.cause_forbidden(u, w));
        !(effects.iter().any(has_arrowhead_above)
            || knowledge.concerns_causes() && effects.iter().any(is_forbidden))
    }
}

/// The vertices that `follow` leads to from `start`, itself included, as a list and in `seen`.
fn reach(graph: &Graph, start: Vertex, follow: fn(Link) -> bool, seen: &mut Visited) -> Vec<Vertex> {
    seen.clear();
    seen.insert(start);
    let (mut found, mut next) = (vec![start], 0);
    while let Some(&v) = found.get(next) {
        next += 1;
        found.extend(graph.linked(v, follow).filter(|&w| seen.insert(w)));
    }
    found
}
