//! A MAG with some edits on trial, which are then kept or undone.

use smallvec::SmallVec;

use super::budget::Pace;
use super::legality::{is_ancestral_at, missing_edges_near};
use super::problem::Problem;
use super::score::{Scorer, Vertices};
use super::tuning::*;
use crate::graph::{Edge, Graph, Link};
use crate::likelihood::Regressions;
use crate::{Result, Vertex};

/// A vertex's least-squares regression on its parents, which in a MAG estimates its error consistently.
#[derive(Clone, Debug, Default)]
pub struct Equation {
    pub terms: SmallVec<[(Vertex, f64); 6]>,
    pub variance: f64,
}

pub struct Draft<'a> {
    pub problem: &'a Problem<'a>,
    /// The graph with the edits, and without them.
    pub graph: Graph,
    kept: Graph,
    /// The cost of the graph without the edits.
    pub cost: f64,
    scorer: Scorer<'a>,
    /// The steps judged and the visits granted so far, and whether they took more work than was granted.
    steps: usize,
    pub visits: usize,
    is_coarse: bool,
    /// The visits that were granted within the budget.
    pub full_visits: usize,
    /// Those of `graph`, except at the `stale` vertices.
    equations: Vec<Equation>,
    stale: Vertices,
    replaced: Vec<(Vertex, Equation)>,
    edited: Vec<(Vertex, Vertex)>,
    regressions: Regressions,
    coefficients: Vec<f64>,
}

impl<'a> Draft<'a> {
    /// The empty graph, whose cost is zero.
    pub fn new(problem: &'a Problem<'a>) -> Self {
        Self {
            problem,
            graph: Graph::empty(problem.size),
            kept: Graph::empty(problem.size),
            cost: 0.0,
            steps: 0,
            visits: 0,
            is_coarse: false,
            full_visits: 0,
            scorer: Scorer::quick(problem),
            equations: vec![Equation { variance: 1.0, ..Equation::default() }; problem.size],
            stale: Vertices::new(),
            replaced: Vec::new(),
            edited: Vec::new(),
            regressions: Regressions::default(),
            coefficients: Vec::new(),
        }
    }

    /// The work done so far; see `budget`.
    pub fn work(&self) -> f64 {
        self.scorer.work + STEP * self.steps as f64
    }

    /// Grants the work of some more visits, and sets how closely steps are judged. False if none is left.
    pub fn grant(&mut self, visits: usize) -> bool {
        self.visits += visits;
        let pace = self.problem.budget.pace(self.visits, self.work());
        self.is_coarse = pace != Pace::Full;
        self.full_visits += if self.is_coarse { 0 } else { visits };
        self.scorer.reach = if self.is_coarse { COARSE_REACH } else { REACH };
        pace != Pace::Halted
    }

    /// Becomes another MAG, whose cost is known.
    pub fn assume(&mut self, graph: &Graph, cost: f64) -> Result<()> {
        for v in graph.vertices() {
            if !graph.parents(v).eq(self.kept.parents(v)) {
                self.equations[v] = self.regress(graph.parents(v).collect(), v)?;
            }
            if graph.links(v) != self.kept.links(v) {
                let others: Vertices =
                    graph.links(v).iter().chain(self.kept.links(v)).map(|link| link.to).collect();
                self.edited.extend(others.into_iter().filter(|&u| u > v).map(|u| (v, u)));
            }
        }
        for (a, b) in self.edited.drain(..) {
            copy_pair(graph, &mut self.graph, a, b);
            copy_pair(graph, &mut self.kept, a, b);
        }
        self.cost = cost;
        Ok(())
    }

    pub fn set(&mut self, edge: Edge) {
        self.remove(edge.a, edge.b);
        self.graph.set_edge(edge);
        self.note_parent(edge.a, edge.b);
    }

    pub fn remove(&mut self, a: Vertex, b: Vertex) {
        self.note_parent(a, b);
        self.graph.remove_edge(a, b);
        if !self.edited.contains(&(a.min(b), a.max(b))) {
            self.edited.push((a.min(b), a.max(b)));
        }
    }

    /// Gives the pair the edge that it has in `other`.
    pub fn adopt(&mut self, other: &Graph, a: Vertex, b: Vertex) {
        match other.link(a, b) {
            Some(link) => self.set(Edge::new(a, link.near, link.far, b)),
            None => self.remove(a, b),
        }
    }

    fn note_parent(&mut self, a: Vertex, b: Vertex) {
        if let Some(link) = self.graph.link(a, b).filter(|link| link.near != link.far) {
            let child = if link.is_parent() { a } else { b };
            if !self.stale.contains(&child) {
                self.stale.push(child);
            }
        }
    }

    /// Records the regression of `v` on its present parents, which saves computing it.
    pub fn set_equation(&mut self, v: Vertex, equation: Equation) {
        self.stale.retain(|&mut u| u != v);
        let old = std::mem::replace(&mut self.equations[v], equation);
        if self.replaced.iter().all(|&(u, _)| u != v) {
            self.replaced.push((v, old));
        }
    }

    fn regress(&mut self, parents: Vertices, v: Vertex) -> Result<Equation> {
        let (problem, variable) = (self.problem, |column: usize| *parents.get(column).unwrap_or(&v));
        let covariance = |a, b| problem.correlation(variable(a), variable(b));
        self.regressions.factor(parents.len() + 1, covariance, problem.control)?;
        self.regressions.coefficients(parents.len(), &mut self.coefficients);
        let terms = parents.iter().copied().zip(self.coefficients.iter().copied()).collect();
        Ok(Equation { terms, variance: self.regressions.residual_variance(parents.len()) })
    }

    /// Brings the equations up to date with the edits.
    pub fn refresh(&mut self) -> Result<()> {
        while let Some(&v) = self.stale.last() {
            let equation = self.regress(self.graph.parents(v).collect(), v)?;
            self.set_equation(v, equation);
        }
        Ok(())
    }

    /// What a bidirected edge would gain, judging by the correlation of the two least-squares errors.
    pub fn error_gain(&self, a: Vertex, b: Vertex) -> f64 {
        self.pair_gain((a, &self.equations[a]), (b, &self.equations[b]))
    }

    fn pair_gain(&self, (a, of_a): (Vertex, &Equation), (b, of_b): (Vertex, &Equation)) -> f64 {
        let with_error = |u: Vertex| {
            let row = self.problem.row(u);
            of_b.terms.iter().fold(row[b], |sum, &(parent, weight)| sum - weight * row[parent])
        };
        let covariance =
            of_a.terms.iter().fold(with_error(a), |sum, &(parent, weight)| sum - weight * with_error(parent));
        -(1.0 - covariance * covariance / (of_a.variance * of_b.variance)).ln()
    }

    /// The vertices whose parents, spouses or neighbors the edits have changed.
    fn changed(&self) -> Vertices {
        let mut changed = Vertices::new();
        let own = |graph: &Graph, a, b| graph.link(a, b).filter(|link: &Link| !link.is_child());
        for (a, b) in self.edited.iter().flat_map(|&(a, b)| [(a, b), (b, a)]) {
            if own(&self.graph, a, b) != own(&self.kept, a, b) && !changed.contains(&a) {
                changed.push(a);
            }
        }
        changed
    }

    /// An optimistic guess at the change in cost: by least squares, with each bidirected edge counted as if it
    /// stood alone, less a margin for what that overlooks.
    fn estimate(&self, changed: &[Vertex]) -> f64 {
        let old = |v: Vertex| {
            self.replaced.iter().find(|&&(u, _)| u == v).map_or(&self.equations[v], |(_, old)| old)
        };
        let (after, gained) = self.rough_cost(&self.graph, changed, |v| &self.equations[v]);
        let (before, lost) = self.rough_cost(&self.kept, changed, old);
        let margin = self.problem.price + INTERACTION * (gained + lost);
        after - before - if self.is_coarse { COARSE_MARGIN * self.problem.price } else { margin }
    }

    /// Also returns what is gained by the bidirected edges that meet another.
    fn rough_cost<'e>(
        &self,
        graph: &Graph,
        changed: &[Vertex],
        equation: impl Fn(Vertex) -> &'e Equation,
    ) -> (f64, f64) {
        let (mut total, mut interacting) = (0.0, 0.0);
        for &v in changed {
            total += equation(v).variance.ln() + self.problem.price * equation(v).terms.len() as f64;
            for u in graph.spouses(v).filter(|&u| u < v || !changed.contains(&u)) {
                let gain = self.pair_gain((v, equation(v)), (u, equation(u)));
                total += self.problem.price - gain;
                interacting += if graph.spouses(v).chain(graph.spouses(u)).count() > 2 { gain } else { 0.0 };
            }
        }
        (total, interacting)
    }

    /// The change in cost, if the edits leave a MAG and raise the cost by less than `most`. Edges that
    /// maximality calls for are added. If `screened`, edits whose estimate is far worse aren't fitted.
    pub fn judge(&mut self, most: f64, screened: bool) -> Result<Option<f64>> {
        self.steps += 1;
        let changed = self.changed();
        if changed.is_empty() {
            return Ok(None);
        }
        self.refresh()?;
        if screened && !self.problem.is_tiny() && self.estimate(&changed) > most {
            return Ok(None);
        }
        let (graph, constraints) = (&self.graph, &self.problem.constraints);
        let mut new = self.edited.iter().filter(|&&(a, b)| graph.link(a, b) != self.kept.link(a, b));
        if !new.all(|&(a, b)| is_ancestral_at(graph, a, b) && constraints.allow(graph, a, b))
            || self.is_coarse && self.grows_large_district()
        {
            return Ok(None);
        }
        let change = self.scorer.difference(&self.kept, &self.graph, &changed)?;
        if change >= most || change.is_nan() || !constraints.keep_causes(&self.kept, graph, &self.edited) {
            return Ok(None);
        }
        let Some(missing) = missing_edges_near(graph, &changed, self.problem.rows as usize - 2) else {
            return Ok(None);
        };
        if !missing.is_empty() {
            missing.into_iter().for_each(|(a, b)| self.set(Edge::bidirected(a, b)));
            return self.judge(most, false);
        }
        Ok(Some(change))
    }

    /// Whether a new bidirected edge leaves a large district larger.
    fn grows_large_district(&self) -> bool {
        let joins = |graph: &Graph, a, b| graph.link(a, b).is_some_and(Link::is_spouse);
        self.edited.iter().filter(|&&(a, b)| joins(&self.graph, a, b)).any(|&(a, b)| {
            let district = |graph: &Graph| graph.reach([a], Link::is_spouse);
            district(&self.graph).count_ones(..) > COARSE_DISTRICT && !district(&self.kept)[b]
        })
    }

    pub fn keeps_skeleton(&self) -> bool {
        self.edited.iter().all(|&(a, b)| self.graph.adjacent(a, b) == self.kept.adjacent(a, b))
    }

    pub fn keep(&mut self, change: f64) {
        self.edited.drain(..).for_each(|(a, b)| copy_pair(&self.graph, &mut self.kept, a, b));
        self.replaced.clear();
        self.cost += change;
    }

    pub fn undo(&mut self) {
        self.edited.drain(..).for_each(|(a, b)| copy_pair(&self.kept, &mut self.graph, a, b));
        self.replaced.drain(..).for_each(|(v, old)| self.equations[v] = old);
        self.stale.clear();
    }

    /// Keeps the edits if `judge` passes them, and otherwise undoes them.
    pub fn settle(&mut self, most: f64, screened: bool) -> Result<bool> {
        let verdict = self.judge(most, screened)?;
        match verdict {
            Some(change) => self.keep(change),
            None => self.undo(),
        }
        Ok(verdict.is_some())
    }
}

/// Gives the pair the edge that it has in `from`.
pub fn copy_pair(from: &Graph, to: &mut Graph, a: Vertex, b: Vertex) {
    match from.link(a, b) {
        Some(link) => to.set_edge(Edge::new(a, link.near, link.far, b)),
        None => to.remove_edge(a, b),
    }
}
