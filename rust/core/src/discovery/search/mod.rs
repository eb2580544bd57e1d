//! Learning an equivalence class by its score.
//!
//! The plain search is `optimum`, which looks for the MAG of least penalized BIC. The default search takes only
//! its first DAGs from there: `sampler` then draws DAGs with explicit hidden variables, and `consensus` finds
//! the class that agrees best with the draws.

mod annealing;
mod budget;
mod candidates;
mod consensus;
mod draft;
mod evidence;
mod legality;
mod moves;
mod optimum;
mod orders;
mod problem;
mod ranking;
mod rules;
mod sampler;
mod score;
mod stepwise;

use itertools::{Itertools, iproduct};
use rand::SeedableRng;
use rand::seq::IndexedRandom;
use rand_pcg::Pcg64Mcg;

use super::knowledge::{Knowledge, Pair};
use crate::graph::{Graph, Link};
use crate::moments::Correlations;
use crate::separation::check_mag;
use crate::transform::representative;
use crate::{Control, Result, Vertex};
use candidates::Candidates;
pub use consensus::Class;
use consensus::{Tally, classify, differences, listed};
use draft::copy_pair;
pub use legality::LARGEST_DISTRICT;
use optimum::{Optimum, first_dag};
use problem::Problem;
use rules::Rules;
use score::Scorer;

/// A list of the best classes that reaches this distance from the best holds nearly all the weight.
const ENOUGH_REACH: f64 = 2.0;
/// Adding and subtracting this rounds a correlation to a multiple of 2⁻³⁴.
const ROUNDER: f64 = 1.5 * (1 << 18) as f64;
/// Selection is believed if it gains this share of an edge's price.
const SELECTION_GAIN: f64 = 0.4;
/// The effort of the look for a rival explanation by hidden variables, and one in how many draws is scored.
const RIVAL_EFFORT: f64 = 0.2;
const RIVAL_THINNING: usize = 17;

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// The sample size, which must be finite.
    pub rows: f64,
    /// What each edge adds to the penalized BIC.
    pub edge_cost: f64,
    /// Whether to sample, rather than look for the optimum.
    pub sample: bool,
    /// Whether there may be hidden variables and selection.
    pub hidden: bool,
    /// Whether there may be selection, if the knowledge and `hidden` allow it.
    pub selection: bool,
    /// Multiplies the time spent.
    pub effort: f64,
    /// How many classes the plain search lists.
    pub models: usize,
    pub seed: u64,
}

#[derive(Default)]
pub struct Found {
    /// Distinct classes. The first is the answer, and the others follow by weight.
    pub classes: Vec<Class>,
    /// The MAGs that the support comes from, whose weights sum to 1.
    pub draws: Vec<Class>,
    /// Of the plain search: how far the score of each class is above the best, and the distance beyond which
    /// classes were not kept. `None` if the classes were sampled.
    pub distances: Option<(Vec<f64>, f64)>,
    /// For each edge of the answer; see `evidence`.
    pub support: Vec<f64>,
    pub edge_scores: Vec<f64>,
    pub partial_correlations: Vec<f64>,
    /// How much the knowledge raises the penalized BIC, at least.
    pub knowledge_cost: f64,
    /// If the budget cut the search short, the share of the planned work that was done.
    pub completed: Option<f64>,
    /// A count of the steps judged and the fits made, weighted by their size.
    pub work: f64,
}

/// Finds a class of MAGs, or of DAGs, that agrees with the knowledge.
pub fn search(
    correlations: &Correlations,
    knowledge: &Knowledge,
    settings: Settings,
    control: &Control,
) -> Result<Found> {
    let size = correlations.vertex_count();
    if size < 2 {
        let classes = vec![Class { mag: Graph::empty(size), graph: Graph::empty(size), weight: 1.0 }];
        let distances = Some((vec![0.0], f64::INFINITY));
        return Ok(Found { draws: classes.clone(), classes, distances, ..Found::default() });
    }
    let mut table = correlations.table(&(0..size).collect_vec(), control)?;
    if settings.sample {
        // A chain can magnify differences in the last bits, which depend on the units of the columns.
        table.mapv_inplace(|r| (r + ROUNDER) - ROUNDER);
    }
    let nothing = Knowledge::default();
    let free =
        Problem::new(size, table.as_slice().expect("the table is contiguous"), &nothing, settings, control)?;
    let candidates = Candidates::screen(&free)?;
    let (mut budget, mut knowledge, mut free_cost) = (free.budget, knowledge.clone(), None);
    if !knowledge.is_empty() {
        let dag = first_dag(&free, &candidates, settings.seed)?;
        free_cost = Some(Scorer::quick(&free).total(&dag)?);
        if !free.is_tiny() {
            budget = budget.like(&dag, settings.effort, control);
        }
        if settings.sample {
            knowledge = knowledge.with_adjacent(causes_without_route(&knowledge, &dag));
        }
    }
    if !settings.selection {
        knowledge = knowledge.without_selection();
    }
    let problem = &Problem { rules: Rules::new(&knowledge, size, settings.hidden, control)?, budget, ..free };
    let candidates = candidates.allowed(problem);
    let sampled = if settings.sample { from_sampler(problem, candidates.clone(), settings)? } else { None };
    let (found, least_cost) = match sampled {
        Some(outcome) => outcome,
        None => {
            let optimum = optimum::find(problem, candidates, settings)?;
            (from_ranking(problem, &optimum)?, optimum.models[0].cost)
        }
    };
    let (answer, tally) = (&found.classes[0], Tally::new(&found.draws));
    Ok(Found {
        support: answer.graph.edges().map(|edge| tally.support(edge)).collect(),
        edge_scores: evidence::edge_scores(problem, &answer.mag, free.budget.chain)?,
        partial_correlations: evidence::partial_correlations(problem, &answer.mag)?,
        knowledge_cost: free_cost.map_or(0.0, |free| (least_cost - free).max(0.0) * problem.rows),
        ..found
    })
}

/// The consensus of weighted MAGs that have exogenous vertices beyond the variables of `correlations`, which are
/// their `numeric` vertices, in ascending order. Only the edges among those get a score and a partial correlation.
pub fn combine(
    correlations: &Correlations,
    numeric: &[Vertex],
    draws: Vec<(Graph, f64)>,
    knowledge: &Knowledge,
    settings: Settings,
    control: &Control,
) -> Result<Found> {
    // A consensus reads no correlations.
    let whole = &Problem::new(draws[0].0.vertex_count(), &[], knowledge, settings, control)?;
    let draws = classify(whole, draws)?;
    let tally = Tally::new(&draws);
    let answer = tally.consensus(whole, &draws, None, &mut Pcg64Mcg::seed_from_u64(settings.seed))?;
    let mag = simplest_member(whole, answer.mag, &answer.graph)?;

    let (table, nothing) =
        (correlations.table(&(0..numeric.len()).collect_vec(), control)?, Knowledge::default());
    let table = table.as_slice().expect("the table is contiguous");
    let (part, within) =
        (&Problem::new(numeric.len(), table, &nothing, settings, control)?, mag.subgraph(numeric));
    Ok(Found {
        support: answer.graph.edges().map(|edge| tally.support(edge)).collect(),
        edge_scores: evidence::edge_scores(part, &within, part.budget.chain)?,
        partial_correlations: evidence::partial_correlations(part, &within)?,
        classes: listed(Class { mag, ..answer }, &draws),
        draws,
        ..Found::default()
    })
}

/// The known causes that are independent of their effects in a DAG learned without knowledge. The data cannot
/// say by which route these act, and a search would pick one by chance, so they are taken to be direct.
fn causes_without_route(knowledge: &Knowledge, dag: &Graph) -> Vec<Pair> {
    let is_independent = |&(a, b): &Pair| dag.ancestors([a]).is_disjoint(&dag.ancestors([b]));
    let causes = knowledge.causes().iter().copied();
    causes.filter(|&(a, b)| !knowledge.adjacent_forbidden(a, b)).filter(is_independent).collect()
}

/// The listed models with weights in proportion to exp(−distance / 2).
fn weighted_models(problem: &Problem, optimum: &Optimum) -> Vec<(Graph, f64)> {
    let weights =
        optimum.distances(problem).into_iter().map(|distance| (-distance / 2.0).exp()).collect_vec();
    let total: f64 = weights.iter().sum();
    optimum.models.iter().zip(weights).map(|(model, weight)| (model.graph.clone(), weight / total)).collect()
}

/// The result of the plain search. A list that ends close to the best model holds only its neighbors, and
/// then counts for no more than the end of each chain does.
fn from_ranking(problem: &Problem, optimum: &Optimum) -> Result<Found> {
    let classes = classify(problem, weighted_models(problem, optimum))?;
    let mut draws = classes.clone();
    if optimum.reach < ENOUGH_REACH {
        let share = 1.0 / (optimum.finals.len() + 1) as f64;
        draws.iter_mut().for_each(|draw| draw.weight *= share);
        draws.extend(classify(
            problem,
            optimum.finals.iter().map(|end| (end.graph.clone(), share)).collect(),
        )?);
    }
    Ok(Found {
        classes,
        draws,
        distances: Some((optimum.distances(problem), optimum.reach)),
        completed: optimum.completed,
        work: optimum.work,
        ..Found::default()
    })
}

/// The result of the default search, and the least cost that it saw; `None` where the sampler does not apply.
///
/// Hidden variables cannot stand for selection. So the vertices with undirected edges get no parents in the
/// sampler, and each draw takes the edges among them from one of the listed models.
fn from_sampler(
    problem: &Problem,
    candidates: Candidates,
    settings: Settings,
) -> Result<Option<(Found, f64)>> {
    let optimum = &optimum::find_starts(problem, candidates, settings, sampler::CHAINS)?;
    let best = &optimum.models[0].graph;
    let mut selected = best.vertices().filter(|&v| best.neighbors(v).next().is_some()).collect_vec();
    let changed =
        differences(&optimum.annealed, best).reach(selected.iter().copied(), |_| true).ones().collect_vec();
    let gain = -Scorer::quick(problem).difference(&optimum.annealed, best, &changed)?;
    let mut starts = vec![best];
    if gain < SELECTION_GAIN * problem.price || hidden_variables_explain(problem, best, &selected, settings)?
    {
        selected.clear();
        starts = optimum.finals.iter().map(|end| &end.graph).collect();
    }
    let mut roots = best.vertices().map(|v| problem.rules.knowledge.is_exogenous(v)).collect_vec();
    selected.iter().for_each(|&v| roots[v] = true);
    let Some(sampled) = sampler::sample(problem, &optimum.candidates, &roots, &starts, settings)? else {
        return Ok(None);
    };

    let random = &mut Pcg64Mcg::seed_from_u64(settings.seed);
    let (models, weight) = (weighted_models(problem, optimum), 1.0 / sampled.mags.len() as f64);
    let with_selection = |mut mag: Graph| {
        let (model, _) = models.choose_weighted(random, |model| model.1).expect("the weights are positive");
        selected.iter().tuple_combinations().for_each(|(&a, &b)| copy_pair(model, &mut mag, a, b));
        (mag, weight)
    };
    let draws = classify(problem, sampled.mags.into_iter().map(with_selection).collect())?;
    let tally = Tally::new(&draws);
    let candidates = [
        tally.consensus(problem, &draws, Some(Scorer::quick(problem)), random)?,
        tally.best_of(&draws).clone(),
    ];
    for Class { mag, graph, .. } in candidates {
        let answer = Class { mag: simplest_member(problem, mag, &graph)?, graph, weight: 0.0 };
        let cost = Scorer::quick(problem).total(&answer.mag)?;
        if cost.is_finite() {
            let classes = listed(answer, &draws);
            let completed = Some(sampled.completed).filter(|&share| share < 1.0);
            let found = Found { classes, draws, completed, work: sampled.work, ..Found::default() };
            return Ok(Some((found, cost.min(optimum.models[0].cost))));
        }
    }
    Ok(None)
}

/// Whether hidden variables explain the correlations of the `selected` vertices about as well as their edges in
/// `mag` do. Undirected edges also fit the children of a hidden variable better than any DAG does.
fn hidden_variables_explain(
    problem: &Problem,
    mag: &Graph,
    selected: &[Vertex],
    settings: Settings,
) -> Result<bool> {
    let table = iproduct!(selected, selected).map(|(&a, &b)| problem.correlation(a, b)).collect_vec();
    let (size, nothing) = (selected.len(), Knowledge::default());
    let part = &Problem::new(size, &table, &nothing, settings, problem.control)?;
    let candidates = Candidates::screen(part)?;
    let start = first_dag(part, &candidates, settings.seed)?;
    let settings = Settings { effort: RIVAL_EFFORT, ..settings };
    let Some(rivals) = sampler::sample(part, &candidates, &vec![false; size], &[&start], settings)? else {
        return Ok(false);
    };
    let mut scorer = Scorer::quick(part);
    let bar = scorer.total(&mag.subgraph(selected))? + SELECTION_GAIN * part.price;
    for (rival, &parameters) in rivals.mags.iter().zip(&rivals.parameters).step_by(RIVAL_THINNING) {
        if scorer.total(rival)? + part.price * (parameters as f64 - rival.edge_count() as f64) < bar {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The member of the class with the fewest bidirected edges, which is the quickest to fit, if that agrees with
/// the knowledge. Otherwise `mag`.
fn simplest_member(problem: &Problem, mag: Graph, class: &Graph) -> Result<Graph> {
    let (rules, control) = (&problem.rules, problem.control);
    if !mag.vertices().any(|v| mag.links(v).iter().copied().any(Link::is_spouse)) {
        return Ok(mag);
    }
    let member = representative(class);
    let pairs = mag.edges().map(|edge| (edge.a, edge.b)).collect_vec();
    let is_allowed = rules.knowledge.is_empty()
        || check_mag(&member, control).is_ok()
            && pairs.iter().all(|&(a, b)| rules.allow(&member, a, b))
            && rules.keep_causes(&mag, &member, &pairs)
            && rules.class_of(&member, control)? == *class;
    Ok(if is_allowed { member } else { mag })
}
