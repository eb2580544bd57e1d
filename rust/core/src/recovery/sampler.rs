//! The course of a run: rounds that gather candidates and settle the prior, then the averaging.

use itertools::Itertools;
use rand::SeedableRng;
use rand_pcg::Pcg64Mcg;
use rayon::prelude::*;

use super::candidates::{Candidates, Pair};
use super::chain::Chain;
use super::counts::Counts;
use super::evidence::z_of_correlation;
use super::prior::Prior;
use super::problem::{Problem, larger_first};
use super::screens::{self, Proposal};
use super::{Posterior, Scored};
use crate::{Control, Result, Vertex};

/// The default budget, in visits of one chain: a few seconds, and more for each variable.
const BUDGET: f64 = 3e6;
const BUDGET_PER_VARIABLE: f64 = 500.0;
/// Rounds and sweeps that a budget of 1 allows, however cheap they are.
const MOST_ROUNDS: f64 = 16.0;
const MOST_SWEEPS: f64 = 128.0;
/// What the candidates and one chain need for each pair, apart from the regressions.
const BYTES_PER_PAIR: f64 = 150.0;

/// What one round hands to the next.
#[derive(Default)]
struct Carried {
    pairs: Vec<Pair>,
    /// Whether each pair was more likely an edge than not.
    likely: Vec<bool>,
    /// For each chain, each pair's sign.
    signs: Vec<Vec<i8>>,
}

pub(super) struct Sampler<'a> {
    problem: &'a Problem<'a>,
    control: &'a Control,
    prior: Prior,
    /// The vertices in an order that the data give, and each one's place in it.
    order: Vec<Vertex>,
    places: Vec<usize>,
    seeds: Pcg64Mcg,
    /// The work that is left of the budget.
    allowance: f64,
}

impl<'a> Sampler<'a> {
    pub(super) fn run(problem: &'a Problem<'a>, seed: u64, control: &'a Control) -> Result<Posterior> {
        let mut proposals = screens::correlated(problem, control)?;
        let order = problem.order(&proposals);
        let mut places = vec![0; order.len()];
        order.iter().enumerate().for_each(|(place, &v)| places[v] = place);
        proposals.extend(screens::correlated_given_all(problem));
        let allowance = control.budget(BUDGET + BUDGET_PER_VARIABLE * order.len() as f64);
        let (prior, seeds) = (Prior::new(problem), Pcg64Mcg::seed_from_u64(seed));
        Self { problem, control, prior, order, places, seeds, allowance }.rounds(proposals)
    }

    fn rounds(mut self, mut proposals: Vec<Proposal>) -> Result<Posterior> {
        let (problem, control, tuning) = (self.problem, self.control, self.problem.tuning);
        let mut carried = Carried { signs: vec![Vec::new(); problem.chains()], ..Carried::default() };
        let (mut round, mut residuals) = (0, screens::Residuals::default());
        loop {
            round += 1;
            let known = carried.pairs.len();
            self.admit(proposals, &mut carried, round == 1)?;
            let Carried { pairs, likely, signs } = carried;
            let candidates = Candidates::new(problem.correlations, pairs);
            let starts =
                signs.into_iter().map(|signs| (signs, Pcg64Mcg::from_rng(&mut self.seeds))).collect_vec();
            let start = |(signs, random)| Chain::new(problem, &candidates, signs, random, control);
            let mut chains: Vec<Chain> = starts.into_par_iter().map(start).collect::<Result<_>>()?;
            control.begin(format!("round {round}"), 2);
            for doubtful in [0, tuning.round_sweeps as usize] {
                self.sweep(&mut chains, doubtful)?;
                control.advance(1)?;
            }
            self.allowance -= work(&chains);

            let probabilities = (0..likely.len()).map(|pair| averages(&chains, pair).0).collect_vec();
            let edges =
                |from: usize| probabilities[from..].iter().filter(|&&chance| chance > 0.5).count() as f64;
            let is_settled = round > 1 && edges(known) <= tuning.settled * edges(0);
            // The averaging needs about the work of two rounds.
            let is_spent =
                self.allowance < 3.0 * work(&chains) || f64::from(round) >= control.budget(MOST_ROUNDS);
            if is_settled || is_spent {
                let pairs = self.average(&candidates, &mut chains)?;
                return Ok(Posterior { pairs, unsettled_after: (!is_settled).then_some(round) });
            }

            let changed = (0..likely.len()).filter(|&pair| likely[pair] != (probabilities[pair] > 0.5));
            let changed = changed
                .flat_map(|pair| candidates.pairs[pair].vertices())
                .sorted_unstable()
                .dedup()
                .collect_vec();
            let is_held = |pair: usize| chains.iter().any(|chain| chain.state.signs[pair] != 0);
            let kept = (0..likely.len())
                .filter(|&pair| probabilities[pair] > tuning.negligible || is_held(pair))
                .collect_vec();
            carried = Carried {
                pairs: kept.iter().map(|&pair| candidates.pairs[pair]).collect(),
                likely: kept.iter().map(|&pair| probabilities[pair] > 0.5).collect(),
                signs: chains
                    .iter()
                    .map(|chain| kept.iter().map(|&pair| chain.state.signs[pair]).collect())
                    .collect(),
            };

            // The chains take turns to be screened. The others make room for that.
            let state = &chains.swap_remove(round as usize % chains.len()).state;
            drop(chains);
            proposals = screens::two_steps_apart(problem, &candidates, state, &changed, control)?;
            proposals.extend(residuals.correlated(problem, &candidates, state, &changed, control)?);
        }
    }

    /// Adds new pairs, strongest first. At the start, those that are significant given all other variables
    /// (at a level of about 1/p²) are edges already.
    fn admit(&self, mut proposals: Vec<Proposal>, carried: &mut Carried, is_start: bool) -> Result<()> {
        let (problem, p) = (self.problem, self.order.len());
        let bytes = BYTES_PER_PAIR * (problem.chains() * (carried.pairs.len() + proposals.len())) as f64;
        self.control.afford(bytes, "sampling this dense a network", "use fewer variables")?;
        let in_order = |a: u32, b: u32| {
            if self.places[a as Vertex] < self.places[b as Vertex] { [a, b] } else { [b, a] }
        };
        proposals.par_sort_by_cached_key(|&(a, b, size)| {
            (larger_first(size), in_order(a, b).map(|v| self.places[v as Vertex]))
        });
        let mut seen = rustc_hash::FxHashSet::default();
        proposals.retain(|&(a, b, _)| seen.insert((a, b)));
        let pair = |&(a, b, _): &Proposal| {
            let correlation = problem.correlations.get(a as Vertex, b as Vertex);
            let [rescaling, of_plain] = problem.rescalings([a as Vertex, b as Vertex]);
            let z = of_plain * z_of_correlation(problem.rows, correlation, 0);
            Pair { ends: in_order(a, b), correlation, z, rescaling }
        };
        let new: Vec<Pair> = proposals.par_iter().map(pair).collect();
        let sign = |pair: &Pair| {
            let Some(partials) = problem.given_all.as_ref().filter(|_| is_start) else { return 0 };
            let z = pair.rescaling * z_of_correlation(problem.rows, partials[pair.vertices()], p - 2);
            if z * z > 4.0 * (p as f64).ln() { z.signum() as i8 } else { 0 }
        };
        let signs = new.iter().map(sign).collect_vec();
        carried.signs.iter_mut().for_each(|own| own.extend(&signs));
        carried.pairs.extend(new);
        carried.likely.resize(carried.pairs.len(), false);
        Ok(())
    }

    /// Each chain makes some sweeps of the `doubtful` pairs and one of all. Then the prior is estimated again.
    fn sweep(&mut self, chains: &mut [Chain], doubtful: usize) -> Result<()> {
        chains.par_iter_mut().try_for_each(|chain| {
            (0..doubtful).try_for_each(|_| chain.sweep_doubtful(&self.prior, self.control))?;
            chain.sweep_all(&self.prior, &self.order, self.control)
        })?;
        self.prior.estimate(&Counts::mean(chains.iter().map(|chain| &chain.counts)), self.problem);
        Ok(())
    }

    /// The last stage, over which the probabilities are averaged.
    fn average(&mut self, candidates: &Candidates, chains: &mut [Chain]) -> Result<Vec<Scored>> {
        let tuning = self.problem.tuning;
        let pairs = tuning.least_candidates.max(candidates.pairs.len() as f64);
        let wanted = tuning.visits * pairs.min(pairs.midpoint(tuning.many_candidates));
        let (start, total) = (work(chains), wanted.min(self.allowance));
        chains.iter_mut().for_each(Chain::restart_averages);
        self.control.begin("averaging", total as usize);
        for _ in 0..(MOST_SWEEPS / tuning.rest) as usize {
            let before = work(chains);
            self.sweep(chains, tuning.rest as usize - 1)?;
            self.control.advance((work(chains) - before) as usize)?;
            if work(chains) - start >= total {
                break;
            }
        }
        let scored = |(index, pair): (usize, &Pair)| {
            let ([a, b], (probability, mean_log_odds)) = (pair.ends, averages(chains, index));
            // Where the probability is too near to 1 to tell edges apart, the mean log odds still do.
            let bounded = probability.clamp(1e-9, 1.0 - 1e-9);
            let log_odds = (bounded / (1.0 - bounded)).ln();
            let log_odds = if probability > bounded { log_odds.max(mean_log_odds) } else { log_odds };
            Scored { a: a.min(b), b: a.max(b), log_odds }
        };
        let mut pairs: Vec<Scored> = candidates.pairs.par_iter().enumerate().map(scored).collect();
        pairs.par_sort_by(|x, y| y.log_odds.total_cmp(&x.log_odds));
        Ok(pairs)
    }
}

/// The mean work of the chains.
fn work(chains: &[Chain]) -> f64 {
    chains.iter().map(|chain| chain.state.work).sum::<f64>() / chains.len() as f64
}

/// A pair's probability and mean log odds over all chains.
fn averages(chains: &[Chain], pair: usize) -> (f64, f64) {
    let sums =
        chains.iter().map(|chain| chain.averages(pair)).fold((0.0, 0.0), |x, y| (x.0 + y.0, x.1 + y.1));
    (sums.0 / chains.len() as f64, sums.1 / chains.len() as f64)
}
