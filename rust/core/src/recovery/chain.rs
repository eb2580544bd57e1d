//! One Markov chain over graphs, split over threads.
//!
//! A visit to a pair draws whether it is an edge, given the rest of the graph. If an edge stays, the visit
//! draws at each end whether a rival takes its place.
//!
//! A sweep goes through the colors of the candidates. All visits of one color read the same graph, and their
//! changes are made afterwards. Each visit has its own random numbers, so it does not matter which thread
//! makes it.

use std::ops::Range;

use rayon::prelude::*;

use super::candidates::{Candidates, Pair};
use super::counts::Counts;
use super::evidence::sign;
use super::network::Scratch;
use super::odds::{Odds, Rival};
use super::prior::{Prior, logistic};
use super::problem::{GRAIN, Problem};
use super::record::{Conditional, Record};
use super::state::{Change, State};
use crate::numeric::prefetch;
use crate::{Control, Result, Vertex};

/// Memory is fetched this many visits before it is read.
const AHEAD: usize = 3;
/// The fewest and the most pairs of a task.
const TASK: [usize; 2] = [48, 1024];
/// The pairs whose counts are added up in one task. Sums depend on this, so the threads must not set it.
const COUNTED: usize = 4096;

/// SplitMix64 (Steele, Lea and Flood 2014), which can start anywhere in its sequence at no cost.
struct Random(u64);

impl Random {
    const STEP: u64 = 0x9e37_79b9_7f4a_7c15;

    /// The numbers of one visit, which may take 8.
    fn new(seed: u64, sweep: u64, pair: usize) -> Self {
        Self(seed.wrapping_add((sweep << 40 | (pair as u64) << 3).wrapping_mul(Self::STEP)))
    }

    fn uniform(&mut self) -> f64 {
        self.0 = self.0.wrapping_add(Self::STEP);
        let bits = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((bits ^ bits >> 31) >> 11) as f64 / (1u64 << 53) as f64
    }
}

/// What some visits of one color leave to be done.
#[derive(Default)]
struct Outcome {
    flips: Vec<Change>,
    /// The pair that gives up its edge, and the rival that takes it.
    moves: Vec<(usize, Change)>,
    /// A rival, its chance, and the sweeps that this stands for.
    credits: Vec<(u32, f32, f32)>,
    work: f64,
}

pub(super) struct Chain<'a> {
    problem: &'a Problem<'a>,
    candidates: &'a Candidates<'a>,
    pub state: State<'a>,
    records: Vec<Record>,
    seed: u64,
    /// The sweeps in the averages, and all that were made.
    sweeps: u16,
    all_sweeps: u64,
    /// For each vertex, whether its edges have changed in the color at hand.
    is_changed: Vec<bool>,
}

impl<'a> Chain<'a> {
    pub(super) fn new(
        problem: &'a Problem<'a>,
        candidates: &'a Candidates<'a>,
        (signs, records): (Vec<i8>, Vec<Record>),
        seed: u64,
        control: &Control,
    ) -> Result<Self> {
        let (state, is_changed) =
            (State::new(problem, candidates, signs, control)?, vec![false; problem.vertex_count()]);
        Ok(Self { problem, candidates, state, records, seed, sweeps: 0, all_sweeps: 0, is_changed })
    }

    pub(super) fn restart_averages(&mut self) {
        self.sweeps = 0;
        self.records.par_iter_mut().with_min_len(GRAIN).for_each(|record| *record = record.restarted());
    }

    /// A pair's mean probability and mean log odds, after a full sweep.
    pub(super) fn averages(&self, pair: usize) -> (f64, f64) {
        self.records[pair].averages(self.sweeps)
    }

    /// What the next round's chain starts from.
    pub(super) fn carried(&self, pair: usize) -> (i8, Record) {
        (self.state.signs[pair], self.records[pair].restarted())
    }

    /// The counts of a full sweep that has just ended. After any other, edges would be counted in surroundings
    /// that are gone, beside no other pairs, and the prior would run away. `order` is that of the vertices.
    pub(super) fn counts(&self, order: &[Vertex]) -> Counts {
        let edges = || {
            let count = |(records, pairs): (&[Record], &[Pair])| {
                let mut counts = Counts::default();
                for (&Record { latest, chance, .. }, pair) in records.iter().zip(pairs) {
                    if f64::from(latest.z.abs()) >= self.problem.tuning.counted_z {
                        counts.add_edge(&latest.context, chance, latest.z.into(), pair.correlation);
                    }
                }
                Box::new(counts)
            };
            self.records
                .par_chunks(COUNTED)
                .zip(self.candidates.pairs.par_chunks(COUNTED))
                .map(count)
                .collect::<Vec<_>>()
        };
        let turn = Random::new(!self.seed, self.all_sweeps, 0).uniform() * f64::from(u32::MAX);
        let (parts, mut counts) = rayon::join(edges, || {
            Counts::of_non_edges(self.problem, &self.state.network, order, turn as usize)
        });
        parts.iter().for_each(|part| counts.add(part, 1.0));
        counts
    }

    /// Visits `all` pairs, or else those that are due.
    pub(super) fn sweep(&mut self, prior: &Prior, all: bool, control: &Control) -> Result<()> {
        (self.sweeps, self.all_sweeps) = (self.sweeps + 1, self.all_sweeps + 1);
        for color in &self.candidates.colors {
            let outcomes = self.visit(color.clone(), prior, all, control)?;
            let changes = self.settle(outcomes);
            self.state.apply(&changes, control)?;
        }
        Ok(())
    }

    fn visit(
        &mut self,
        color: Range<usize>,
        prior: &Prior,
        all: bool,
        control: &Control,
    ) -> Result<Vec<Outcome>> {
        let Self { problem, candidates, ref state, seed, sweeps, all_sweeps, .. } = *self;
        let threads = rayon::current_num_threads();
        let size =
            if threads > 1 { color.len().div_ceil(4 * threads).clamp(TASK[0], TASK[1]) } else { TASK[1] };
        let task = |(index, records): (usize, &mut [Record])| {
            let first = color.start + index * size;
            let is_due = |pair: &usize| all || records[pair - first].is_due(sweeps, problem.tuning);
            let mut due = Vec::with_capacity(records.len());
            due.extend((first..first + records.len()).filter(is_due));
            Scratch::with(problem.vertex_count(), |scratch| {
                let odds = Odds { problem, candidates, state, prior, scratch, work: 0.0 };
                let mut visits = Visits { odds, sweep: sweeps, outcome: Outcome::default() };
                for (place, &pair) in due.iter().enumerate() {
                    if let Some(&later) = due.get(place + 2 * AHEAD) {
                        prefetch(&candidates.pairs, later + 2 * AHEAD);
                        state.prefetch(due[place + AHEAD], later);
                    }
                    visits.visit(pair, &mut records[pair - first], Random::new(seed, all_sweeps, pair));
                    control.check()?;
                }
                Ok(Outcome { work: visits.odds.work, ..visits.outcome })
            })
        };
        let records = &mut self.records[color.clone()];
        if records.len() <= size {
            return Ok(vec![task((0, records))?]);
        }
        records.par_chunks_mut(size).enumerate().map(task).collect()
    }

    /// Credits the rivals, and lists the changes to make. A move involves a third vertex, which other visits
    /// of the color may share. It is dropped if any of its vertices has changed, since its odds no longer hold.
    fn settle(&mut self, outcomes: Vec<Outcome>) -> Vec<Change> {
        let (pairs, mut changes) = (&self.candidates.pairs, Vec::new());
        for outcome in &outcomes {
            self.state.work += outcome.work;
            changes.extend(&outcome.flips);
            for &(rival, chance, weight) in &outcome.credits {
                self.records[rival as usize].receive(chance, weight);
            }
        }
        let mark = |is_changed: &mut [bool], changes: &[Change], value: bool| {
            changes
                .iter()
                .flat_map(|change| pairs[change.pair].vertices())
                .for_each(|v| is_changed[v] = value);
        };
        mark(&mut self.is_changed, &changes, true);
        for &(pair, rival) in outcomes.iter().flat_map(|outcome| &outcome.moves) {
            let both = [Change { pair, sign: 0 }, rival];
            if !both.iter().flat_map(|change| pairs[change.pair].vertices()).any(|v| self.is_changed[v]) {
                mark(&mut self.is_changed, &both, true);
                both.iter().for_each(|change| self.records[change.pair].unsettle(self.sweeps));
                changes.extend(both);
            }
        }
        mark(&mut self.is_changed, &changes, false);
        changes
    }
}

/// The visits of one task.
struct Visits<'a> {
    odds: Odds<'a>,
    sweep: u16,
    outcome: Outcome,
}

impl Visits<'_> {
    fn visit(&mut self, pair: usize, record: &mut Record, mut random: Random) {
        let (log_odds, z, mut around) = self.odds.log_odds(pair);
        let (chance, weight) = (logistic(log_odds), record.weight(self.sweep));
        let (was_edge, is_edge) = (self.odds.state.signs[pair] != 0, random.uniform() < chance);
        let mut moved = 0.0;
        if is_edge != was_edge {
            self.outcome.flips.push(Change { pair, sign: if is_edge { sign(z) } else { 0 } });
        } else if is_edge && weight > 0.0 {
            let [a, b] = self.odds.candidates.ends(pair);
            let moves = self.outcome.moves.len();
            for ends in if random.uniform() < 0.5 { [[a, b], [b, a]] } else { [[b, a], [a, b]] } {
                if self.outcome.moves.len() == moves {
                    let rivals = self.odds.rivals(pair, ends, &mut around);
                    moved += self.offer(pair, &rivals, weight, random.uniform());
                }
            }
        }
        let latest = Conditional { log_odds: log_odds as f32, z: z as f32, context: around.context };
        record.add(self.sweep, latest, chance, moved, is_edge, self.odds.problem.tuning);
    }

    /// Draws whether the pair or one of its rivals holds its edge. Credits each rival with its chance
    /// for `weight` sweeps, and returns the sum of their chances.
    fn offer(&mut self, pair: usize, rivals: &[Rival], weight: f64, draw: f64) -> f64 {
        if rivals.is_empty() {
            return 0.0;
        }
        let top = rivals.iter().map(|rival| rival.log_odds).fold(0.0, f64::max);
        let total = (-top).exp() + rivals.iter().map(|rival| (rival.log_odds - top).exp()).sum::<f64>();
        let (mut moved, mut winner) = (0.0, None);
        for rival in rivals {
            let chance = (rival.log_odds - top).exp() / total;
            self.outcome.credits.push((rival.pair as u32, chance as f32, weight as f32));
            moved += chance;
            winner = winner.or((draw < moved).then_some(Change { pair: rival.pair, sign: rival.sign }));
        }
        self.outcome.moves.extend(winner.map(|rival| (pair, rival)));
        moved
    }
}
