//! Draws from the posterior over linear DAGs with explicit hidden variables.
//!
//! A hidden variable with k children costs k parameters, where a MAG needs up to k(k − 1)/2 edges, most of
//! them too weak to pay for themselves. So the chains move among DAGs, and each draw is projected to its MAG.
//!
//! The chains run side by side in stages. Between stages the prior is estimated from all of them. In the
//! first half they cool, and one that has fallen far behind starts again from the best of its team; in the
//! second half they are drawn from. Copies of one chain would agree on its errors, so teams never mix, and
//! chains that the budget holds back are not replaced. The larger edits have no Hastings correction, so the
//! shares of the draws are a measure of support and not exact posterior probabilities.

mod chain;
mod dag;
mod district;
mod elimination;
mod equations;
pub(super) mod matrix;
mod prior;
mod proposals;
mod regression;

use itertools::Itertools;
use rand::SeedableRng;
use rand_pcg::Pcg64Mcg;
use rayon::prelude::*;

use super::Settings;
use super::candidates::Candidates;
use super::problem::Problem;
use super::score::token;
use super::tuning::*;
use crate::graph::Graph;
use crate::separation::Hidden;
use crate::transform::to_mag;
use crate::{Result, Vertex};
use chain::{Chain, Outcomes};
use prior::Prior;

pub struct Draw {
    /// Its hidden variables are numbered after the observed vertices.
    pub dag: Graph,
    /// The MAG over the observed vertices.
    pub mag: Graph,
    /// The number of coefficients that the DAG identifies at most.
    pub parameters: usize,
}

impl Draw {
    fn of(problem: &Problem, chain: &Chain) -> Result<Self> {
        let dag = chain.dag.graph();
        let latent: Vec<Vertex> = (problem.size..dag.vertex_count()).collect();
        let hidden = Hidden { latent: &latent, selected: &[] };
        let mag = if latent.is_empty() { dag.clone() } else { to_mag(&dag, hidden, problem.control)? };
        Ok(Self { dag, mag, parameters: chain.dag.parameters() })
    }
}

#[derive(Default)]
pub struct Draws {
    pub draws: Vec<Draw>,
    /// The share of the planned steps that the budget allowed.
    pub completed: f64,
    pub work: f64,
}

/// What each chain does in each stage.
struct Plan {
    steps: usize,
    work: f64,
    draws: usize,
    first_temperature: f64,
}

impl Plan {
    /// Large problems get fewer steps for each variable, and so start cooler.
    fn new(problem: &Problem, effort: f64) -> Self {
        let (size, stages) = (problem.data.variable_count() as f64, (COOLING_STAGES + DRAWING_STAGES) as f64);
        let usual = (STEPS_A_VARIABLE * size).min(MOST_STEPS).max(FEWEST_STEPS_A_VARIABLE * size);
        let least_work = LEAST_WORK.max(FEW_VARIABLES_WORK * (FEW_VARIABLES / size).min(1.0));
        let work = problem.control.budget((STEP_ALLOWANCE * usual).max(least_work)) * effort;
        Self {
            steps: (effort * usual / stages) as usize,
            work: work / stages,
            draws: (DRAWN_VARIABLES / problem.data.variable_count()).clamp(1, MOST_DRAWS),
            first_temperature: LAST_TEMPERATURE
                + HEAT * (effort * usual / (STEPS_A_VARIABLE * size)).min(1.0),
        }
    }

    fn temperature(&self, stage: usize) -> f64 {
        let left = (1.0 - stage as f64 / (COOLING_STAGES - SETTLING_STAGES) as f64).max(0.0);
        LAST_TEMPERATURE * (self.first_temperature / LAST_TEMPERATURE).powf(left)
    }
}

/// The chains start from the MAGs `starts` in turn, and give no parent to a vertex among the `roots`. Returns
/// `None` if no start can be written as a DAG with hidden variables that has a fit.
pub fn sample(
    problem: &Problem,
    candidates: &Candidates,
    roots: &[bool],
    starts: &[&Graph],
    settings: Settings,
) -> Result<Option<Draws>> {
    problem.control.begin("sampling graphs", (COOLING_STAGES + DRAWING_STAGES) * CHAINS);
    let start = |index: usize| {
        let random = Pcg64Mcg::seed_from_u64(settings.seed ^ token(1, index, 0));
        Chain::new(problem, candidates, roots, starts[index % starts.len()], random)
    };
    let chains: Vec<Option<Chain>> = (0..CHAINS).into_par_iter().map(start).collect::<Result<_>>()?;
    let mut chains = chains.into_iter().flatten().collect_vec();
    if chains.is_empty() {
        return Ok(None);
    }
    let plan = Plan::new(problem, settings.effort);
    let mut known = Outcomes::default();
    let mut draws = Draws::default();
    let planned = plan.steps * chains.len() * (COOLING_STAGES + DRAWING_STAGES);
    for stage in 0..COOLING_STAGES + DRAWING_STAGES {
        let prior = Prior::estimate(&chains.iter().map(|chain| &chain.dag).collect_vec(), problem.rows);
        let run = |chain: &mut Chain| run_stage(problem, chain, &plan, stage, prior, &known);
        let reports: Vec<Report> = chains.par_iter_mut().map(run).collect::<Result<_>>()?;
        chains.iter_mut().for_each(|chain| known.extend(chain.outcomes.drain()));
        let steps: usize = reports.iter().map(|report| report.steps).sum();
        let have_moved = steps as f64 >= COMPARABLE_SHARE * (plan.steps * chains.len()) as f64;
        if have_moved && (1..COOLING_STAGES).contains(&stage) {
            for (team, reports) in chains.chunks_mut(TEAM).zip(reports.chunks(TEAM)) {
                replace_laggards(problem, team, reports);
            }
        }
        for report in reports {
            draws.draws.extend(report.draws);
            draws.completed += report.steps as f64;
            draws.work += report.work;
        }
    }
    draws.completed /= planned as f64;
    Ok(Some(draws))
}

#[derive(Default)]
struct Report {
    draws: Vec<Draw>,
    /// The mean over the stage.
    log_posterior: f64,
    steps: usize,
    work: f64,
}

fn run_stage(
    problem: &Problem,
    chain: &mut Chain,
    plan: &Plan,
    stage: usize,
    prior: Prior,
    known: &Outcomes,
) -> Result<Report> {
    let (mut report, work, temperature) = (Report::default(), chain.work(), plan.temperature(stage));
    chain.begin_stage(prior);
    for part in 1..=plan.draws {
        let limit = work + plan.work * part as f64 / plan.draws as f64;
        while report.steps < plan.steps * part / plan.draws && chain.work() < limit {
            problem.control.check()?;
            chain.step(temperature, known);
            report.steps += 1;
        }
        report.log_posterior += chain.dag.log_posterior() / plan.draws as f64;
        if stage >= COOLING_STAGES {
            report.draws.push(Draw::of(problem, chain)?);
        }
    }
    report.work = chain.work() - work;
    problem.control.advance(1).map(|()| report)
}

/// A chain that is stuck far below another would only add wrong draws. The chance differences between chains
/// grow with the number of variables, and the gap that is allowed grows faster.
fn replace_laggards(problem: &Problem, chains: &mut [Chain], reports: &[Report]) {
    let levels = reports.iter().map(|report| report.log_posterior).collect_vec();
    let best = levels.iter().copied().position_max_by(f64::total_cmp).expect("there is a chain");
    let gap = ALLOWED_LAG + ALLOWED_LAG_A_VARIABLE * problem.data.variable_count() as f64;
    for index in (0..chains.len()).filter(|&index| levels[index] < levels[best] - gap) {
        let random = chains[index].random.clone();
        chains[index] = chains[best].clone();
        chains[index].random = random;
    }
}
