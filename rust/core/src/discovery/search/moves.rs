//! The steps from one MAG to another.
//!
//! Changing a mark alone seldom pays: the gain comes from the edges that it makes needless. So a change of
//! mark is followed by choosing the parents of its ends afresh, and the whole is judged as one step. Steps
//! between equivalent MAGs are the case in which the cost stays the same.

use itertools::Itertools;

use super::candidates::Candidates;
use super::draft::{Draft, Equation};
use super::legality::{Below, is_ancestral_at};
use super::score::Vertices;
use super::stepwise::Stepwise;
use super::tuning::*;
use crate::graph::{Edge, Graph, Link, Mark};
use crate::{Result, Vertex};

#[derive(Clone, Copy, Debug)]
pub enum Move {
    /// Puts this edge on its pair and changes nothing else.
    Set(Edge),
    Remove(Vertex, Vertex),
    /// Puts this edge on its pair, and then refits the vertices whose parents that changes.
    Reorient(Edge),
    /// Chooses the parents of the vertex afresh.
    Refit(Vertex),
    /// Makes every edge among the vertices anterior to `bottom` undirected, and removes the edge `without`.
    Undirect {
        bottom: Vertex,
        without: Option<(Vertex, Vertex)>,
    },
    /// Points the undirected edges of the vertex into it.
    Direct(Vertex),
}

impl Move {
    /// Whether least squares gives a fair estimate of the move's effect.
    pub fn is_screened(self) -> bool {
        !matches!(self, Self::Undirect { .. })
    }
}

pub struct Mover<'a> {
    candidates: &'a Candidates,
    regression: Stepwise,
    list: Vec<Vertex>,
}

impl<'a> Mover<'a> {
    pub fn new(candidates: &'a Candidates) -> Self {
        Self { candidates, regression: Stepwise::default(), list: Vec::new() }
    }

    /// The changes of mark on the edges that `v` answers for, and its refit.
    pub fn compound_moves(&self, draft: &Draft, v: Vertex, moves: &mut Vec<Move>) {
        moves.push(Move::Refit(v));
        for link in draft.graph.links(v) {
            if link.is_parent() {
                moves.push(Move::Reorient(Edge::bidirected(link.to, v)));
                moves.push(Move::Reorient(Edge::directed(v, link.to)));
            } else if link.is_spouse() {
                moves.push(Move::Reorient(Edge::directed(link.to, v)));
            }
        }
    }

    /// The single edges into `v` whose addition or removal may raise the cost by less than `most`.
    pub fn single_moves(&mut self, draft: &Draft, v: Vertex, most: f64, moves: &mut Vec<Move>) {
        let (problem, graph) = (draft.problem, &draft.graph);
        let most = if problem.is_tiny() { f64::MAX } else { most };
        let (least_gain, most_loss) =
            (TRIED_GAIN * (problem.price - most), TRIED_LOSS * (problem.price + most));
        self.regress(draft, v, |_| true);
        for (position, &u) in self.list.iter().enumerate() {
            let share = self.regression.share(position);
            match graph.link(v, u) {
                Some(link) if link.is_parent() && share.ln_1p() < most_loss => moves.push(Move::Remove(u, v)),
                Some(_) => {}
                None => {
                    if share > least_gain / (1.0 + least_gain.max(0.0)) && problem.constraints.may_cause(u, v)
                    {
                        moves.push(Move::Set(Edge::directed(u, v)));
                    }
                    if u < v && draft.error_gain(u, v) > least_gain {
                        moves.push(Move::Set(Edge::bidirected(u, v)));
                    }
                }
            }
        }
        let weak = graph.spouses(v).filter(|&u| u < v && draft.error_gain(u, v) < most_loss);
        moves.extend(weak.map(|u| Move::Remove(u, v)));
    }

    /// The bare changes of mark at `v`, and the moves that make and unmake undirected edges.
    ///
    /// Undirected edges give a new class only around a cycle with no chord, so they are tried only there.
    pub fn marks_and_selection(&self, draft: &Draft, v: Vertex, moves: &mut Vec<Move>) {
        let graph = &draft.graph;
        for link in graph.links(v) {
            if link.is_parent() {
                moves.extend([Edge::bidirected(link.to, v), Edge::directed(v, link.to)].map(Move::Set));
            } else if link.is_spouse() {
                moves.push(Move::Set(Edge::directed(link.to, v)));
            } else if link.is_neighbor() && link.to < v {
                moves.push(Move::Remove(link.to, v));
            }
        }
        if graph.neighbors(v).next().is_some() {
            moves.push(Move::Direct(v));
            let above = graph.anterior([v]);
            let apart = above.ones().filter(|&u| u < v && !graph.adjacent(u, v));
            moves.extend(apart.map(|u| Move::Set(Edge::undirected(u, v))));
        } else if may_undirect(graph, v) {
            let parents: Vertices = graph.parents(v).collect();
            let chords = parents.into_iter().tuple_combinations().filter(|&(a, b)| graph.adjacent(a, b));
            moves.extend(chords.map(Some).chain([None]).map(|without| Move::Undirect { bottom: v, without }));
        }
    }

    /// Makes the move's edits, for the caller to judge.
    pub fn make(&mut self, draft: &mut Draft, step: Move) -> Result<()> {
        match step {
            Move::Set(edge) => draft.set(edge),
            Move::Remove(a, b) => draft.remove(a, b),
            Move::Refit(v) => self.refit_all(draft, Vertices::from_slice(&[v]), None)?,
            Move::Undirect { bottom, without } => {
                for v in draft.graph.anterior([bottom]).ones() {
                    let parents: Vertices = draft.graph.parents(v).collect();
                    parents.into_iter().for_each(|u| draft.set(Edge::undirected(u, v)));
                }
                without.into_iter().for_each(|(a, b)| draft.remove(a, b));
            }
            Move::Direct(v) => {
                let neighbors: Vertices = draft.graph.neighbors(v).collect();
                neighbors.into_iter().for_each(|u| draft.set(Edge::directed(u, v)));
            }
            Move::Reorient(edge) => {
                let (a, b) = (edge.a, edge.b);
                let Some(old) = draft.graph.link(a, b) else { return Ok(()) };
                draft.set(edge);
                let new = draft.graph.link(a, b).expect("just set");
                let ends = [(a, old.is_parent() != new.is_parent()), (b, old.is_child() != new.is_child())];
                self.refit_all(
                    draft,
                    ends.into_iter().filter(|end| end.1).map(|end| end.0).collect(),
                    Some((a, b)),
                )?;
            }
        }
        Ok(())
    }

    /// Refits the vertices in turn, and then a few of those whose edges had to give way to keep the graph
    /// ancestral. The edge on the pair `fixed` stays.
    fn refit_all(
        &mut self,
        draft: &mut Draft,
        mut queue: Vertices,
        fixed: Option<(Vertex, Vertex)>,
    ) -> Result<()> {
        let is_fixed = |a, b| fixed == Some((a, b)) || fixed == Some((b, a));
        let mut broken: Vec<(Vertex, Vertex)> = Vec::new();
        let mut next = 0;
        while let Some(&v) = queue.get(next) {
            next += 1;
            let below = Below::new(&draft.graph, &[v]);
            let clashes =
                |link: Link| link.near == Mark::Arrow && below.has[link.to] && !is_fixed(link.to, v);
            for u in draft.graph.linked(v, clashes).collect::<Vertices>() {
                if draft.graph.spouses(v).contains(&u) {
                    draft.set(Edge::directed(v, u));
                }
                if queue.len() < MOST_REFITS && !queue.contains(&u) {
                    queue.push(u);
                }
            }
            let barred = below.with_spouses(&draft.graph).has;
            broken.extend(draft.graph.parents(v).filter(|&u| barred[u]).map(|u| (u, v)));
            self.refit(draft, v, |u| !barred[u]);
        }
        draft.refresh()?;
        let price = draft.problem.price;
        for &v in &queue {
            let weak = |&u: &Vertex| !is_fixed(u, v) && draft.error_gain(u, v) < KEPT_SPOUSE_GAIN * price;
            draft
                .graph
                .spouses(v)
                .filter(weak)
                .collect::<Vertices>()
                .into_iter()
                .for_each(|u| draft.remove(u, v));
        }
        for (u, v) in broken {
            if !draft.graph.adjacent(u, v) && draft.error_gain(u, v) > price {
                draft.set(Edge::bidirected(u, v));
                if !is_ancestral_at(&draft.graph, u, v) {
                    draft.remove(u, v);
                }
            }
        }
        Ok(())
    }

    /// Regresses `v` on its parents that are `open`, among its candidates.
    fn regress(&mut self, draft: &Draft, v: Vertex, open: impl Fn(Vertex) -> bool) {
        let (problem, list) = (draft.problem, &mut self.list);
        list.clone_from(&self.candidates.lists[v]);
        let listed = list.len();
        let mut chosen = Vertices::new();
        for parent in draft.graph.parents(v).filter(|&parent| open(parent)) {
            chosen.push(list[..listed].binary_search(&parent).unwrap_or_else(|_| {
                list.push(parent);
                list.len() - 1
            }));
        }
        self.regression.reset(problem, v, list, problem.price, |i| {
            open(list[i]) && problem.constraints.may_cause(list[i], v)
        });
        chosen.into_iter().for_each(|position| self.regression.force(problem, list, position));
    }

    fn refit(&mut self, draft: &mut Draft, v: Vertex, open: impl Fn(Vertex) -> bool) {
        self.regress(draft, v, open);
        self.regression.settle(draft.problem, &self.list);
        let term = |&position: &usize| (self.list[position], self.regression.coefficient(position));
        let equation = Equation {
            terms: self.regression.chosen.iter().map(term).collect(),
            variance: self.regression.variance,
        };
        let old: Vertices = draft.graph.parents(v).collect();
        for &u in old.iter().filter(|&&u| equation.terms.iter().all(|term| term.0 != u)) {
            draft.remove(u, v);
        }
        for &(u, _) in equation.terms.iter().filter(|term| !old.contains(&term.0)) {
            draft.set(Edge::directed(u, v));
        }
        draft.set_equation(v, equation);
    }
}

/// Whether the vertices anterior to `bottom` are few, hold a cycle and have no bidirected edge.
pub fn may_undirect(graph: &Graph, bottom: Vertex) -> bool {
    if graph.parents(bottom).count() < 2 {
        return false;
    }
    let (mut above, mut next, mut edges) = (Vertices::from_slice(&[bottom]), 0, 0);
    while let Some(&v) = above.get(next) {
        if above.len() > LARGEST_SELECTION || graph.spouses(v).next().is_some() {
            return false;
        }
        for link in graph.links(v).iter().filter(|link| link.is_anterior()) {
            edges += usize::from(link.is_parent() || link.to < v);
            if !above.contains(&link.to) {
                above.push(link.to);
            }
        }
        next += 1;
    }
    above.len() >= 4 && edges >= above.len()
}
