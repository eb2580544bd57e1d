//! A linear DAG over the observed variables and some hidden ones, with edits that are kept or undone.
//!
//! Observed columns have variance 1, and a hidden variable has the scale 1. A regime is a parent of its
//! targets.

use super::super::problem::Problem;
use super::super::score::{Vertices, token};
use super::equations::{Coefficient, lay_out};
use crate::Vertex;
use crate::graph::{Edge, Graph};

#[derive(Clone, Debug, Default)]
pub struct Node {
    pub parents: Vec<Vertex>,
    pub children: Vec<Vertex>,
    /// Those of a stale vertex are incomplete until `lay_out`.
    pub coefficients: Vec<Coefficient>,
    /// The mean of its equations' scales.
    pub scale: f64,
    /// The log likelihood with its Laplace factor. A district's is all at one of its members.
    pub evidence: f64,
    /// The log prior of the vertex and of its equation.
    pub prior: f64,
}

impl Node {
    pub fn parents(&self) -> impl Iterator<Item = Vertex> {
        self.parents.iter().copied()
    }
}

/// Vertices from `observed` on are places for hidden variables. One without children is vacant.
#[derive(Clone)]
pub struct Dag<'a> {
    pub problem: &'a Problem<'a>,
    /// The observed vertices that may have no parent but a regime.
    roots: &'a [bool],
    pub observed: usize,
    pub nodes: Vec<Node>,
    /// The vertices that the edits have touched, with each one's node as it was.
    pub touched: Vec<Vertex>,
    is_touched: Vec<bool>,
    originals: Vec<Node>,
    /// The vertices whose equations are out of date, and the hidden ones that have never been fitted.
    pub stale: Vertices,
    pub unfitted: Vertices,
    /// The edges that the edits have added.
    pub added: Vec<(Vertex, Vertex)>,
    /// Grows along every kept edge, which bounds the search for a directed path.
    depth: Vec<usize>,
    /// The least depth of a vertex that an added edge enters from no smaller depth.
    highest_turn: usize,
    visits: Vec<u64>,
    visit: u64,
    stack: Vec<Vertex>,
    spare: Vec<Coefficient>,
    /// The vertices visited so far in searches for paths.
    pub walked: usize,
}

impl<'a> Dag<'a> {
    /// The empty graph, not yet fitted.
    pub fn new(problem: &'a Problem<'a>, roots: &'a [bool]) -> Self {
        let observed = problem.size;
        let places =
            if problem.constraints.hidden { observed + problem.data.variable_count() + 4 } else { observed };
        let nodes = vec![Node { scale: 1.0, ..Node::default() }; places];
        Self {
            problem,
            roots,
            observed,
            originals: nodes.clone(),
            nodes,
            touched: Vec::new(),
            is_touched: vec![false; places],
            stale: Vertices::new(),
            unfitted: Vertices::new(),
            added: Vec::new(),
            depth: vec![0; places],
            highest_turn: usize::MAX,
            visits: vec![0; places],
            visit: 0,
            stack: Vec::new(),
            spare: Vec::new(),
            walked: 0,
        }
    }

    #[inline]
    pub fn is_hidden(&self, v: Vertex) -> bool {
        v >= self.observed
    }

    #[inline]
    pub fn is_vacant(&self, v: Vertex) -> bool {
        self.is_hidden(v) && self.nodes[v].children.is_empty()
    }

    /// Whether `v` is hidden and stands for one bidirected edge: it has two observed children and no parent.
    pub fn is_pair_confounder(&self, v: Vertex) -> bool {
        let Node { parents, children, .. } = &self.nodes[v];
        self.is_hidden(v)
            && parents.is_empty()
            && children.len() == 2
            && children.iter().all(|&c| c < self.observed)
    }

    pub fn hidden(&self) -> impl Iterator<Item = Vertex> {
        (self.observed..self.nodes.len()).filter(|&v| !self.is_vacant(v))
    }

    #[inline]
    pub fn has(&self, parent: Vertex, child: Vertex) -> bool {
        self.nodes[child].parents().any(|v| v == parent)
    }

    pub fn parents(&self, v: Vertex) -> Vertices {
        self.nodes[v].parents().collect()
    }

    pub fn children(&self, v: Vertex) -> Vertices {
        Vertices::from_slice(&self.nodes[v].children)
    }

    pub fn hidden_parents(&self, v: Vertex) -> impl Iterator<Item = Vertex> {
        self.nodes[v].parents().filter(|&u| self.is_hidden(u))
    }

    /// The regimes that target `v`.
    pub fn regimes(&self, v: Vertex) -> impl Iterator<Item = Vertex> {
        self.nodes[v].parents().filter(|&u| self.problem.data.is_regime(u))
    }

    /// Whether `v` has one equation, with one weight for each parent.
    pub fn is_simple(&self, v: Vertex) -> bool {
        let data = self.problem.data;
        data.width(v) == 1 && self.nodes[v].parents().all(|u| !data.is_regime(u) && data.width(u) == 1)
    }

    /// How many weights the edge has.
    pub fn weight_count(&self, parent: Vertex, child: Vertex) -> usize {
        self.problem.data.width(parent) * self.problem.data.width(child) * (1 + self.regimes(child).count())
    }

    /// The parents, the children, and the other children of hidden parents. Some may come twice.
    pub fn around(&self, v: Vertex) -> impl Iterator<Item = Vertex> {
        let siblings = self.hidden_parents(v).flat_map(|h| &self.nodes[h].children).filter(move |&&u| u != v);
        self.nodes[v].parents().chain(self.nodes[v].children.iter().chain(siblings).copied())
    }

    /// The members of the district of `v`: what the edges out of hidden variables connect it to.
    pub fn district(&mut self, v: Vertex) -> Vertices {
        self.visit += 1;
        self.visits[v] = self.visit;
        let (mut members, mut next) = (Vertices::from_slice(&[v]), 0);
        while let Some(&member) = members.get(next) {
            let node = &self.nodes[member];
            let children = if member >= self.observed { &node.children[..] } else { &[] };
            for u in node.parents().filter(|&u| u >= self.observed).chain(children.iter().copied()) {
                if std::mem::replace(&mut self.visits[u], self.visit) != self.visit {
                    members.push(u);
                }
            }
            next += 1;
        }
        members
    }

    /// Whether a directed path leads from `from` to `to`.
    pub fn reaches(&mut self, from: Vertex, to: Vertex) -> bool {
        // Hubs have many children and few parents, so the search runs upward.
        let limit = self.depth[from].min(self.highest_turn);
        self.visit += 1;
        self.stack.clear();
        self.stack.push(to);
        while let Some(v) = self.stack.pop() {
            if v == from {
                return true;
            }
            self.walked += 1;
            for parent in self.nodes[v].parents().filter(|&parent| self.depth[parent] >= limit) {
                if std::mem::replace(&mut self.visits[parent], self.visit) != self.visit {
                    self.stack.push(parent);
                }
            }
        }
        false
    }

    /// The observed ancestors of `v`, or its observed descendants. Both include `v`.
    pub fn relatives(&mut self, v: Vertex, upward: bool) -> Vec<Vertex> {
        self.visit += 1;
        let (mut found, mut next) = (vec![v], 0);
        while let Some(&u) = found.get(next) {
            let mut is_new = |&w: &Vertex| std::mem::replace(&mut self.visits[w], self.visit) != self.visit;
            if upward {
                found.extend(self.nodes[u].parents().filter(&mut is_new));
            } else {
                found.extend(self.nodes[u].children.iter().copied().filter(&mut is_new));
            }
            next += 1;
        }
        self.walked += found.len();
        found.retain(|&u| u < self.observed);
        found
    }

    /// The node of `v`, to be changed in a way that `undo` takes back.
    #[inline]
    pub fn edit(&mut self, v: Vertex) -> &mut Node {
        if !std::mem::replace(&mut self.is_touched[v], true) {
            self.touched.push(v);
            let (node, original) = (&self.nodes[v], &mut self.originals[v]);
            original.parents.clone_from(&node.parents);
            original.coefficients.clone_from(&node.coefficients);
            original.children.clone_from(&node.children);
            (original.scale, original.evidence, original.prior) = (node.scale, node.evidence, node.prior);
        }
        &mut self.nodes[v]
    }

    /// The node of `v` without the edits.
    pub fn original(&self, v: Vertex) -> &Node {
        if self.is_touched[v] { &self.originals[v] } else { &self.nodes[v] }
    }

    pub fn mark_stale(&mut self, v: Vertex) {
        if !self.stale.contains(&v) {
            self.stale.push(v);
        }
    }

    /// Gives each stale vertex the coefficients that its parents call for.
    pub fn lay_out(&mut self) {
        let (data, mut spare) = (self.problem.data, std::mem::take(&mut self.spare));
        for v in self.stale.clone() {
            let node = self.edit(v);
            lay_out(data, v, &node.parents, &node.coefficients, &mut spare);
            std::mem::swap(&mut node.coefficients, &mut spare);
        }
        self.spare = spare;
    }

    /// Adds the edge unless it closes a cycle or is ruled out by itself. Says whether the edge is now there.
    pub fn add(&mut self, parent: Vertex, child: Vertex) -> bool {
        if self.has(parent, child) {
            return true;
        }
        let Problem { constraints, data, .. } = self.problem;
        let is_allowed = if data.is_regime(parent) {
            !self.is_hidden(child) && data.may_join(parent, child)
        } else {
            self.is_hidden(child)
                || !self.roots[child] && (self.is_hidden(parent) || constraints.may_be_parent(parent, child))
        };
        if !is_allowed
            || self.nodes[child].parents.len() >= self.problem.most_parents()
            || self.reaches(child, parent)
        {
            return false;
        }
        self.edit(parent).children.push(child);
        self.edit(child).parents.push(parent);
        self.mark_stale(child);
        self.added.push((parent, child));
        if self.depth[parent] >= self.depth[child] {
            self.highest_turn = self.highest_turn.min(self.depth[child]);
        }
        true
    }

    /// Removes the edge, if it is there and is not that of a known target.
    pub fn remove(&mut self, parent: Vertex, child: Vertex) {
        let data = self.problem.data;
        if self.has(parent, child) && !(data.is_regime(parent) && data.regime(parent).targets.is_some()) {
            self.edit(parent).children.retain(|&v| v != child);
            let node = self.edit(child);
            node.parents.retain(|&v| v != parent);
            node.coefficients.retain(|c| c.parent() != Some(parent) && c.regime() != parent);
            self.added.retain(|&edge| edge != (parent, child));
            self.mark_stale(child);
            if self.is_hidden(parent) {
                self.mark_stale(parent);
            }
        }
    }

    /// A new hidden variable. `near` is any vertex, from whose place the search for a vacant one starts.
    pub fn new_hidden(&mut self, near: Vertex) -> Option<Vertex> {
        let places = self.observed..self.nodes.len();
        let mut places = places.clone().skip(near % self.problem.data.variable_count()).chain(places);
        let hidden = places.find(|&v| self.is_vacant(v) && !self.is_touched[v])?;
        self.edit(hidden);
        self.depth[hidden] = self.depth[near];
        self.unfitted.push(hidden);
        self.mark_stale(hidden);
        Some(hidden)
    }

    /// Removes each hidden variable that has fewer than two children, and passes its parents on to its child.
    pub fn drop_needless_hidden(&mut self) {
        let is_needless = |dag: &Self, v: Vertex| {
            let Node { parents, children, .. } = &dag.nodes[v];
            dag.is_hidden(v) && children.len() < 2 && parents.len() + children.len() > 0
        };
        while let Some(&hidden) = self.touched.iter().find(|&&v| is_needless(self, v)) {
            let (parents, children) = (self.parents(hidden), self.children(hidden));
            parents.iter().for_each(|&parent| self.remove(parent, hidden));
            for child in children {
                self.remove(hidden, child);
                for &parent in &parents {
                    self.add(parent, child);
                }
            }
        }
    }

    /// A hash of the edits. It knows a hidden variable by its observed relatives, so all chains agree on it.
    pub fn edit_key(&self) -> u64 {
        fn describe<'n>(dag: &Dag, v: Vertex, node: impl Fn(Vertex) -> &'n Node) -> u64 {
            let name = |u: Vertex| {
                if !dag.is_hidden(u) {
                    return token(0, u, u);
                }
                let children = node(u).children.iter().map(|&c| token(1, c.min(dag.observed), 0));
                let parents = node(u).parents().map(|p| token(2, p.min(dag.observed), 0));
                children.chain(parents).fold(0, u64::wrapping_add)
            };
            let own = name(v);
            let parents = node(v).parents().map(name).fold(1, u64::wrapping_add);
            parents.wrapping_mul(own.rotate_left(23) | 1)
        }
        let change = |&v: &Vertex| {
            describe(self, v, |u| &self.nodes[u]).wrapping_sub(describe(self, v, |u| self.original(u)))
        };
        self.stale.iter().map(change).fold(0, u64::wrapping_add)
    }

    /// Whether the edits have left every edge as it was.
    pub fn is_as_before(&self) -> bool {
        self.touched.iter().all(|&v| {
            let original = &self.originals[v];
            original.parents.len() == self.nodes[v].parents.len()
                && original.parents().all(|u| self.has(u, v))
        })
    }

    /// How much the edits have raised the log posterior, once the touched nodes are up to date.
    pub fn change(&self) -> f64 {
        let rise = |&v: &Vertex| {
            let (node, original) = (&self.nodes[v], &self.originals[v]);
            (node.evidence - original.evidence) + (node.prior - original.prior)
        };
        self.touched.iter().map(rise).sum()
    }

    /// The number of edges, where the two of a pair's confounder count as one.
    pub fn parameters(&self) -> usize {
        let edges: usize = self.nodes.iter().map(|node| node.parents.len()).sum();
        edges - self.hidden().filter(|&v| self.is_pair_confounder(v)).count()
    }

    pub fn log_posterior(&self) -> f64 {
        self.nodes.iter().map(|node| node.evidence + node.prior).sum()
    }

    pub fn keep(&mut self) {
        while let Some((parent, child)) = self.added.pop() {
            if self.depth[child] <= self.depth[parent] {
                self.depth[child] = self.depth[parent] + 1;
                self.added.extend(self.nodes[child].children.iter().map(|&next| (child, next)));
                self.walked += 1;
            }
        }
        self.forget_edits();
    }

    pub fn undo(&mut self) {
        for &v in &self.touched {
            std::mem::swap(&mut self.nodes[v], &mut self.originals[v]);
        }
        self.forget_edits();
    }

    fn forget_edits(&mut self) {
        self.touched.drain(..).for_each(|v| self.is_touched[v] = false);
        self.stale.clear();
        self.unfitted.clear();
        self.added.clear();
        self.highest_turn = usize::MAX;
    }

    /// Lowers each depth to the length of the longest path into its vertex. Edits only ever raise them.
    pub fn reset_depths(&mut self) {
        let mut order: Vec<Vertex> = (0..self.nodes.len()).collect();
        order.sort_by_key(|&v| self.depth[v]);
        for v in order {
            self.depth[v] = self.nodes[v].parents().map(|parent| self.depth[parent] + 1).max().unwrap_or(0);
        }
    }

    /// The graph, with the hidden variables numbered in a row after the observed ones.
    pub fn graph(&self) -> Graph {
        let kept: Vec<Vertex> = (0..self.observed).chain(self.hidden()).collect();
        let number = |v: Vertex| if self.is_hidden(v) { kept.partition_point(|&u| u < v) } else { v };
        let edges = kept.iter().flat_map(|&v| self.nodes[v].parents().map(move |parent| (parent, v)));
        Graph::from_edges(kept.len(), edges.map(|(parent, v)| Edge::directed(number(parent), number(v))))
            .expect("a DAG has one edge on a pair")
    }
}
