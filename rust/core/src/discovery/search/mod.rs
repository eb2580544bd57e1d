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
mod data;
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
mod tuning;

use itertools::Itertools;

use super::knowledge::{Knowledge, Pair};
use crate::graph::{Edge, Graph, Link};
use crate::separation::check_mag;
use crate::transform::representative;
use crate::{Control, Result};
use candidates::Candidates;
pub use consensus::Class;
use consensus::{Tally, classify};
use constraints::Constraints;
pub use data::{Data, Regime};
pub use legality::LARGEST_DISTRICT;
use optimum::{Optimum, first_dag};
use problem::Problem;
use sampled::from_sampler;
use score::Scorer;
use tuning::ENOUGH_REACH;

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
    /// If they were sampled, the DAG behind each. Its hidden variables are numbered after the other vertices.
    pub dags: Vec<Graph>,
    /// Of the plain search: how far the score of each class is above the best, and the distance beyond which
    /// classes were not kept. `None` if the classes were sampled.
    pub distances: Option<(Vec<f64>, f64)>,
    /// For each edge of the answer; see `Tally` and `evidence`.
    pub support: Vec<f64>,
    pub adjacency: Vec<f64>,
    pub direct: Vec<f64>,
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
pub fn search(data: &Data, knowledge: &Knowledge, settings: Settings, control: &Control) -> Result<Found> {
    let size = data.vertex_count();
    if size < 2 {
        let classes = vec![Class { mag: Graph::empty(size), graph: Graph::empty(size), weight: 1.0 }];
        let distances = Some((vec![0.0], f64::INFINITY));
        return Ok(Found { draws: classes.clone(), classes, distances, ..Found::default() });
    }
    let with_regimes = |knowledge: &Knowledge| {
        knowledge.with_regimes(data.regimes(), data.isolated_targets()).with_adjacent(data.known_targets())
    };
    let design = with_regimes(&Knowledge::default());
    let free = Problem::new(data, &design, settings, control)?;
    let candidates = Candidates::screen(&free)?;
    let is_informed = !knowledge.is_empty();
    let (mut budget, mut knowledge, mut free_cost) = (free.budget, with_regimes(knowledge), None);
    if is_informed {
        let dag = first_dag(&free, &candidates, settings.seed)?;
        free_cost = Some(Scorer::quick(&free).total(&dag)?);
        if !free.is_tiny() {
            budget = budget.like(&dag, settings.effort, control);
        }
        if settings.sample {
            knowledge = knowledge.with_adjacent(causes_without_route(&knowledge, &dag));
        }
    }
    if data.has_nominal() {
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
        direct: answer.graph.edges().map(|edge| direct_share(&found, edge)).collect(),
        edge_scores: evidence::edge_scores(problem, &answer.mag, free.budget.chain)?,
        partial_correlations: evidence::partial_correlations(problem, &answer.mag)?,
        knowledge_cost: free_cost.map_or(0.0, |free| (least_cost - free).max(0.0) * problem.rows),
        ..found
    })
}

/// The weight of the draws that join the ends of this edge, and not because a hidden variable induces it.
/// Where only MAGs are known, that is any edge but `<->`.
fn direct_share(found: &Found, Edge { a, b, .. }: Edge) -> f64 {
    let is_direct = |index: usize, link: Link| {
        link.is_neighbor() || found.dags.get(index).map_or(!link.is_spouse(), |dag| dag.adjacent(a, b))
    };
    let draws = found.draws.iter().enumerate();
    let direct =
        draws.filter(|(index, draw)| draw.mag.link(a, b).is_some_and(|link| is_direct(*index, link)));
    direct.fold(0.0, |sum, (_, draw)| sum + draw.weight).min(1.0)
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
