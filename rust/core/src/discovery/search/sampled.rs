//! The default search: first DAGs, the sampler, any selection, and the consensus of the draws.

use itertools::{Itertools, iproduct};
use rand::SeedableRng;
use rand::seq::IndexedRandom;
use rand_pcg::Pcg64Mcg;

use super::candidates::Candidates;
use super::consensus::{Class, Tally, classify, differences, listed};
use super::data::Data;
use super::draft::copy_pair;
use super::optimum::{self, first_dag};
use super::problem::Problem;
use super::score::Scorer;
use super::tuning::*;
use super::{Found, Settings, sampler, simplest_member, weighted_models};
use crate::discovery::knowledge::Knowledge;
use crate::graph::Graph;
use crate::{Result, Vertex};

/// The result of the default search, and the least cost that it saw; `None` where the sampler does not apply.
///
/// Hidden variables cannot stand for selection. So the vertices with undirected edges get no parents in the
/// sampler, and each draw takes the edges among them from one of the listed models.
pub fn from_sampler(
    problem: &Problem,
    candidates: Candidates,
    settings: Settings,
) -> Result<Option<(Found, f64)>> {
    let optimum = &optimum::find_starts(problem, candidates, settings, CHAINS)?;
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
    let mut roots = best.vertices().map(|v| problem.constraints.knowledge.is_exogenous(v)).collect_vec();
    selected.iter().for_each(|&v| roots[v] = true);
    let Some(sampled) = sampler::sample(problem, &optimum.candidates, &roots, &starts, settings)? else {
        return Ok(None);
    };

    let random = &mut Pcg64Mcg::seed_from_u64(settings.seed);
    let (models, weight) = (weighted_models(problem, optimum), 1.0 / sampled.draws.len() as f64);
    let with_selection = |mut mag: Graph| {
        let (model, _) = models.choose_weighted(random, |model| model.1).expect("the weights are positive");
        selected.iter().tuple_combinations().for_each(|(&a, &b)| copy_pair(model, &mut mag, a, b));
        (mag, weight)
    };
    let (dags, mags): (_, Vec<_>) = sampled.draws.into_iter().map(|draw| (draw.dag, draw.mag)).unzip();
    let draws = classify(problem, mags.into_iter().map(with_selection).collect())?;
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
            let completed = Some(sampled.completed).filter(|&share| share < NEARLY_ALL);
            let found = Found { classes, draws, dags, completed, work: sampled.work, ..Found::default() };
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
    let data = Data::new(&table, &vec![1; size], Vec::new());
    let part = &Problem::new(&data, &nothing, settings, problem.control)?;
    let candidates = Candidates::screen(part)?;
    let start = first_dag(part, &candidates, settings.seed)?;
    let settings = Settings { effort: ALTERNATIVE_EFFORT, ..settings };
    let Some(alternatives) = sampler::sample(part, &candidates, &vec![false; size], &[&start], settings)?
    else {
        return Ok(false);
    };
    let mut scorer = Scorer::quick(part);
    let bar = scorer.total(&mag.subgraph(selected))? + SELECTION_GAIN * part.price;
    for draw in alternatives.draws.iter().step_by(ALTERNATIVE_THINNING) {
        if scorer.total(&draw.mag)? + part.price * (draw.parameters as f64 - draw.mag.edge_count() as f64)
            < bar
        {
            return Ok(true);
        }
    }
    Ok(false)
}
