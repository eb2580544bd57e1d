//! One Markov chain over graphs.
//!
//! A visit to a pair draws whether it is an edge, given the rest of the graph. If it is, the visit draws at
//! each end whether a rival takes its place. Averages are taken of the chances in these draws, not of
//! their outcomes.

use rand::RngExt;
use rand_pcg::Pcg64Mcg;
use smallvec::SmallVec;

use super::candidates::{Candidates, End};
use super::counts::{Context, Counts};
use super::network::ONE_COMMON_NEIGHBOR;
use super::prior::{Prior, logistic};
use super::problem::Problem;
use super::regression::Partial;
use super::state::State;
use crate::numeric::prefetch;
use crate::{Control, Result, Vertex};

/// Memory is fetched this many visits before it is read.
const AHEAD: usize = 4;

/// What a chain has seen of a pair since its averages began.
#[derive(Clone, Copy, Default)]
struct Record {
    in_doubt: bool,
    /// The sweep up to which the sums go.
    sweep: u16,
    log_odds: f32,
    /// The chances that its own visits left it an edge, and that a rival's visit made it one.
    kept: f64,
    received: f32,
}

/// A pair that could hold an edge in another's place.
struct Rival {
    pair: usize,
    sign: i8,
    /// Against the pair that holds it.
    log_odds: f64,
}

pub(super) struct Chain<'a> {
    problem: &'a Problem<'a>,
    candidates: &'a Candidates<'a>,
    pub state: State<'a>,
    /// The counts of the latest sweep.
    pub counts: Counts,
    records: Vec<Record>,
    sweeps: u16,
    random: Pcg64Mcg,
}

impl<'a> Chain<'a> {
    pub(super) fn new(
        problem: &'a Problem<'a>,
        candidates: &'a Candidates<'a>,
        signs: Vec<i8>,
        random: Pcg64Mcg,
        control: &Control,
    ) -> Result<Self> {
        let records = vec![Record::default(); signs.len()];
        let state = State::new(problem, candidates, signs, control)?;
        Ok(Self { problem, candidates, state, counts: Counts::default(), records, sweeps: 0, random })
    }

    pub(super) fn restart_averages(&mut self) {
        self.sweeps = 0;
        for record in &mut self.records {
            *record = Record { in_doubt: record.in_doubt, ..Record::default() };
        }
    }

    /// A pair's mean probability and mean log odds, after a full sweep.
    pub(super) fn averages(&self, pair: usize) -> (f64, f64) {
        let (record, sweeps) = (self.records[pair], f64::from(self.sweeps));
        // A pair can receive an edge only while it lacks one, so chance in the sums must not make it certain.
        let lacking = (1.0 - record.kept / sweeps).clamp(f64::MIN_POSITIVE, 1.0);
        let filled = (f64::from(record.received) / sweeps / lacking).tanh();
        (1.0 - lacking * (1.0 - filled), f64::from(record.log_odds) / sweeps)
    }

    pub(super) fn sweep_doubtful(&mut self, prior: &Prior, control: &Control) -> Result<()> {
        self.sweep(prior, false, control)
    }

    /// Visits every pair, and takes the counts. `order` is that of the vertices.
    pub(super) fn sweep_all(&mut self, prior: &Prior, order: &[Vertex], control: &Control) -> Result<()> {
        self.counts = Counts::default();
        self.sweep(prior, true, control)?;
        let turn = self.random.random::<u32>() as usize;
        self.counts.add_non_edges(self.problem, &self.state.network, order, turn);
        Ok(())
    }

    fn sweep(&mut self, prior: &Prior, all: bool, control: &Control) -> Result<()> {
        self.sweeps += 1;
        // Rivals may put more pairs in doubt on the way.
        let expected =
            Vec::from_iter((0..self.records.len()).filter(|&pair| all || self.records[pair].in_doubt));
        let mut ahead = expected.windows(3 * AHEAD + 1).peekable();
        for pair in 0..self.records.len() {
            if all || self.records[pair].in_doubt {
                if let Some(coming) = ahead.next_if(|coming| coming[0] == pair) {
                    prefetch(&self.candidates.pairs, coming[3 * AHEAD]);
                    self.state.prefetch(coming[AHEAD], coming[2 * AHEAD]);
                }
                self.visit(pair, prior);
                control.check()?;
            }
        }
        Ok(())
    }

    fn visit(&mut self, pair: usize, prior: &Prior) {
        let (log_odds, z, context) = self.log_odds(pair, prior);
        let mut probability = logistic(log_odds);
        if z.abs() >= self.problem.tuning.counted_z {
            self.counts.add_edge(&context, probability, z, self.candidates.pairs[pair].correlation);
        }
        let (was_edge, is_edge) = (self.state.signs[pair] != 0, self.random.random::<f64>() < probability);
        if is_edge != was_edge {
            self.state.set(pair, if is_edge { z.signum() as i8 } else { 0 });
        }
        // The visit stands for the sweeps since the last. For an edge that has just moved here, there are none.
        let weight = f64::from(self.sweeps - self.records[pair].sweep);
        if is_edge && weight > 0.0 {
            let mut ends = self.candidates.ends(pair);
            if self.random.random() {
                ends.reverse();
            }
            // A new edge has stood for one sweep only.
            let held = if was_edge { weight } else { 1.0 };
            let mut moved = self.offer_to_rivals(pair, ends, prior, held);
            if self.state.signs[pair] != 0 {
                moved += self.offer_to_rivals(pair, [ends[1], ends[0]], prior, held);
            }
            probability -= moved * held / weight;
        }
        let record = &mut self.records[pair];
        record.sweep = self.sweeps;
        record.kept += weight * probability;
        record.log_odds += (weight * log_odds) as f32;
        let is_surprising = is_edge != (probability > 0.5);
        record.in_doubt |= is_surprising || probability.min(1.0 - probability) > self.problem.tuning.doubt;
    }

    /// The log odds of the pair's edge given the rest of the graph, with the z and context behind them.
    fn log_odds(&mut self, pair: usize, prior: &Prior) -> (f64, f64, Context) {
        let (state, tuning) = (&mut self.state, self.problem.tuning);
        state.work += 1.0;
        let [first, second] = self.candidates.ends(pair);
        let (vertices, own) = ([first.vertex, second.vertex], usize::from(state.signs[pair] != 0));
        let degrees = [state.network.degree(first.vertex) - own, state.network.degree(second.vertex) - own];
        let context = Context::new(degrees, state.network.closeness(vertices, second.vertex));
        let mut evidence = state.evidence(vertices, degrees, [state.partial(first), state.partial(second)]);
        evidence.z *= self.candidates.pairs[pair].rescaling;
        let given = |z: f64| (prior.log_odds(&context) + prior.log_factor(&context, z), z);
        let (conditional, z) = given(evidence.z);
        if context.closeness >= ONE_COMMON_NEIGHBOR {
            return (conditional, z, context);
        }
        // Looking for routes costs more than the rest of a visit, so it is skipped where it cannot matter.
        let marginal = self.candidates.pairs[pair].z;
        let decisive = -tuning.negligible.ln();
        if conditional > 2.0 * decisive || conditional.max(given(marginal).0) < -decisive {
            return (conditional, z, context);
        }
        let trust = self.trust(vertices, second.vertex, &context, prior);
        let (joined, joined_z) =
            if trust > 0.0 { given(evidence.joined_with(marginal, trust)) } else { (conditional, z) };
        let (chance, top) = (tuning.marginal_chance, conditional.max(joined));
        let mean = chance * (joined - top).exp() + (1.0 - chance) * (conditional - top).exp();
        (top + mean.ln(), if joined > conditional { joined_z } else { z }, context)
    }

    /// How far the plain correlation of two vertices is trusted, without the first one's edge to `ignored`.
    fn trust(&mut self, vertices: [Vertex; 2], ignored: Vertex, context: &Context, prior: &Prior) -> f64 {
        prior.trust(match context.closeness {
            0 => self.state.network.distance(vertices, ignored, prior.harmless_length()),
            1..ONE_COMMON_NEIGHBOR => 3,
            _ => 2,
        })
    }

    /// Draws which of the near end's candidates holds the pair's edge. Credits each rival with its chance
    /// for `weight` sweeps, and returns the sum of their chances.
    fn offer_to_rivals(&mut self, pair: usize, ends: [End; 2], prior: &Prior, weight: f64) -> f64 {
        let rivals = self.rivals(pair, ends, prior);
        if rivals.is_empty() {
            return 0.0;
        }
        let top = rivals.iter().map(|rival| rival.log_odds).fold(0.0, f64::max);
        let total = (-top).exp() + rivals.iter().map(|rival| (rival.log_odds - top).exp()).sum::<f64>();
        let (draw, mut moved, mut winner) = (self.random.random::<f64>(), 0.0, None);
        for rival in &rivals {
            let (chance, record) = ((rival.log_odds - top).exp() / total, &mut self.records[rival.pair]);
            record.received += (weight * chance) as f32;
            record.in_doubt |= chance > self.problem.tuning.doubt;
            moved += chance;
            winner = winner.or((draw < moved).then_some(rival));
        }
        if let Some(rival) = winner {
            self.state.set(pair, 0);
            self.state.set(rival.pair, rival.sign);
            self.records[pair].in_doubt = true;
            (self.records[rival.pair].in_doubt, self.records[rival.pair].sweep) = (true, self.sweeps);
        }
        moved
    }

    /// The absent pairs at `near` that could stand in for its edge to `far`.
    ///
    /// If neither pair has another route, their plain correlations give the likelihood ratio. Otherwise each
    /// is tested in the graph that has both.
    fn rivals(&mut self, pair: usize, [near, far]: [End; 2], prior: &Prior) -> SmallVec<[Rival; 8]> {
        let (candidates, tuning) = (self.candidates, self.problem.tuning);
        let (regression, slots) = (&self.state.regressions[near.vertex], candidates.slots(near.vertex));
        let least_overlap = tuning.rival_overlap / (self.problem.rows - regression.given().len() as f64);
        let most_left = (2.0 * tuning.rival_deficit / self.problem.rows).exp();
        let mut contenders = SmallVec::<[(usize, Partial, f64); 16]>::new();
        for (slot, held, coefficient) in regression.substitutes(near.slot, least_overlap, most_left) {
            let rival = slots[slot].pair as usize;
            if self.state.signs[rival] == 0 {
                prefetch(&candidates.pairs, rival);
                prefetch(&self.state.regressions, slots[slot].vertex as Vertex);
                contenders.push((rival, held, coefficient));
            }
        }
        let mut rivals = SmallVec::new();
        if contenders.is_empty() {
            return rivals;
        }
        let vertices = [near.vertex, far.vertex];
        let degrees = vertices.map(|v| self.state.network.degree(v) - 1);
        let context = Context::new(degrees, self.state.network.closeness(vertices, far.vertex));
        let is_only_route = self.trust(vertices, far.vertex, &context, prior) >= 1.0;
        for &(rival, held, coefficient) in &contenders {
            let mut ends = candidates.ends(rival);
            if ends[0].vertex != near.vertex {
                ends.reverse();
            }
            let rival_vertices = [near.vertex, ends[1].vertex];
            let rival_degrees = [degrees[0], self.state.network.degree(ends[1].vertex)];
            let log_ratio = |rival: f64, held: f64| 0.5 * (rival * rival - held * held);
            let marginal = log_ratio(candidates.pairs[rival].z, candidates.pairs[pair].z);
            let conditional = |state: &State| {
                let partials = [state.partial(ends[0]), state.partial(ends[1])];
                let of_rival = state.evidence(rival_vertices, rival_degrees, partials).z;
                let of_held = state.evidence(vertices, degrees, [held, state.partial(far)]).z;
                log_ratio(
                    of_rival * candidates.pairs[rival].rescaling,
                    of_held * candidates.pairs[pair].rescaling,
                )
            };
            let mut ratio = if is_only_route { marginal } else { conditional(&self.state) };
            self.state.work += 0.5;
            if ratio < -tuning.rival_deficit {
                continue;
            }
            self.state.work += 0.5;
            let rival_context =
                Context::new(rival_degrees, self.state.network.closeness(rival_vertices, far.vertex));
            if is_only_route && self.trust(rival_vertices, far.vertex, &rival_context, prior) < 1.0 {
                ratio = conditional(&self.state);
            }
            let log_odds = ratio + prior.log_odds(&rival_context) - prior.log_odds(&context);
            rivals.push(Rival { pair: rival, sign: coefficient.signum() as i8, log_odds });
        }
        rivals
    }
}
