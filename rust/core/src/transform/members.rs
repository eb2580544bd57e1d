//! All the MAGs of a class, one at a time.
//!
//! Any two are joined by a series of equivalent MAGs, each made from the last by one move: a single mark is
//! changed (Zhang and Spirtes 2005), or a vertex joins or leaves the undirected part.

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashSet;

use super::class::{Class, implied_marks, representative};
use super::rules::Rules;
use crate::graph::Mark::{Arrow, Circle, Tail};
use crate::graph::{Graph, Link};
use crate::separation::check_mag;
use crate::{Control, Error, Result, Vertex};

/// A breadth-first search of the class that pauses at each new member.
pub struct Members {
    /// The marks that a member must have to be shown.
    shown: Graph,
    selection: bool,
    /// The arrowheads that identify the class.
    signature: Graph,
    /// The class's circles as (at, other end), in order.
    circles: Vec<(Vertex, Vertex)>,
    /// The members found, each as the circles that it makes arrowheads.
    found: Vec<FixedBitSet>,
    known: FxHashSet<FixedBitSet>,
    /// The member whose moves are being tried, its place in `found`, and its next move.
    current: Graph,
    position: usize,
    next_move: usize,
}

impl Members {
    /// The MAGs that have the marks of `graph`, which `Class::of` must accept. Without `selection`, only
    /// those with no undirected edge.
    pub fn new(graph: &Graph, selection: bool, control: &Control) -> Result<Self> {
        let Class { pag, member } = Class::of(graph, control)?;
        let signature = implied_marks(&member, Rules::ARROWHEADS, control)?;
        let filled = representative(graph);
        let current =
            if filled != member && belongs(&filled, &signature, control)? { filled } else { member };
        let circles_at = |v| pag.linked(v, |link| link.near == Circle).map(move |other| (v, other));
        let circles = pag.vertices().flat_map(circles_at).collect();
        let (found, known) = Default::default();
        Ok(Self {
            shown: graph.clone(),
            selection,
            signature,
            circles,
            found,
            known,
            current,
            position: 0,
            next_move: 0,
        })
    }

    pub fn next(&mut self, control: &Control) -> Result<Option<Graph>> {
        while let Some(member) = self.discover(control)? {
            let agrees = |(link, due): (&Link, &Link)| {
                (due.near == Circle || due.near == link.near) && (self.selection || !link.is_neighbor())
            };
            if member.vertices().all(|v| member.links(v).iter().zip(self.shown.links(v)).all(agrees)) {
                return Ok(Some(member));
            }
            let bytes = self.found.len() * 2 * (size_of::<FixedBitSet>() + 32 + self.circles.len() / 8);
            control.afford(
                bytes as f64,
                "searching the class for these marks",
                "ask about its own PAG, to_pag()",
            )?;
        }
        Ok(None)
    }

    fn discover(&mut self, control: &Control) -> Result<Option<Graph>> {
        if self.found.is_empty() {
            let mut heads = FixedBitSet::with_capacity(self.circles.len());
            heads.extend((0..self.circles.len()).filter(|&i| self.is_head(i)));
            self.record(heads);
            return Ok(Some(self.current.clone()));
        }
        while self.position < self.found.len() {
            while self.next_move < 2 * self.circles.len() {
                control.check()?;
                let changes = self.changes(self.next_move);
                let member = if changes.is_empty() { None } else { self.attempt(&changes, control)? };
                self.next_move += 1;
                if member.is_some() {
                    return Ok(member);
                }
            }
            (self.position, self.next_move) = (self.position + 1, 0);
            if let Some(heads) = self.found.get(self.position) {
                for (i, &(at, other)) in self.circles.iter().enumerate() {
                    self.current.set_mark(at, other, if heads[i] { Arrow } else { Tail });
                }
            }
        }
        Ok(None)
    }

    fn is_head(&self, circle: usize) -> bool {
        let (at, other) = self.circles[circle];
        self.current.mark(at, other) == Some(Arrow)
    }

    fn record(&mut self, heads: FixedBitSet) {
        self.known.insert(heads.clone());
        self.found.push(heads);
    }

    /// The circles that a move would turn over; none if it is plainly not allowed. Move `2i` turns circle `i`.
    /// If that is a vertex's first, move `2i + 1` turns all those on its edges to parents or neighbors.
    fn changes(&self, number: usize) -> Vec<usize> {
        let (circle, graph) = (number / 2, &self.current);
        let v = self.circles[circle].0;
        let link = |i: usize| graph.link(v, self.circles[i].1).expect("circles are on edges");
        let changes: Vec<usize> = if number.is_multiple_of(2) {
            Vec::from_iter((link(circle).far == Arrow).then_some(circle))
        } else if self.selection && (circle == 0 || self.circles[circle - 1].0 != v) {
            (circle..self.circles.len())
                .take_while(|&i| self.circles[i].0 == v)
                .filter(|&i| link(i).far == Tail)
                .collect()
        } else {
            return Vec::new();
        };
        // No unshielded collider may be made.
        let heads: Vec<Vertex> = graph.linked(v, |link| link.near == Arrow || link.is_neighbor()).collect();
        let shielded = changes.iter().all(|&i| graph.adjacent_to_all(self.circles[i].1, &heads));
        if shielded { changes } else { Vec::new() }
    }

    fn attempt(&mut self, changes: &[usize], control: &Control) -> Result<Option<Graph>> {
        let mut heads = self.found[self.position].clone();
        changes.iter().for_each(|&i| heads.toggle(i));
        if self.known.contains(&heads) {
            return Ok(None);
        }
        let mut graph = self.current.clone();
        for &i in changes {
            graph.set_mark(self.circles[i].0, self.circles[i].1, if heads[i] { Arrow } else { Tail });
        }
        if !belongs(&graph, &self.signature, control)? {
            return Ok(None);
        }
        self.record(heads);
        Ok(Some(graph))
    }
}

fn belongs(graph: &Graph, signature: &Graph, control: &Control) -> Result<bool> {
    match check_mag(graph, control) {
        Ok(()) => Ok(implied_marks(graph, Rules::ARROWHEADS, control)? == *signature),
        Err(Error::Graph(_)) => Ok(false),
        Err(other) => Err(other),
    }
}
