//! The course of a run: rounds that gather candidates and settle the prior, then the averaging.

use itertools::Itertools;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use rayon::prelude::*;

use super::candidates::{Candidates, Pair, Proposal};
use super::carried::{Carried, Standing};
use super::chain::Chain;
use super::choice::Scored;
use super::counts::Counts;
use super::evidence::{sign, z_of_correlation};
use super::prior::Prior;
use super::problem::{GRAIN, Problem, larger_first};
use super::screens;
use crate::{Control, Result, Vertex};

/// The default budget, in visits of one chain: a few seconds, and more for each variable.
const BUDGET: f64 = 3e6;
const BUDGET_PER_VARIABLE: f64 = 500.0;
/// Rounds, and sweeps of the averaging, that a budget of 1 allows, however cheap they are.
const MOST_ROUNDS: f64 = 16.0;
const MOST_SWEEPS: f64 = 128.0;
/// What the candidates and one chain need for each pair, apart from the regressions.
const BYTES_PER_PAIR: f64 = 200.0;
/// The pairs, times the rows, that are admitted at a time.
const ADMITTED: f64 = 1e7;

#[derive(Clone, Debug, Default)]
pub struct Posterior {
    /// The candidates, most probable first.
    pub pairs: Vec<Scored>,
    /// The rounds that were made, if the budget ended them while they still found edges.
    pub unsettled_after: Option<u32>,
}

pub(super) struct Sampler<'a> {
    problem: &'a Problem<'a>,
    control: &'a Control,
    prior: Prior,
    /// The vertices in an order that the data give, and each one's place in it.
    order: Vec<Vertex>,
    places: Vec<u32>,
    seeds: Pcg64Mcg,
    /// The work that is left of the budget.
    allowance: f64,
}

impl<'a> Sampler<'a> {
    pub(super) fn run(problem: &'a Problem<'a>, seed: u64, control: &'a Control) -> Result<Posterior> {
        let mut proposals = screens::correlated(problem, control)?;
        let order = problem.order(&proposals);
        let mut places = vec![0; order.len()];
        order.iter().zip(0..).for_each(|(&v, place)| places[v] = place);
        proposals.extend(screens::correlated_given_all(problem));
        let allowance = control.budget(BUDGET + BUDGET_PER_VARIABLE * order.len() as f64);
        let (prior, seeds) = (Prior::new(problem), Pcg64Mcg::seed_from_u64(seed));
        Self { problem, control, prior, order, places, seeds, allowance }.rounds(proposals)
    }

    fn rounds(mut self, mut proposals: Vec<Proposal>) -> Result<Posterior> {
        let (problem, control, tuning) = (self.problem, self.control, self.problem.tuning);
        let mut carried = Carried::empty(problem.chains());
        let (mut round, mut residuals) = (0, screens::Residuals::default());
        loop {
            round += 1;
            self.admit(proposals, &mut carried, round == 1)?;
            let (candidates, standings, places) = carried.candidates(problem);
            let seeds = (0..carried.chain_count()).map(|_| self.seeds.random()).collect();
            let mut chains = carried.into_chains(problem, &candidates, &places, seeds, control)?;
            control.begin(format!("round {round}"), 1);
            // The first prior is only a guess, so it is estimated as soon as all pairs were seen.
            if round == 1 {
                self.sweep(&mut chains, 1)?;
            }
            self.sweep(&mut chains, tuning.round_sweeps as usize)?;
            control.advance(1)?;
            self.allowance -= work(&chains);

            let pairs = || (0..standings.len()).into_par_iter().with_min_len(GRAIN);
            let probabilities: Vec<f64> = pairs().map(|pair| averages(&chains, pair).0).collect();
            let likely = || pairs().filter(|&pair| probabilities[pair] > 0.5);
            let edges = likely().count() as f64;
            let found = likely().filter(|&pair| standings[pair] == Standing::New).count() as f64;
            let is_settled = round > 1 && found <= tuning.settled * edges;
            // The averaging needs about the work of two rounds.
            let is_spent =
                self.allowance < 3.0 * work(&chains) || f64::from(round) >= control.budget(MOST_ROUNDS);
            if is_settled || is_spent {
                let pairs = self.average(&candidates, &mut chains)?;
                return Ok(Posterior { pairs, unsettled_after: (!is_settled).then_some(round) });
            }

            // Chains that agree have met one mode, and one of them is enough. A small problem keeps all.
            if chains.len() > 1 && standings.len() as f64 > tuning.least_candidates {
                let contested = pairs().filter(|&pair| is_contested(&chains, pair)).count() as f64;
                if contested < tuning.contested * edges {
                    chains.truncate(1);
                }
            }
            carried = Carried::after_round(problem, &candidates, &chains, &probabilities);
            let mut is_changed = vec![false; problem.vertex_count()];
            for ((pair, &standing), &probability) in
                candidates.pairs.iter().zip(&standings).zip(&probabilities)
            {
                let has_turned = (standing == Standing::Likely) != (probability > 0.5);
                pair.vertices().into_iter().for_each(|v| is_changed[v] |= has_turned);
            }
            let changed = is_changed.into_iter().positions(|is_changed| is_changed).collect_vec();

            // The chains take turns to be screened. The others make room for that.
            let state = &chains.swap_remove(round as usize % chains.len()).state;
            drop(chains);
            proposals = screens::two_steps_apart(problem, &candidates, state, &changed, control)?;
            residuals.propose(problem, &candidates, state, &changed, &mut proposals, control)?;
        }
    }

    /// Adds new pairs, strongest first. At the start, those that are significant given all other variables
    /// (at a level of about 1/p²) are edges already.
    fn admit(&self, mut proposals: Vec<Proposal>, carried: &mut Carried, is_start: bool) -> Result<()> {
        let (problem, places, p) = (self.problem, &self.places, self.order.len());
        let bytes =
            BYTES_PER_PAIR * (carried.chain_count() * (carried.pair_count() + proposals.len())) as f64;
        self.control.afford(bytes, "sampling this dense a network", "use fewer variables")?;
        // A pair that is proposed twice counts at its strongest. In this order, successive pairs share a column.
        proposals.par_sort_unstable_by_key(|&(a, b, size)| (a, b, larger_first(size)));
        proposals.dedup_by_key(|&mut (a, b, _)| (a, b));
        let pair = |&(a, b, size): &Proposal| {
            let vertices = [a as Vertex, b as Vertex];
            let ends = if places[vertices[0]] < places[vertices[1]] { [a, b] } else { [b, a] };
            let correlation = problem.correlations.get(vertices[0], vertices[1]);
            let [rescaling, of_plain] = problem.rescalings(vertices);
            let z = of_plain * z_of_correlation(problem.rows, correlation, 0);
            let rank = (larger_first(size), ends.map(|v| places[v as Vertex]));
            (rank, Pair { ends, correlation, z, rescaling })
        };
        let mut ranked = Vec::with_capacity(proposals.len());
        // A pair's effective rows take a pass over the rows, so Ctrl-C is looked for in between.
        for some in proposals.chunks((ADMITTED / problem.correlations.most_rows()) as usize + 64) {
            ranked.par_extend(some.par_iter().map(pair));
            self.control.check()?;
        }
        ranked.par_sort_unstable_by_key(|&(rank, _)| rank);
        let start = |pair: &Pair| {
            let Some(partials) = problem.given_all.as_ref().filter(|_| is_start) else { return 0 };
            let z = pair.rescaling * z_of_correlation(problem.rows, partials[pair.vertices()], p - 2);
            if z * z > 4.0 * (p as f64).ln() { sign(z) } else { 0 }
        };
        carried.extend(ranked.par_iter().with_min_len(GRAIN).map(|(_, pair)| (*pair, start(pair))));
        Ok(())
    }

    /// Each chain makes some sweeps: the last of all pairs, and the others of those that are due. Then the prior
    /// is estimated again.
    fn sweep(&mut self, chains: &mut [Chain], sweeps: usize) -> Result<()> {
        let run = |chain: &mut Chain| {
            (1..=sweeps).try_for_each(|sweep| chain.sweep(&self.prior, sweep == sweeps, self.control))?;
            Ok(chain.counts(&self.order))
        };
        let (each, mut mean) =
            (chains.par_iter_mut().map(run).collect::<Result<Vec<_>>>()?, Counts::default());
        each.iter().for_each(|counts| mean.add(counts, (each.len() as f64).recip()));
        self.prior.estimate(&mean, self.problem);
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
            self.sweep(chains, tuning.rest as usize)?;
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

/// Whether two chains' probabilities of the pair differ by over a half.
fn is_contested(chains: &[Chain], pair: usize) -> bool {
    let range = chains.iter().map(|chain| chain.averages(pair).0).minmax().into_option();
    range.is_some_and(|(least, most)| most - least > 0.5)
}
