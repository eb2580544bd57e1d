//! Learning an equivalence class by its score.
//!
//! The plain search is `optimum`, which looks for the MAG of least penalized BIC. The default search, `sampled`,
//! takes only its first DAGs from there: `sampler` then draws DAGs with explicit hidden variables, and `consensus` finds
//! the class that agrees best with the draws.

mod annealing;
mod budget;
mod candidates;
mod consensus;
mod constraints;
mod draft;
mod evidence;
mod legality;
mod moves;
mod optimum;
mod orders;
mod problem;
mod ranking;
mod sampled;
mod sampler;
mod score;
mod stepwise;

use itertools::Itertools;
use rand::SeedableRng;
use rand_pcg::Pcg64Mcg;

use super::knowledge::{Knowledge, Pair};
use crate::graph::{Graph, Link};
use crate::moments::Correlations;
use crate::separation::check_mag;
use crate::transform::representative;
use crate::{Control, Result, Vertex};
use candidates::Candidates;
pub use consensus::Class;
use consensus::{Tally, classify, listed};
use constraints::Constraints;
pub use legality::LARGEST_DISTRICT;
use optimum::{Optimum, first_dag};
use problem::Problem;
use sampled::from_sampler;
use score::Scorer;

/// A list of the best classes that reaches this distance from the best holds nearly all the weight.
const ENOUGH_REACH: f64 = 2.0;
/// Adding and subtracting this rounds a correlation to a multiple of 2⁻³⁴.
const ROUNDER: f64 = 1.5 * (1 << 18) as f64;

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
    /// For each edge of the answer; see `Tally` and `evidence`.
    pub support: Vec<f64>,
    pub adjacency: Vec<f64>,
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
    let problem = &Problem {
        constraints: Constraints::new(&knowledge, size, settings.hidden, control)?,
        budget,
        ..free
    };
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
        adjacency: answer.graph.edges().map(|edge| tally.adjacency(edge)).collect(),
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
        adjacency: answer.graph.edges().map(|edge| tally.adjacency(edge)).collect(),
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

/// The member of the class with the fewest bidirected edges, which is the quickest to fit, if that agrees with
/// the knowledge. Otherwise `mag`.
fn simplest_member(problem: &Problem, mag: Graph, class: &Graph) -> Result<Graph> {
    let (constraints, control) = (&problem.constraints, problem.control);
    if !mag.vertices().any(|v| mag.links(v).iter().copied().any(Link::is_spouse)) {
        return Ok(mag);
    }
    let member = representative(class);
    let pairs = mag.edges().map(|edge| (edge.a, edge.b)).collect_vec();
    let is_allowed = constraints.knowledge.is_empty()
        || check_mag(&member, control).is_ok()
            && pairs.iter().all(|&(a, b)| constraints.allow(&member, a, b))
            && constraints.keep_causes(&mag, &member, &pairs)
            && constraints.class_of(&member, control)? == *class;
    Ok(if is_allowed { member } else { mag })
}
