//! Zhang's (2008) ten orientation rules, which turn a skeleton and its colliders into a PAG.
//!
//! A rule only ever replaces a circle. `local` has the rules that each new mark sets off at once; `paths` has
//! those that search, and sweep the remaining circles.

mod local;
mod paths;
mod routes;
mod uncovered;

use std::collections::VecDeque;

use crate::graph::{Graph, Link, Mark};
use crate::{Control, Result, Vertex};

pub(super) use uncovered::Uncovered;

/// What the rules need to know beyond the marks.
pub trait Evidence {
    /// Whether an unshielded triple that shows no collider is known to be none.
    fn is_noncollider(&self, _a: Vertex, _b: Vertex, _c: Vertex) -> bool {
        true
    }

    /// Whether the last vertex but one of a discriminating path is a collider on it, if that is known.
    fn is_discriminated_collider(&mut self, path: &[Vertex]) -> Result<Option<bool>>;
}

/// The evidence of a graph that shows all its colliders.
pub struct Marked<'a>(pub &'a Graph);

impl Evidence for Marked<'_> {
    fn is_discriminated_collider(&mut self, path: &[Vertex]) -> Result<Option<bool>> {
        let &[.., a, b, c] = path else { return Ok(None) };
        Ok(Some([a, c].iter().all(|&end| self.0.mark(b, end) == Some(Mark::Arrow))))
    }
}

/// A set of rules, by Zhang's numbers.
#[derive(Clone, Copy)]
pub struct Rules(u16);

impl Rules {
    pub const ALL: Self = Self::of(&[1, 2, 3, 4, 5, 6, 7, 8, 9, 10]);
    /// These find every arrowhead, and so tell classes apart.
    pub const ARROWHEADS: Self = Self::of(&[1, 2, 3, 4]);
    pub const NO_SELECTION: Self = Self::of(&[1, 2, 3, 4, 8, 9, 10]);

    pub const fn of(numbers: &[u8]) -> Self {
        match numbers {
            [] => Self(0),
            [number, rest @ ..] => Self(1 << *number | Self::of(rest).0),
        }
    }

    fn has(self, number: u8) -> bool {
        self.0 >> number & 1 == 1
    }
}

/// A graph whose circles are being replaced.
pub struct Orientation<'a, E> {
    graph: Graph,
    evidence: &'a mut E,
    rules: Rules,
    control: &'a Control,
    /// For each vertex, the other ends of the edges that may still have a circle at it.
    circles: Vec<Vec<Vertex>>,
    /// For each vertex, how many of its edges have a circle at either end, and the other ends of those that may.
    open: Vec<(usize, Vec<Vertex>)>,
    /// Marks, as (at, other end), whose consequences are still to be drawn.
    pending: VecDeque<(Vertex, Vertex)>,
    /// Those that are still to be looked at in their triangles, which costs more.
    unchecked: VecDeque<(Vertex, Vertex)>,
}

impl<'a, E: Evidence> Orientation<'a, E> {
    /// `graph` already shows its unshielded colliders.
    pub fn new(graph: Graph, evidence: &'a mut E, rules: Rules, control: &'a Control) -> Self {
        let ends = |v, circle| graph.linked(v, move |link| (link.near == Mark::Circle) == circle);
        let circles = graph.vertices().map(|v| ends(v, true).collect()).collect();
        let pending = graph.vertices().flat_map(|v| ends(v, false).map(move |other| (v, other))).collect();
        let open = graph.vertices().map(|v| Vec::from_iter(graph.linked(v, Link::has_circle)));
        let open = open.map(|others| (others.len(), others)).collect();
        Self { graph, evidence, rules, control, circles, open, pending, unchecked: VecDeque::new() }
    }

    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    pub fn into_graph(self) -> Graph {
        self.graph
    }

    /// Puts `mark` at `at` on its edge to `other` if a circle is there, and says whether it was.
    pub fn set(&mut self, at: Vertex, other: Vertex, mark: Mark) -> bool {
        let open = self.is_circle(at, other);
        if open {
            self.graph.set_mark(at, other, mark);
            self.pending.push_back((at, other));
            if !self.is_circle(other, at) {
                [at, other].into_iter().for_each(|end| self.open[end].0 -= 1);
            }
        }
        open
    }

    /// Applies the rules until none applies.
    pub fn close(&mut self) -> Result<()> {
        self.propagate()?;
        if self.rules.has(3) {
            self.rule_3()?;
            self.propagate()?;
        }
        while self.rules.has(4) && self.rule_4()? {}
        while self.rules.has(5) && self.rule_5()? {}
        if self.rules.has(9) || self.rules.has(10) {
            self.rules_9_and_10()?;
        }
        Ok(())
    }

    fn is_circle(&self, at: Vertex, other: Vertex) -> bool {
        self.graph.mark(at, other) == Some(Mark::Circle)
    }
}

/// Whether `a`, `b`, `c` is an unshielded triple known to be no collider, given that its marks show none.
fn is_open_triple(graph: &Graph, evidence: &impl Evidence, a: Vertex, b: Vertex, c: Vertex) -> bool {
    a != c && !graph.adjacent(a, c) && evidence.is_noncollider(a, b, c)
}
