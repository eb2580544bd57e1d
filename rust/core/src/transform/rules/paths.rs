//! The rules that search for a path. Each sweep says whether it replaced a circle.

use super::routes::Routes;
use super::{Evidence, Orientation, Uncovered, is_open_triple};
use crate::graph::Mark::{Arrow, Circle, Tail};
use crate::graph::{Blocks, CardinalityOrder, Link};
use crate::separation::collider_path_into;
use crate::{Result, Vertex};

impl<E: Evidence> Orientation<'_, E> {
    /// On a discriminating path that ends `a <-* b o-* c`, a collider gives `a <-> b <-> c`, and otherwise
    /// `b -> c`.
    pub(super) fn rule_4(&mut self) -> Result<bool> {
        let mut changed = false;
        for c in self.graph.vertices() {
            if self.graph.parents(c).next().is_none() {
                continue;
            }
            for b in self.graph.linked(c, |link| link.far == Circle).collect::<Vec<_>>() {
                self.control.check()?;
                let ends = self.graph.triangles(b, c).filter(|(ba, ca)| ba.far == Arrow && ca.is_parent());
                let ends: Vec<Vertex> = ends.map(|(ba, _)| ba.to).collect();
                if ends.is_empty() || !self.is_circle(b, c) {
                    continue;
                }
                let Some(mut path) = collider_path_into(&self.graph, &ends, c) else { continue };
                let a = path[path.len() - 1];
                path.extend([b, c]);
                let Some(collider) = self.evidence.is_discriminated_collider(&path)? else { continue };
                if collider {
                    self.set(b, a, Arrow);
                }
                self.set(b, c, if collider { Arrow } else { Tail });
                self.set(c, b, Arrow);
                self.propagate()?;
                changed = true;
            }
        }
        Ok(changed)
    }

    /// Every edge of an uncovered cycle of `o-o` edges is undirected. Chordal parts have no such cycle.
    pub(super) fn rule_5(&mut self) -> Result<bool> {
        let suspects = CardinalityOrder::new(&self.graph, Link::is_circle).violations();
        if suspects.is_empty() {
            return Ok(false);
        }
        let before = self.graph.clone();
        let blocks = Blocks::new(before.vertex_count(), |v| before.linked(v, Link::is_circle));
        // Rules 6 and 7 finish the cycles that meet an undirected one, so without them those are searched too.
        let spreads = self.rules.has(6) && self.rules.has(7);
        let (mut search, mut changed) = (Uncovered::default(), false);
        for a in suspects {
            for b in before.linked(a, Link::is_circle) {
                self.control.check()?;
                let graph = if spreads { &self.graph } else { &before };
                let follow = |v, link: Link| link.is_circle() && blocks.of(v, link.to) == blocks.of(a, b);
                let closes = |last, v| v == a && is_open_triple(graph, self.evidence, last, a, b);
                if graph.link(a, b).is_some_and(Link::is_circle)
                    && search.search(graph, self.evidence, (a, b), follow, closes)
                {
                    for (v, w) in search.found() {
                        changed |= self.set(v, w, Tail) | self.set(w, v, Tail);
                    }
                    self.propagate()?;
                }
            }
        }
        Ok(changed)
    }

    /// `a o-> c` becomes `a -> c` if a is sure to have a directed path to c.
    pub(super) fn rules_9_and_10(&mut self) -> Result<()> {
        let partly = |link: Link| (link.near, link.far) == (Circle, Arrow);
        let from = |a| self.graph.linked(a, partly).map(move |c| (a, c));
        let branching = |&a: &Vertex| self.graph.linked(a, Link::is_possible_child).nth(1).is_some();
        let mut open: Vec<(Vertex, Vertex)> =
            self.graph.vertices().filter(branching).flat_map(from).collect();
        if open.is_empty() {
            return Ok(());
        }
        let mut routes = Routes::new(&self.graph);
        open.sort_by_key(|&(_, c)| routes.depth(c));
        loop {
            let mut left = Vec::new();
            for (position, &(a, c)) in open.iter().enumerate() {
                self.control.check()?;
                let goal = position % Routes::BATCH;
                if goal == 0 {
                    routes.aim_at(&open[position..open.len().min(position + Routes::BATCH)]);
                }
                if !self.is_circle(a, c) {
                    continue;
                }
                if self.rules.has(9) && self.rule_9(&mut routes, goal, a, c)
                    || self.rules.has(10) && self.rule_10(&mut routes, goal, a, c)
                {
                    self.set(a, c, Tail);
                    self.propagate()?;
                } else {
                    left.push((a, c));
                }
            }
            if left.len() == open.len() {
                return Ok(());
            }
            open = left;
        }
    }

    /// An uncovered, potentially directed path leads from a to c, and its second vertex is not adjacent to c.
    fn rule_9(&self, routes: &mut Routes, goal: usize, a: Vertex, c: Vertex) -> bool {
        let graph = &self.graph;
        graph.linked(c, Link::is_possible_parent).nth(1).is_some()
            && graph.linked(a, Link::is_possible_child).any(|b| {
                is_open_triple(graph, self.evidence, c, a, b)
                    && routes.lead(graph, self.evidence, goal, [a, b, c], |v| v == c)
            })
    }

    /// Two such paths lead from a to parents of c, and their second vertices are not adjacent.
    fn rule_10(&self, routes: &mut Routes, goal: usize, a: Vertex, c: Vertex) -> bool {
        let graph = &self.graph;
        if graph.parents(c).nth(1).is_none() {
            return false;
        }
        let is_parent = |v| graph.link(v, c).is_some_and(Link::is_child);
        let mut seconds: Vec<Vertex> = Vec::new();
        graph.linked(a, Link::is_possible_child).any(|b| {
            if b == c || !routes.lead(graph, self.evidence, goal, [a, b, c], is_parent) {
                return false;
            }
            seconds.push(b);
            seconds.iter().any(|&other| is_open_triple(graph, self.evidence, other, a, b))
        })
    }
}
