//! All the MAGs of a class, one at a time.
//!
//! Any two are joined by a series of equivalent MAGs, each made from the last by one move: a single mark is
//! changed (Zhang and Spirtes 2005), or a vertex joins or leaves the undirected part.

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;

use fixedbitset::FixedBitSet;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::class::{Class, implied_marks, representative};
use super::rules::Rules;
use crate::graph::Mark::{Arrow, Circle, Tail};
use crate::graph::{Graph, Mark};
use crate::separation::check_mag;
use crate::{Control, Error, Result, Vertex};

/// A search of the class that pauses at each new member. It goes first where fewer marks are unwanted.
pub struct Members {
    selection: bool,
    /// The arrowheads that identify the class.
    signature: Graph,
    /// The class's circles as (at, other end), in order, and the mark that is wanted for each.
    circles: Vec<(Vertex, Vertex)>,
    wanted: Vec<Mark>,
    /// The members found, each as the circles that it makes arrowheads.
    found: Vec<FixedBitSet>,
    known: FxHashSet<FixedBitSet>,
    tasks: BinaryHeap<Reverse<Task>>,
    /// The member whose moves are being tried, and its place in `found`.
    current: Graph,
    position: usize,
    /// How many graphs may be tried in a row without one to show, and how many have been.
    patience: usize,
    tried: usize,
}

/// Stands for the moves from one member, from `next_move` on, that lower, keep or raise its count of
/// unwanted marks.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Task {
    expected_unwanted: usize,
    member: usize,
    effect: Ordering,
    next_move: usize,
}

impl Members {
    /// The MAGs that have the marks of `graph`, which `Class::of` must accept. Without `selection`, only
    /// those with no undirected edge.
    ///
    /// If `graph` has more marks than its class, the next member can be hard to find. The search for it fails
    /// after trying graphs with `effort` vertices and edges in all.
    pub fn new(graph: &Graph, selection: bool, effort: usize, control: &Control) -> Result<Self> {
        let Class { pag, member } = Class::of(graph, control)?;
        let signature = implied_marks(&member, Rules::ARROWHEADS, control)?;
        let filled = representative(graph);
        let current =
            if filled != member && belongs(&filled, &signature, control)? { filled } else { member };
        let circles_at = |v| pag.linked(v, |link| link.near == Circle).map(move |other| (v, other));
        let circles: Vec<_> = pag.vertices().flat_map(circles_at).collect();
        let wanted: Vec<Mark> = circles.iter().filter_map(|&(at, other)| graph.mark(at, other)).collect();
        let narrowed = wanted.iter().any(|&mark| mark != Circle);
        let patience =
            if narrowed { 100 + effort / (graph.vertex_count() + graph.edge_count()) } else { usize::MAX };
        let (found, known, tasks) = Default::default();
        Ok(Self {
            selection,
            signature,
            circles,
            wanted,
            found,
            known,
            tasks,
            current,
            position: 0,
            patience,
            tried: 0,
        })
    }

    pub fn next(&mut self, control: &Control) -> Result<Option<Graph>> {
        if self.found.is_empty() {
            if !self.selection && self.current.vertices().any(|v| self.current.neighbors(v).next().is_some())
            {
                return Ok(None);
            }
            let mut heads = FixedBitSet::with_capacity(self.circles.len());
            heads.extend(
                self.circles.iter().positions(|&(at, other)| self.current.mark(at, other) == Some(Arrow)),
            );
            if self.record(heads) == 0 {
                return Ok(Some(self.current.clone()));
            }
        }
        self.tried = 0;
        while let Some(Reverse(mut task)) = self.tasks.pop() {
            if let Some((heads, member)) = self.advance(&mut task, control)? {
                self.tasks.push(Reverse(task));
                if self.record(heads) == 0 {
                    return Ok(Some(member));
                }
            }
        }
        Ok(None)
    }

    /// Files a new member, and returns how many of its marks are unwanted.
    fn record(&mut self, heads: FixedBitSet) -> usize {
        let unwanted = (0..self.circles.len()).filter(|&i| self.is_unwanted(i, heads[i])).count();
        for effect in [Ordering::Less, Ordering::Equal, Ordering::Greater] {
            if let Some(expected_unwanted) = unwanted.checked_add_signed(effect as isize) {
                self.tasks.push(Reverse(Task {
                    expected_unwanted,
                    member: self.found.len(),
                    effect,
                    next_move: 0,
                }));
            }
        }
        self.known.insert(heads.clone());
        self.found.push(heads);
        unwanted
    }

    fn is_unwanted(&self, circle: usize, head: bool) -> bool {
        self.wanted[circle] == if head { Tail } else { Arrow }
    }

    /// Tries the task's moves until one gives a new member.
    fn advance(&mut self, task: &mut Task, control: &Control) -> Result<Option<(FixedBitSet, Graph)>> {
        let start = &self.found[task.member];
        for i in start.symmetric_difference(&self.found[self.position]) {
            self.current.set_mark(self.circles[i].0, self.circles[i].1, if start[i] { Arrow } else { Tail });
        }
        self.position = task.member;
        while task.next_move < 2 * self.circles.len() {
            control.check()?;
            let changes = self.changes(task.next_move);
            task.next_move += 1;
            let unwanted =
                |turned: bool| changes.iter().filter(|&&i| self.is_unwanted(i, start[i] != turned)).count();
            if changes.is_empty() || unwanted(true).cmp(&unwanted(false)) != task.effect {
                continue;
            }
            let mut heads = start.clone();
            changes.iter().for_each(|&i| heads.toggle(i));
            if self.known.contains(&heads) {
                continue;
            }
            self.tried += 1;
            if self.tried > self.patience {
                let text = "the search for a MAG with all the marks of this graph gave up, as its class is too \
                            large; use to_pag() for the class itself";
                return Err(Error::graph(text, []));
            }
            let mut graph = self.current.clone();
            for &i in &changes {
                graph.set_mark(self.circles[i].0, self.circles[i].1, if heads[i] { Arrow } else { Tail });
            }
            if belongs(&graph, &self.signature, control)? {
                return Ok(Some((heads, graph)));
            }
        }
        Ok(None)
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
}

fn belongs(graph: &Graph, signature: &Graph, control: &Control) -> Result<bool> {
    match check_mag(graph, control) {
        Ok(()) => Ok(implied_marks(graph, Rules::ARROWHEADS, control)? == *signature),
        Err(Error::Graph(_)) => Ok(false),
        Err(other) => Err(other),
    }
}
