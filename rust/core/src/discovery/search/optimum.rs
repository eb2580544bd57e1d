//! The search over MAGs by BIC.
//!
//! It runs in rounds. In each, two chains anneal on their own, and what they find is crossed with the best
//! MAG so far. A last stage lists the classes around the best. Every random draw follows the seed, the round
//! and the chain, so the number of threads changes nothing.

use rand::SeedableRng;
use rand_pcg::Pcg64Mcg;
use rayon::prelude::*;

use super::Settings;
use super::annealing::{Schedule, cross};
use super::candidates::Candidates;
use super::draft::Draft;
use super::moves::{Mover, may_undirect};
use super::orders::{Order, spanning_order};
use super::problem::Problem;
use super::ranking::Ranking;
use super::score::{Scored, Scorer, token};
use super::tuning::*;
use crate::graph::Graph;
use crate::{Result, Vertex};

pub struct Optimum {
    /// A MAG of each of the best classes, best first.
    pub models: Vec<Scored>,
    /// The distance, in BIC, beyond which classes were not kept.
    pub reach: f64,
    /// What each chain ended with, and the best crossing of those. None of these has an undirected edge.
    pub finals: Vec<Scored>,
    pub annealed: Graph,
    pub candidates: Candidates,
    /// If the budget bound the search, the share of the visits to vertices that were made in full.
    pub completed: Option<f64>,
    pub work: f64,
}

impl Optimum {
    /// How far the penalized BIC of each model is above the best.
    pub fn distances(&self, problem: &Problem) -> Vec<f64> {
        self.models.iter().map(|model| (model.cost - self.models[0].cost) * problem.rows).collect()
    }
}

/// Minimizes −2 log L + `edge_cost` × edges over the MAGs that agree with the knowledge.
pub fn find(problem: &Problem, candidates: Candidates, settings: Settings) -> Result<Optimum> {
    let mut search = BicSearch::start(problem, candidates, settings)?;
    search.improve()?;
    search.rank((0..problem.size).collect())
}

/// Starts for the sampler: `finals` are DAGs from so many independent chains over orders. The models are listed
/// only around the vertices at which selection may pay.
pub fn find_starts(
    problem: &Problem,
    candidates: Candidates,
    settings: Settings,
    count: usize,
) -> Result<Optimum> {
    let mut search = BicSearch::start(problem, candidates, settings)?;
    problem.control.begin("ordering the variables", count);
    search.candidates = search.candidates.widened(problem, &search.best.graph)?;
    let dags = (0..count).into_par_iter().map(|chain| {
        let dag = search.annealed_dag(&mut search.random(0, chain))?;
        problem.control.advance(1).map(|()| dag)
    });
    for dag in dags.collect::<Result<Vec<_>>>()? {
        let end = search.exact.scored(dag)?;
        if end.cost < search.best.cost {
            search.best = end.clone();
        }
        search.finals.push(end);
    }
    let may_select =
        |&v: &Vertex| problem.constraints.allows_selection() && may_undirect(&search.best.graph, v);
    let places = search.best.graph.ancestors((0..problem.size).filter(may_select)).ones().collect();
    search.rank(places)
}

/// A DAG from one descent over orders.
pub fn first_dag(problem: &Problem, candidates: &Candidates, seed: u64) -> Result<Graph> {
    let random = &mut Pcg64Mcg::seed_from_u64(seed);
    let mut order = Order::new(problem, candidates, spanning_order(problem, candidates, random));
    Schedule::Cold.anneal_order(&mut order, random)?;
    problem.constraints.conform(order.dag(), problem.control)
}

struct BicSearch<'a> {
    problem: &'a Problem<'a>,
    settings: Settings,
    candidates: Candidates,
    /// With its exact cost.
    best: Scored,
    /// What each chain ended with.
    finals: Vec<Scored>,
    draft: Draft<'a>,
    exact: Scorer<'a>,
    /// What the chains have taken; see `budget`.
    work: f64,
    /// The chains' visits to vertices: those made in full, and all.
    visits: (usize, usize),
}

impl<'a> BicSearch<'a> {
    fn start(problem: &'a Problem<'a>, candidates: Candidates, settings: Settings) -> Result<Self> {
        let mut exact = if settings.sample { Scorer::quick(problem) } else { Scorer::exact(problem) };
        let best = exact.scored(first_dag(problem, &candidates, settings.seed)?)?;
        let draft = Draft::new(problem);
        Ok(Self {
            problem,
            settings,
            candidates,
            best,
            finals: Vec::new(),
            draft,
            exact,
            work: 0.0,
            visits: (0, 0),
        })
    }

    /// A small problem gets more rounds, since they cost little. So does one on which the chains
    /// disagree, unless it has many edges.
    fn improve(&mut self) -> Result<()> {
        let problem = self.problem;
        let effort = self.settings.effort * if problem.is_tiny() { TINY_EFFORT } else { 1.0 };
        let size = problem.size as f64;
        let usual = effort * (ONE_ROUND / size).powi(2);
        let most = effort * (EDGE_ROUNDS / self.best.graph.edge_count() as f64).clamp(1.0, MOST_ROUNDS);
        let allowed = (usual / effort).clamp(1.0, PATIENCE + 1.0) * BIC_CHAINS as f64 * problem.budget.chain;
        let mut idle = 0.0;
        for round in 0..most.ceil() as usize {
            problem.control.begin(format!("searching, round {}", round + 1), 0);
            self.candidates = self.candidates.widened(problem, &self.best.graph)?;
            let graphs = (0..BIC_CHAINS).into_par_iter().map(|chain| self.chain(round, chain));
            let before = self.best.cost;
            let mut costs = vec![before];
            for draft in graphs.collect::<Result<Vec<_>>>()? {
                self.work += draft.work();
                self.visits = (self.visits.0 + draft.full_visits, self.visits.1 + draft.visits);
                costs.push(self.absorb(draft.graph)?);
            }
            costs.sort_by(f64::total_cmp);
            idle = if self.best.cost < before - problem.resolution() { 0.0 } else { idle + 1.0 };
            let disagree = costs[1] - self.best.cost > problem.price * (1.0 + size / VARIABLES_AN_EDGE);
            let rounds = (round + 1) as f64;
            let is_spent = self.work * (rounds + 0.5) / rounds > allowed;
            if is_spent || !disagree && (idle >= PATIENCE * effort || rounds >= usual.max(effort)) {
                break;
            }
        }
        Ok(())
    }

    fn random(&self, round: usize, chain: usize) -> Pcg64Mcg {
        Pcg64Mcg::seed_from_u64(self.settings.seed ^ token(0, round, chain))
    }

    /// Anneals over orders, from one of the best graph so far.
    fn annealed_dag(&self, random: &mut Pcg64Mcg) -> Result<Graph> {
        let mut order = Order::new(self.problem, &self.candidates, self.best.graph.topological_order()?);
        OVER_ORDERS.anneal_order(&mut order, random)?;
        self.problem.constraints.conform(order.dag(), self.problem.control)
    }

    fn chain(&self, round: usize, chain: usize) -> Result<Draft<'a>> {
        let problem = self.problem;
        let random = &mut self.random(round, chain);
        let (mut draft, mut mover) = (Draft::new(problem), Mover::new(&self.candidates));
        draft.assume(&self.annealed_dag(random)?, 0.0)?;
        OVER_MAGS.anneal_mag(&mut draft, &mut mover, random)?;
        Schedule::Cold.anneal_mag(&mut draft, &mut mover, random)?;
        Ok(draft)
    }

    /// Crosses a chain's result with the best, starting from the better of the two. Returns its own cost.
    fn absorb(&mut self, graph: Graph) -> Result<f64> {
        let mut other = self.exact.scored(graph)?;
        let cost = other.cost;
        self.finals.extend(cost.is_finite().then(|| other.clone()));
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

    /// Lists the classes that steps at `places` lead to, and then returns to the listed ones.
    fn rank(mut self, places: Vec<Vertex>) -> Result<Optimum> {
        let problem = self.problem;
        let random = &mut Pcg64Mcg::seed_from_u64(!self.settings.seed);
        let capacity = self.settings.models.max(if problem.is_tiny() { 100 } else { 20 });
        // The number of classes within a distance of the best grows with the number of variables.
        let window = problem.price * (WINDOW.0 + WINDOW.1 * capacity as f64 / problem.size as f64);
        let mut ranking = Ranking::new(self.best.clone(), capacity, window);
        for Scored { graph, cost } in self.finals.iter().filter(|_| !self.settings.sample) {
            ranking.insert(graph, *cost, problem)?;
            ranking.insert_crossings(&mut self.draft, &self.best, graph)?;
        }
        let mut mover = Mover::new(&self.candidates);
        let usual = (RETURNS_TIMES_VARIABLES / problem.size as f64).clamp(RETURNS.0, RETURNS.1);
        let returns = if places.is_empty() { 0 } else { (self.settings.effort * usual) as usize };
        problem.control.begin("ranking the best models", 0);
        ranking.explore(&mut self.draft, &mut mover, places, returns, random)?;
        let work = capacity as f64 * problem.budget.model;
        let (mut models, window) = ranking.finish(&self.best, &mut self.exact, work)?;
        let (least, first_left) = (models[0].cost, models.get(self.settings.models));
        let reach = first_left.map_or(window, |model| window.min(model.cost - least)) * problem.rows;
        models.truncate(self.settings.models);
        let (full, all) = self.visits;
        Ok(Optimum {
            models,
            reach,
            work: self.work + self.draft.work() + self.exact.work,
            completed: (full < all).then(|| full as f64 / all as f64),
            finals: self.finals,
            annealed: self.best.graph,
            candidates: self.candidates,
        })
    }
}
