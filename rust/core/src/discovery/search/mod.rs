//! The search over MAGs by BIC.
//!
//! It runs in rounds. In each, two chains anneal on their own, and what they find is crossed with the best
//! MAG so far. A last stage lists the classes around the best. Every random draw follows the seed, the round
//! and the chain, so the number of threads changes nothing.

mod annealing;
mod budget;
mod candidates;
mod circles;
mod draft;
mod legality;
mod moves;
mod orders;
mod problem;
mod ranking;
mod rules;
mod score;
mod stepwise;

use itertools::Itertools;
use rand::SeedableRng;
use rand_pcg::Pcg64Mcg;
use rayon::prelude::*;

use super::knowledge::Knowledge;
use crate::graph::{Edge, Graph};
use crate::moments::Correlations;
use crate::{Control, Result};
use annealing::{Schedule, cross};
use budget::Budget;
use candidates::Candidates;
use draft::Draft;
pub use legality::LARGEST_DISTRICT;
use moves::Mover;
use orders::{Order, spanning_order};
use problem::Problem;
use ranking::{Exact, Ranking};
use rules::Rules;
use score::{Scored, Scorer, token};

const CHAINS: usize = 2;
const OVER_ORDERS: Schedule = Schedule::Cooling { heat: 1.0, sweeps: 15 };
const OVER_MAGS: Schedule = Schedule::Cooling { heat: 0.35, sweeps: 4 };
/// Rounds in a row that must find nothing better.
const PATIENCE: f64 = 3.0;
/// A tiny problem gets this many times the rounds, since its user expects the very optimum.
const TINY_EFFORT: f64 = 3.0;
/// With this many variables one round is usual; with half as many, four.
const ONE_ROUND: f64 = 70.0;
/// The rounds times the edges stay under this, and the rounds under `MOST_ROUNDS`.
const EDGE_ROUNDS: f64 = 1500.0;
const MOST_ROUNDS: f64 = 10.0;
/// Chains disagree if they end further apart than the price of an edge, and one more for this many variables.
const VARIABLES_AN_EDGE: f64 = 30.0;
/// The most circles that one step is hoped to add: at the end of a chain, and around the best model.
const HOPED_IN_CHAIN: f64 = 7.0;
const HOPED_NEAR_BEST: f64 = 2.0;

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// The sample size, which must be finite.
    pub rows: f64,
    /// What each edge adds to the score.
    pub edge_cost: f64,
    /// What each circle in the PAG takes off the score.
    pub caution: f64,
    /// Multiplies the time spent.
    pub effort: f64,
    /// How many classes to list.
    pub models: usize,
    pub seed: u64,
}

#[derive(Default)]
pub struct Found {
    /// A MAG of each class, best first.
    pub mags: Vec<Graph>,
    /// For each, its objective as in `likelihood::Estimates`, and how far its score is above the best.
    pub objectives: Vec<f64>,
    pub distances: Vec<f64>,
    /// The distance beyond which classes were not kept.
    pub reach: f64,
    /// For each edge of the first, how much the penalized BIC rises without it.
    pub edge_scores: Vec<f64>,
    /// A count of the steps judged and the fits made, weighted by their size.
    pub work: f64,
}

/// Minimizes −2 log L + `edge_cost` × edges − `caution` × circles over the MAGs that agree with the knowledge.
pub fn search(
    correlations: &Correlations,
    knowledge: &Knowledge,
    settings: Settings,
    control: &Control,
) -> Result<Found> {
    let size = correlations.vertex_count();
    if size < 2 {
        let (mags, zero) = (vec![Graph::empty(size)], vec![0.0]);
        return Ok(Found {
            mags,
            objectives: zero.clone(),
            distances: zero,
            reach: f64::INFINITY,
            ..Found::default()
        });
    }
    let table = correlations.table(&(0..size).collect_vec(), control)?;
    let nothing = Knowledge::default();
    let free = Problem {
        size,
        table: table.as_slice().expect("the table is contiguous"),
        rows: settings.rows,
        price: settings.edge_cost / settings.rows,
        caution: settings.caution / settings.rows,
        rules: Rules::new(&nothing, size, control)?,
        budget: Budget::UNLIMITED,
        control,
    };
    let candidates = Candidates::screen(&free)?;
    let budget = if knowledge.is_empty() || free.is_tiny() {
        Budget::UNLIMITED
    } else {
        Budget::like(&first_dag(&free, &candidates, settings.seed)?, settings.effort)
    };
    let problem = &Problem { rules: Rules::new(knowledge, size, control)?, budget, ..free };
    let mut search = Search::start(problem, candidates.allowed(problem), settings)?;
    search.improve()?;
    search.rank()
}

fn first_dag(problem: &Problem, candidates: &Candidates, seed: u64) -> Result<Graph> {
    let random = &mut Pcg64Mcg::seed_from_u64(seed);
    let mut order = Order::new(problem, candidates, spanning_order(problem, candidates, random));
    Schedule::Cold.anneal_order(&mut order, random)?;
    problem.rules.conform(order.dag(), problem.control)
}

struct Search<'a> {
    problem: &'a Problem<'a>,
    settings: Settings,
    candidates: Candidates,
    /// With its exact cost.
    best: Scored,
    /// What each chain ended with.
    finals: Vec<Scored>,
    draft: Draft<'a>,
    exact: Exact<'a>,
    /// What the chains have taken; see `budget`.
    work: f64,
}

impl<'a> Search<'a> {
    fn start(problem: &'a Problem<'a>, candidates: Candidates, settings: Settings) -> Result<Self> {
        let mut exact = Exact::new(problem);
        let best = exact.scored(first_dag(problem, &candidates, settings.seed)?)?;
        let mut draft = Draft::new(problem);
        draft.hoped_circles = Some(HOPED_NEAR_BEST);
        Ok(Self { problem, settings, candidates, best, finals: Vec::new(), draft, exact, work: 0.0 })
    }

    /// A small problem gets more rounds, since they cost little. So does one on which the chains
    /// disagree, unless it has many edges.
    fn improve(&mut self) -> Result<()> {
        let problem = self.problem;
        let effort = self.settings.effort * if problem.is_tiny() { TINY_EFFORT } else { 1.0 };
        let size = problem.size as f64;
        let usual = effort * (ONE_ROUND / size).powi(2);
        let most = effort * (EDGE_ROUNDS / self.best.graph.edge_count() as f64).clamp(1.0, MOST_ROUNDS);
        let allowed = (usual / effort).clamp(1.0, PATIENCE + 1.0) * CHAINS as f64 * problem.budget.chain;
        let mut idle = 0.0;
        for round in 0..most.ceil() as usize {
            problem.control.begin(format!("searching, round {}", round + 1), 0);
            self.candidates = self.candidates.widened(problem, &self.best.graph)?;
            let graphs = (0..CHAINS).into_par_iter().map(|chain| self.chain(round, chain));
            let before = self.best.cost;
            let mut costs = vec![before];
            for (graph, work) in graphs.collect::<Result<Vec<_>>>()? {
                self.work += work;
                costs.push(self.absorb(graph)?);
            }
            costs.sort_by(f64::total_cmp);
            idle = if self.best.cost < before - problem.tie() { 0.0 } else { idle + 1.0 };
            let disagree = costs[1] - self.best.cost > problem.price * (1.0 + size / VARIABLES_AN_EDGE);
            let rounds = (round + 1) as f64;
            let is_spent = self.work * (rounds + 0.5) / rounds > allowed;
            if is_spent || !disagree && (idle >= PATIENCE * effort || rounds >= usual.max(effort)) {
                break;
            }
        }
        Ok(())
    }

    /// The MAG that a chain ends with, and the work it took.
    fn chain(&self, round: usize, chain: usize) -> Result<(Graph, f64)> {
        let problem = self.problem;
        let random = &mut Pcg64Mcg::seed_from_u64(self.settings.seed ^ token(0, round, chain));
        let mut order = Order::new(problem, &self.candidates, self.best.graph.topological_order()?);
        OVER_ORDERS.anneal_order(&mut order, random)?;
        let (mut draft, mut mover) = (Draft::new(problem), Mover::new(&self.candidates));
        draft.assume(&problem.rules.conform(order.dag(), problem.control)?, 0.0)?;
        OVER_MAGS.anneal_mag(&mut draft, &mut mover, random)?;
        draft.hoped_circles = Some(HOPED_IN_CHAIN);
        Schedule::Cold.anneal_mag(&mut draft, &mut mover, random)?;
        let work = draft.work();
        Ok((draft.graph, work))
    }

    /// Crosses a chain's result with the best, starting from the better of the two. Returns its own cost.
    fn absorb(&mut self, graph: Graph) -> Result<f64> {
        let mut other = self.exact.scored(graph)?;
        let cost = other.cost;
        self.finals.push(other.clone());
        if other.cost < self.best.cost {
            std::mem::swap(&mut other, &mut self.best);
        }
        self.draft.assume(&self.best.graph, self.best.cost)?;
        cross(&mut self.draft, &other.graph)?;
        let crossed = self.exact.scored(self.draft.graph.clone())?;
        if crossed.cost < self.best.cost {
            self.best = crossed;
        }
        Ok(cost)
    }

    fn rank(&mut self) -> Result<Found> {
        let problem = self.problem;
        let random = &mut Pcg64Mcg::seed_from_u64(!self.settings.seed);
        let capacity = self.settings.models.max(if problem.is_tiny() { 100 } else { 20 });
        // The number of classes within a distance of the best grows with the number of variables.
        let window = problem.price * (0.25 + 0.7 * capacity as f64 / problem.size as f64);
        let mut ranking = Ranking::new(self.best.clone(), capacity, window);
        for Scored { graph, cost } in self.finals.iter().filter(|model| model.cost.is_finite()) {
            ranking.insert(graph, *cost, problem)?;
        }
        let mut mover = Mover::new(&self.candidates);
        let returns = self.settings.effort * (1000.0 / problem.size as f64).clamp(10.0, 200.0);
        problem.control.begin("ranking the best models", 0);
        ranking.explore(&mut self.draft, &mut mover, returns as usize, random)?;
        let work = capacity as f64 * problem.budget.model;
        let (models, window) = ranking.finish(&self.best, &mut self.exact, work)?;
        let (least, first_left) = (models[0].cost, models.get(self.settings.models));
        let reach = first_left.map_or(window, |model| window.min(model.cost - least)) * problem.rows;
        let mut found =
            Found { reach, edge_scores: edge_scores(problem, &models[0].graph)?, ..Found::default() };
        for Scored { graph, cost } in models.into_iter().take(self.settings.models) {
            found
                .objectives
                .push(self.exact.scorer.total(&graph)? - problem.price * graph.edge_count() as f64);
            found.distances.push((cost - least) * problem.rows);
            found.mags.push(graph);
        }
        found.work = self.work + self.draft.work() + self.exact.scorer.work;
        Ok(found)
    }
}

fn edge_scores(problem: &Problem, graph: &Graph) -> Result<Vec<f64>> {
    let (mut scorer, mut without) = (Scorer::quick(problem), graph.clone());
    let score = |edge: Edge| {
        without.remove_edge(edge.a, edge.b);
        let rise = scorer.difference(graph, &without, &[edge.a, edge.b]);
        without.set_edge(edge);
        rise.map(|rise| rise * problem.rows)
    };
    graph.edges().map(score).collect()
}
