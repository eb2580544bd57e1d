//! Draws from the posterior over linear DAGs with explicit hidden variables.
//!
//! A hidden variable with k children costs k parameters, where a MAG needs up to k(k − 1)/2 edges, most of
//! them too weak to pay for themselves. So the chains move among DAGs, and each draw is projected to its MAG.
//!
//! The chains run side by side in stages. Between stages the prior is estimated from all of them. In the
//! first half they cool, and one that has fallen far behind starts again from the best; in the second half
//! they are drawn from. The larger edits have no Hastings correction, so the shares of the draws are a
//! measure of support and not exact posterior probabilities.

mod chain;
mod dag;
mod district;
pub(super) mod matrix;
mod prior;
mod proposals;

use itertools::Itertools;
use rand::SeedableRng;
use rand_pcg::Pcg64Mcg;
use rayon::prelude::*;

use super::Settings;
use super::candidates::Candidates;
use super::problem::Problem;
use super::score::token;
use crate::Result;
use crate::graph::Graph;
use chain::{Chain, Outcomes};
use prior::Prior;

pub const CHAINS: usize = 4;
const COOLING_STAGES: usize = 12;
const DRAWING_STAGES: usize = 10;
/// The steps of each chain: so many for each variable up to a total, and never under a few for each.
const STEPS_A_VARIABLE: f64 = 3000.0;
const MOST_STEPS: f64 = 3e5;
const FEWEST_STEPS_A_VARIABLE: f64 = 50.0;
/// The budget of each chain, in about nanoseconds: so much for each planned step, and at least a total.
const STEP_ALLOWANCE: f64 = 2500.0;
const LEAST_WORK: f64 = 7e8;
/// With up to so many variables the budget is this, and beyond them it falls in proportion. Many hidden variables among few observed ones form
/// one district, in which steps cost the most and good ones are rarest.
const FEW_VARIABLES: f64 = 40.0;
const FEW_VARIABLES_WORK: f64 = 1.8e9;
/// The draws are taken a little warm, which helps the chains to cross between rival explanations.
const LAST_TEMPERATURE: f64 = 1.2;
const HEAT: f64 = 1.0;
/// How far in log posterior a cooling chain may fall behind the best.
const ALLOWED_LAG: f64 = 5.0;
const ALLOWED_LAG_A_VARIABLE: f64 = 0.15;

#[derive(Default)]
pub struct Draws {
    pub mags: Vec<Graph>,
    /// For each, the number of coefficients that its DAG identifies at most.
    pub parameters: Vec<usize>,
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
        let (size, stages) = (problem.size as f64, (COOLING_STAGES + DRAWING_STAGES) as f64);
        let usual = (STEPS_A_VARIABLE * size).min(MOST_STEPS).max(FEWEST_STEPS_A_VARIABLE * size);
        let least_work = LEAST_WORK.max(FEW_VARIABLES_WORK * (FEW_VARIABLES / size).min(1.0));
        let work = problem.control.budget((STEP_ALLOWANCE * usual).max(least_work)) * effort;
        Self {
            steps: (effort * usual / stages) as usize,
            work: work / stages,
            draws: (2500 / problem.size).clamp(1, 5),
            first_temperature: LAST_TEMPERATURE
                + HEAT * (effort * usual / (STEPS_A_VARIABLE * size)).min(1.0),
        }
    }

    fn temperature(&self, stage: usize) -> f64 {
        let left = (1.0 - stage as f64 / (COOLING_STAGES - 4) as f64).max(0.0);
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
        if (1..COOLING_STAGES).contains(&stage) {
            replace_laggards(problem, &mut chains, &reports);
        }
        for report in reports {
            draws.mags.extend(report.mags);
            draws.parameters.extend(report.parameters);
            draws.completed += report.steps as f64;
            draws.work += report.work;
        }
    }
    draws.completed /= planned as f64;
    Ok(Some(draws))
}

#[derive(Default)]
struct Report {
    mags: Vec<Graph>,
    parameters: Vec<usize>,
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
            report.mags.push(chain.mag()?);
            report.parameters.push(chain.dag.parameters());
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
    let gap = ALLOWED_LAG + ALLOWED_LAG_A_VARIABLE * problem.size as f64;
    for index in (0..chains.len()).filter(|&index| levels[index] < levels[best] - gap) {
        let random = chains[index].random.clone();
        chains[index] = chains[best].clone();
        chains[index].random = random;
    }
}
