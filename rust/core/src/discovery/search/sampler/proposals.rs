//! The edits that a chain proposes. Each function returns `None` if its edit cannot be made here.
//!
//! An edit of one pair is its own inverse. The larger edits add every edge that the change might call for,
//! and leave it to backward elimination to drop those that are needless.

use rand::RngExt;
use rand::seq::{IndexedRandom, IteratorRandom, SliceRandom};
use rand_pcg::Pcg64Mcg;

use super::super::score::Vertices;
use super::super::tuning::MOST_CHILDREN;
use super::dag::Dag;
use crate::Vertex;

/// How an edit is to be judged.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Judge {
    AsItIs,
    AfterElimination,
}

pub struct Proposer<'p, 'a> {
    pub dag: &'p mut Dag<'a>,
    pub random: &'p mut Pcg64Mcg,
}

impl Proposer<'_, '_> {
    /// Toggles the edge `a -> b`, reverses it, toggles a confounder of the pair, or trades one for the other.
    pub fn on_pair(&mut self, a: Vertex, b: Vertex) -> Option<Judge> {
        let dag = &mut *self.dag;
        let may_confound = !dag.is_hidden(a) && !dag.is_hidden(b) && dag.nodes.len() > dag.observed;
        let confounder = dag.hidden_parents(a).find(|&h| dag.is_pair_confounder(h) && dag.has(h, b));
        match (self.random.random_range(0..if may_confound { 8 } else { 6 }), confounder) {
            (0..4, _) if dag.has(a, b) => dag.remove(a, b),
            (0..4, _) => self.add(a, b)?,
            (4..6, _) if dag.has(a, b) => self.reverse(a, b)?,
            (4..6, _) if dag.has(b, a) => self.reverse(b, a)?,
            (6, Some(hidden)) => dag.remove(hidden, a),
            (6, None) => self.confound(&[a, b]).map(drop)?,
            (7, Some(hidden)) if !dag.has(a, b) => {
                dag.remove(hidden, a);
                self.add(a, b)?;
            }
            (7, None) if dag.has(a, b) => {
                dag.remove(a, b);
                self.confound(&[a, b])?;
            }
            _ => return None,
        }
        Some(Judge::AsItIs)
    }

    /// One of the larger edits, at or next to `v`.
    pub fn around(&mut self, v: Vertex) -> Option<Judge> {
        let may_hide = self.dag.nodes.len() > self.dag.observed;
        match self.random.random_range(0..if may_hide { 20 } else { 9 }) {
            0..7 => return self.reverse_with_parents(v),
            7..9 => return self.swap_parent(v).map(|()| Judge::AsItIs),
            9..11 => self.trade_with_parents(v)?,
            11..15 => self.hide_common_cause(v)?,
            choice => {
                let near = self.dag.around(v).chain([v]).filter(|&u| self.dag.is_hidden(u));
                let hidden = near.choose(self.random)?;
                match choice {
                    15 => self.dissolve(hidden)?,
                    _ => self.rewire_hidden(hidden)?,
                }
            }
        }
        Some(Judge::AfterElimination)
    }

    fn add(&mut self, parent: Vertex, child: Vertex) -> Option<()> {
        self.dag.add(parent, child).then_some(())
    }

    /// Adds those of the edges that are allowed. Elimination cannot judge that of a regime, so it is left to
    /// chance.
    fn add_all(&mut self, parents: &[Vertex], child: Vertex) {
        for &parent in parents {
            if !self.dag.problem.data.is_regime(parent) || self.one_in(2) {
                self.dag.add(parent, child);
            }
        }
    }

    fn reverse(&mut self, parent: Vertex, child: Vertex) -> Option<()> {
        self.dag.remove(parent, child);
        self.add(child, parent)
    }

    fn confound(&mut self, children: &[Vertex]) -> Option<Vertex> {
        let hidden = self.dag.new_hidden(children[0])?;
        let added = children.iter().filter(|&&child| self.dag.add(hidden, child)).count();
        (added > 1).then_some(hidden)
    }

    fn parent_of(&mut self, v: Vertex) -> Option<Vertex> {
        self.dag.nodes[v].parents.choose(self.random).copied()
    }

    fn one_in(&mut self, count: u32) -> bool {
        self.random.random_ratio(1, count)
    }

    /// Reverses an edge into `v`, and offers each end the parents of the other.
    fn reverse_with_parents(&mut self, v: Vertex) -> Option<Judge> {
        let u = self.parent_of(v)?;
        self.dag.remove(u, v);
        let (of_u, of_v) = (self.dag.parents(u), self.dag.parents(v));
        self.add(v, u)?;
        if of_u.len() == of_v.len() && of_u.iter().all(|parent| of_v.contains(parent)) {
            return Some(Judge::AsItIs);
        }
        let choice = self.random.random_range(0..4);
        if choice != 1 {
            self.add_all(&of_v, u);
        }
        if choice != 2 {
            self.add_all(&of_u, v);
        }
        for &parent in of_u.iter().chain(&of_v).filter(|_| choice == 3) {
            if self.dag.is_hidden(parent) && self.one_in(2) {
                self.dag.remove(parent, if self.random.random() { u } else { v });
            }
        }
        Some(Judge::AfterElimination)
    }

    /// Replaces a parent of `v` by a vertex next to that parent.
    fn swap_parent(&mut self, v: Vertex) -> Option<()> {
        let old = self.parent_of(v)?;
        let new = self.dag.around(old).filter(|&u| u != v && !self.dag.has(u, v)).choose(self.random)?;
        self.dag.remove(old, v);
        self.dag.remove(v, new);
        self.add(new, v)
    }

    /// Replaces an edge into `v` by a confounder, and may offer each end the parents of the other.
    fn trade_with_parents(&mut self, v: Vertex) -> Option<()> {
        let u = self.parent_of(v).filter(|&u| u.max(v) < self.dag.observed)?;
        self.dag.remove(u, v);
        let observed =
            |w: Vertex| self.dag.nodes[w].parents().filter(|&x| !self.dag.is_hidden(x)).collect::<Vertices>();
        let (of_u, of_v) = (observed(u), observed(v));
        self.confound(&[u, v])?;
        if self.one_in(2) {
            self.add_all(&of_u, v);
        }
        if self.one_in(2) {
            self.add_all(&of_v, u);
        }
        Some(())
    }

    /// Observed vertices around `v` that might share a hidden parent: a clique, `v` with its children, or a
    /// whole neighborhood.
    fn possible_siblings(&mut self, v: Vertex) -> Vertices {
        let dag = &*self.dag;
        let mut near: Vertices = dag.around(v).collect();
        let mut group = Vertices::from_slice(&[v]);
        match self.random.random_range(0..30) {
            0..19 => {
                near.shuffle(self.random);
                let size = self.random.random_range(2..5) + self.random.random_range(0..2);
                for u in near.into_iter().filter(|&u| !dag.is_hidden(u)) {
                    if group.len() < size && group.iter().all(|&w| dag.around(w).any(|x| x == u)) {
                        group.push(u);
                    }
                }
            }
            19..28 => {
                let share = if self.random.random() { 1.0 } else { 0.67 };
                group.extend(near.into_iter().filter(|&u| !dag.has(u, v) && self.random.random_bool(share)));
            }
            28 => group.extend(near),
            _ => group.extend(near.iter().flat_map(|&u| dag.around(u).chain([u]))),
        }
        group.retain(|&mut u| u < dag.problem.data.variable_count());
        group.sort_unstable();
        group.dedup();
        group
    }

    /// Puts a new hidden parent over a group, in place of the edges within it. The parents that members
    /// share mostly become its parents, and sometimes all their parents do.
    fn hide_common_cause(&mut self, v: Vertex) -> Option<()> {
        let group =
            Some(self.possible_siblings(v)).filter(|group| (2..=MOST_CHILDREN).contains(&group.len()))?;
        let mut outside: Vertices = group.iter().flat_map(|&u| self.dag.nodes[u].parents()).collect();
        outside.retain(|&mut parent| !group.contains(&parent) && !self.dag.problem.data.is_regime(parent));
        outside.sort_unstable();
        let (takes_all, takes_those_of_v) = (self.one_in(4), self.one_in(3));
        let is_shared =
            |run: &&[Vertex]| run.len() > 1 || takes_all || takes_those_of_v && self.dag.has(run[0], v);
        let shared: Vertices = outside.chunk_by(|a, b| a == b).filter(is_shared).map(|run| run[0]).collect();
        if group.len() == 2 && shared.iter().all(|&parent| self.dag.is_hidden(parent)) {
            return None;
        }
        let hidden = self.confound(&group)?;
        let (keeps_some, adopts, adopts_hidden) = (self.one_in(3), !self.one_in(5), self.one_in(2));
        for &child in &group {
            for parent in self.dag.parents(child) {
                if group.contains(&parent) && !(keeps_some && self.one_in(3)) {
                    self.dag.remove(parent, child);
                }
            }
        }
        for parent in shared {
            let may_adopt = adopts && (adopts_hidden || !self.dag.is_hidden(parent));
            if self.dag.is_pair_confounder(parent) || may_adopt && self.dag.add(parent, hidden) {
                group.iter().for_each(|&child| self.dag.remove(parent, child));
            }
        }
        Some(())
    }

    /// Removes a hidden variable. One child takes its place, and may be joined by the others in turn.
    fn dissolve(&mut self, hidden: Vertex) -> Option<()> {
        let (mut parents, mut children) = (self.dag.parents(hidden), self.dag.children(hidden));
        children.shuffle(self.random);
        parents.iter().for_each(|&parent| self.dag.remove(parent, hidden));
        children.iter().for_each(|&child| self.dag.remove(hidden, child));
        let (&heir, others) = children.split_first()?;
        self.add_all(&parents, heir);
        parents.extend(self.dag.nodes[heir].parents());
        let is_complete = children.len() <= 8 && !self.one_in(3);
        for (index, &child) in others.iter().enumerate() {
            self.dag.add(heir, child);
            if is_complete {
                self.add_all(&others[..index], child);
                self.add_all(&parents, child);
            }
        }
        Some(())
    }

    /// Gives a hidden variable a child or a parent, in place of edges that would stand in for it, or takes
    /// a parent away.
    fn rewire_hidden(&mut self, hidden: Vertex) -> Option<()> {
        let (parents, children) = (self.dag.parents(hidden), self.dag.children(hidden));
        let choice = self.random.random_range(0..8);
        if choice == 0 {
            let parent = self.parent_of(hidden)?;
            self.dag.remove(parent, hidden);
            children.iter().for_each(|&child| self.add_all(&[parent], child));
            return Some(());
        }
        let via = *children.iter().chain(&parents).choose(self.random)?;
        let other = self.dag.around(via).filter(|&u| u != hidden).choose(self.random)?;
        if choice < 5 && !children.contains(&other) {
            self.dag.remove(other, hidden);
            if self.one_in(2) {
                children.iter().chain(&parents).for_each(|&u| self.dag.remove(u, other));
                children.iter().for_each(|&child| self.dag.remove(other, child));
                for confounder in self.dag.parents(other) {
                    if self.dag.is_pair_confounder(confounder)
                        && children.iter().any(|&c| self.dag.has(confounder, c))
                    {
                        self.dag.remove(confounder, other);
                    }
                }
            }
            self.add(hidden, other)?;
        } else if choice >= 5 && !parents.contains(&other) {
            self.dag.remove(hidden, other);
            let cut = self.random.random_range(0..3);
            for &child in children.iter().filter(|_| cut > 0) {
                self.dag.remove(other, child);
                if cut == 2 {
                    self.dag.remove(child, other);
                }
            }
            self.add(other, hidden)?;
        } else {
            return None;
        }
        children.iter().for_each(|&child| self.dag.mark_stale(child));
        Some(())
    }
}
