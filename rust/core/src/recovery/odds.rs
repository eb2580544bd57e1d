//! The odds in a visit's two draws: of the pair's edge, and of its rivals against it. They only read the graph.

use smallvec::SmallVec;

use super::candidates::{Candidates, End};
use super::counts::Context;
use super::evidence::sign;
use super::network::{ONE_COMMON_NEIGHBOR, Scratch};
use super::prior::Prior;
use super::problem::Problem;
use super::regression::Partial;
use super::state::State;
use crate::Vertex;
use crate::numeric::prefetch;

/// A pair that could hold an edge in another's place.
pub(super) struct Rival {
    pub pair: usize,
    pub sign: i8,
    /// Against the pair that holds it.
    pub log_odds: f64,
}

/// What lies around a pair. Its draws share this, since the searches cost more than the rest of a visit.
pub(super) struct Surroundings {
    pub context: Context,
    /// How far its plain correlation is trusted, once that was needed.
    trust: Option<f64>,
}

pub(super) struct Odds<'a> {
    pub problem: &'a Problem<'a>,
    pub candidates: &'a Candidates<'a>,
    pub state: &'a State<'a>,
    pub prior: &'a Prior,
    pub scratch: &'a mut Scratch,
    /// The work done so far, in visits. It counts halves, so sums of it are exact in any order.
    pub work: f64,
}

impl Odds<'_> {
    /// The log odds of the pair's edge given the rest of the graph, with the z and surroundings behind them.
    pub(super) fn log_odds(&mut self, pair: usize) -> (f64, f64, Surroundings) {
        let (state, prior, tuning) = (self.state, self.prior, self.problem.tuning);
        self.work += 1.0;
        let [first, second] = self.candidates.ends(pair);
        let (vertices, own) = ([first.vertex, second.vertex], usize::from(state.signs[pair] != 0));
        let degrees = [state.network.degree(first.vertex) - own, state.network.degree(second.vertex) - own];
        let context = Context::new(degrees, state.network.closeness(vertices, second.vertex, self.scratch));
        let mut evidence = state.evidence(vertices, degrees, [state.partial(first), state.partial(second)]);
        evidence.z *= self.candidates.pairs[pair].rescaling;
        let given = |z: f64| (prior.log_odds(&context) + prior.log_factor(&context, z), z);
        let (conditional, z) = given(evidence.z);
        let mut around = Surroundings { context, trust: None };
        if context.closeness() >= ONE_COMMON_NEIGHBOR {
            return (conditional, z, around);
        }
        // Looking for routes costs more than the rest of a visit, so it is skipped where it cannot matter.
        let marginal = self.candidates.pairs[pair].z;
        let decisive = -tuning.negligible.ln();
        if conditional > 2.0 * decisive || conditional.max(given(marginal).0) < -decisive {
            return (conditional, z, around);
        }
        let trust = *around.trust.insert(self.trust(vertices, second.vertex, &context));
        let (joined, joined_z) =
            if trust > 0.0 { given(evidence.joined_with(marginal, trust)) } else { (conditional, z) };
        let (top, z, share) = if joined > conditional {
            (joined, joined_z, tuning.marginal_chance)
        } else {
            (conditional, z, 1.0 - tuning.marginal_chance)
        };
        (top + (share + (1.0 - share) * (-(joined - conditional).abs()).exp()).ln(), z, around)
    }

    /// How far the plain correlation of two vertices is trusted, without the first one's edge to `ignored`.
    fn trust(&mut self, vertices: [Vertex; 2], ignored: Vertex, context: &Context) -> f64 {
        self.prior.trust(match context.closeness() {
            0 => self.state.network.distance(vertices, ignored, self.prior.harmless_length(), self.scratch),
            1..ONE_COMMON_NEIGHBOR => 3,
            _ => 2,
        })
    }

    /// The absent pairs at `near` that could stand in for its edge to `far`.
    ///
    /// If neither pair has another route, their plain correlations give the likelihood ratio. Otherwise each
    /// is tested in the graph that has both.
    pub(super) fn rivals(
        &mut self,
        pair: usize,
        [near, far]: [End; 2],
        around: &mut Surroundings,
    ) -> SmallVec<[Rival; 8]> {
        let (candidates, prior, tuning) = (self.candidates, self.prior, self.problem.tuning);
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
        let context = around.context;
        let is_only_route =
            *around.trust.get_or_insert_with(|| self.trust(vertices, far.vertex, &context)) >= 1.0;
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
            let mut ratio = if is_only_route { marginal } else { conditional(self.state) };
            self.work += 0.5;
            if ratio < -tuning.rival_deficit {
                continue;
            }
            self.work += 0.5;
            let rival_context = Context::new(
                rival_degrees,
                self.state.network.closeness(rival_vertices, far.vertex, self.scratch),
            );
            if is_only_route && self.trust(rival_vertices, far.vertex, &rival_context) < 1.0 {
                ratio = conditional(self.state);
            }
            let log_odds = ratio + prior.log_odds(&rival_context) - prior.log_odds(&context);
            rivals.push(Rival { pair: rival, sign: sign(coefficient), log_odds });
        }
        rivals
    }
}
