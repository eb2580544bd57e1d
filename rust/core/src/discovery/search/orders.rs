//! A search for DAGs over orders of the vertices, in which each takes its best parents among those before it.
//!
//! A step moves one vertex to another place in the order (Andrews et al. 2023; Wienöbst et al. 2025). Only
//! its candidates' regressions can change on the way, and most don't. The place is drawn by heat bath.

use std::collections::BinaryHeap;

use itertools::Itertools;
use rand::RngExt;
use rand::seq::SliceRandom;
use rand_pcg::Pcg64Mcg;

use super::candidates::Candidates;
use super::problem::Problem;
use super::stepwise::Stepwise;
use crate::graph::{Edge, Graph};
use crate::{Result, Vertex};

/// A regression is computed afresh after this many steps.
const FRESH_AFTER: usize = 64;

pub struct Order<'a> {
    pub problem: &'a Problem<'a>,
    lists: &'a [Vec<Vertex>],
    /// `mirror[v][i]` is the position of `v` in the list of its i-th candidate.
    mirror: Vec<Vec<usize>>,
    vertices: Vec<Vertex>,
    place: Vec<usize>,
    regressions: Vec<Stepwise>,
    /// Copies, for trying out the regression of the moving vertex and of one that it passes.
    moving: Stepwise,
    passed: Stepwise,
    /// The moving vertex's candidates as (place, position in its list), and the cost of each gap among them.
    route: Vec<(usize, usize)>,
    costs: Vec<f64>,
}

impl<'a> Order<'a> {
    pub fn new(problem: &'a Problem<'a>, candidates: &'a Candidates, vertices: Vec<Vertex>) -> Self {
        let lists = &candidates.lists[..];
        let back = |v: Vertex| lists[v].iter().map(|&u| lists[u].partition_point(|&w| w < v)).collect();
        let mut order = Self {
            problem,
            lists,
            mirror: (0..problem.size).map(back).collect(),
            place: vec![0; problem.size],
            vertices,
            regressions: (0..problem.size).map(|_| Stepwise::default()).collect(),
            moving: Stepwise::default(),
            passed: Stepwise::default(),
            route: Vec::new(),
            costs: Vec::new(),
        };
        order.vertices.iter().enumerate().for_each(|(place, &v)| order.place[v] = place);
        (0..problem.size).for_each(|v| order.recompute(v));
        order
    }

    pub fn cost(&self) -> f64 {
        self.regressions.iter().map(|regression| regression.cost(self.problem.price)).sum()
    }

    pub fn dag(&self) -> Graph {
        let edges = self.regressions.iter().enumerate().flat_map(|(v, regression)| {
            regression.chosen.iter().map(move |&position| Edge::directed(self.lists[v][position], v))
        });
        Graph::from_edges(self.problem.size, edges).expect("parents come before their children")
    }

    /// Moves each vertex once. At temperature zero it goes to one of its best places.
    pub fn sweep(&mut self, temperature: f64, random: &mut Pcg64Mcg) -> Result<()> {
        let mut turns = self.vertices.clone();
        turns.shuffle(random);
        for v in turns {
            self.problem.control.check()?;
            self.reinsert(v, temperature.max(self.problem.resolution()), random);
        }
        Ok(())
    }

    fn recompute(&mut self, v: Vertex) {
        let (problem, list, regression) = (self.problem, &self.lists[v], &mut self.regressions[v]);
        let open =
            |i: usize| self.place[list[i]] < self.place[v] && problem.constraints.may_cause(list[i], v);
        let chosen = std::mem::take(&mut regression.chosen);
        regression.reset(problem, v, list, problem.price, open);
        chosen.into_iter().for_each(|position| regression.force(problem, list, position));
        regression.settle(problem, list);
    }

    fn reinsert(&mut self, v: Vertex, temperature: f64, random: &mut Pcg64Mcg) {
        self.route.clear();
        self.route.extend(self.lists[v].iter().enumerate().map(|(position, &u)| (self.place[u], position)));
        self.route.sort_unstable();
        let here = self.route.partition_point(|&(place, _)| place < self.place[v]);
        self.costs.clear();
        self.costs.resize(self.route.len() + 1, 0.0);
        self.survey(v, (here..self.route.len()).map(|stop| (stop, stop + 1)), true);
        self.survey(v, (0..here).rev().map(|stop| (stop, stop)), false);

        let least = self.costs.iter().copied().fold(0.0, f64::min);
        let mut total = 0.0;
        for cost in &mut self.costs {
            let excess = (*cost - least) / temperature;
            total += if excess < 20.0 { (-excess).exp() } else { 0.0 };
            *cost = total;
        }
        let drawn = random.random::<f64>() * total;
        let gap = self.costs.partition_point(|&sum| sum <= drawn).min(self.route.len());
        self.travel(v, here, gap, random);
    }

    /// Fills in the cost of each gap that `v` reaches by passing the given stops on its route.
    fn survey(&mut self, v: Vertex, stops: impl Iterator<Item = (usize, usize)>, later: bool) {
        let problem = self.problem;
        self.moving.copy_from(&self.regressions[v]);
        let mut change = 0.0;
        for (stop, gap) in stops {
            let position = self.route[stop].1;
            let (u, back) = (self.lists[v][position], self.mirror[v][position]);
            change += pass(
                problem,
                &mut self.moving,
                &self.lists[v],
                position,
                later && problem.constraints.may_cause(u, v),
            );
            let open = !later && problem.constraints.may_cause(v, u);
            if self.regressions[u].is_moved_by(back, open) {
                self.passed.copy_from(&self.regressions[u]);
                change += pass(problem, &mut self.passed, &self.lists[u], back, open);
            }
            self.costs[gap] = change;
        }
    }

    /// Moves `v` from the gap `here` of its route to somewhere in `gap`, by the steps that were surveyed.
    fn travel(&mut self, v: Vertex, here: usize, gap: usize, random: &mut Pcg64Mcg) {
        let (problem, later) = (self.problem, gap > here);
        let from = self.place[v];
        let without = |place: usize| place - usize::from(place > from);
        let first = gap.checked_sub(1).map_or(0, |stop| without(self.route[stop].0) + 1);
        let last = self.route.get(gap).map_or(problem.size - 1, |&(place, _)| without(place));
        let to = random.random_range(first..=last);
        let span = from.min(to)..=from.max(to);
        if to > from {
            self.vertices[span.clone()].rotate_left(1)
        } else {
            self.vertices[span.clone()].rotate_right(1)
        }
        span.for_each(|place| self.place[self.vertices[place]] = place);

        for step in 0..here.abs_diff(gap) {
            let position = self.route[if later { here + step } else { here - 1 - step }].1;
            let (u, back) = (self.lists[v][position], self.mirror[v][position]);
            pass(
                problem,
                &mut self.regressions[v],
                &self.lists[v],
                position,
                later && problem.constraints.may_cause(u, v),
            );
            pass(
                problem,
                &mut self.regressions[u],
                &self.lists[u],
                back,
                !later && problem.constraints.may_cause(v, u),
            );
        }
        if self.regressions[v].steps > FRESH_AFTER {
            self.recompute(v);
        }
    }
}

/// Opens or closes one candidate of a regression, and returns the change in its cost.
#[inline(always)]
fn pass(problem: &Problem, regression: &mut Stepwise, list: &[Vertex], position: usize, open: bool) -> f64 {
    let moved = regression.is_moved_by(position, open);
    regression.set_open(position, open);
    if !moved {
        return 0.0;
    }
    let (variance, parents) = (regression.variance, regression.chosen.len());
    regression.settle(problem, list);
    (regression.variance / variance).ln() + problem.price * (regression.chosen.len() as f64 - parents as f64)
}

/// An order that grows a spanning tree of greatest correlation from a random root. It is right for any
/// tree without colliders, such as a long chain, which single moves are slow to straighten.
pub fn spanning_order(problem: &Problem, candidates: &Candidates, random: &mut Pcg64Mcg) -> Vec<Vertex> {
    let mut roots = (0..problem.size).collect_vec();
    roots.shuffle(random);
    let mut frontier: BinaryHeap<(u64, Vertex)> = BinaryHeap::new();
    let (mut order, mut placed) = (Vec::new(), vec![false; problem.size]);
    while let Some(v) = frontier.pop().map(|(_, v)| v).or_else(|| roots.pop()) {
        if !std::mem::replace(&mut placed[v], true) {
            order.push(v);
            let waiting = candidates.lists[v].iter().filter(|&&u| !placed[u]);
            frontier.extend(waiting.map(|&u| (problem.correlation(v, u).abs().to_bits(), u)));
        }
    }
    order.sort_by_cached_key(|&v| problem.constraints.lateness(v));
    order
}
