//! The probability of each candidate edge, and the sweeps that bring them into agreement.

use rayon::prelude::*;

use super::effects::Effects;
use super::evidence::{Evidence, Scratch, Tester};
use super::forest::Forest;
use super::network::{LIKELY, Network, Tie};
use super::prior::{Context, Prior};
use crate::{Control, Result, Vertex};

/// A less probable pair stops being a candidate, until a screen brings it back.
const NEGLIGIBLE: f64 = 1e-3;
const IMPROBABLE: f64 = 0.02;
/// A pair is tested again once the other ties of its ends have changed by this much, or by this share of
/// their number; a whole edge is always enough.
const STIRRED: f32 = 0.25;
const STIRRED_SHARE: f32 = 0.03;
const BATCH: usize = 4096;

#[derive(Clone, Copy, Default)]
pub(super) struct Pair {
    pub a: u32,
    pub b: u32,
    pub marginal: f64,
    pub evidence: Evidence,
    pub log_odds: f64,
    pub probability: f64,
    context: Context,
    /// What the pair adds to each end's degree: its probability if the prior ignored that degree. With
    /// the probability itself, an edge would suppress its rivals and then be favored for having none.
    shares: [f64; 2],
    /// How stirred its ends were at its last test, if it has had one.
    stirred: Option<f32>,
}

impl Pair {
    /// `strength` sets the pair's turn in its first sweep.
    pub(super) fn new(a: u32, b: u32, marginal: f64, strength: f64) -> Self {
        Self { a, b, marginal, evidence: Evidence { correlation: strength, z: 0.0 }, ..Self::default() }
    }

    pub(super) fn ends(&self) -> [Vertex; 2] {
        [self.a as Vertex, self.b as Vertex]
    }

    fn best_chance(&self) -> f64 {
        self.probability.max(self.shares[0]).max(self.shares[1])
    }

    fn tie(&self) -> Tie {
        let (probability, direct) = (self.probability as f32, self.evidence.correlation as f32);
        Tie { to: self.b, probability, direct, marginal: self.marginal }
    }
}

/// Each vertex's ties among `pairs`, strongest first.
pub(super) fn neighbors<'a>(vertices: usize, pairs: impl Iterator<Item = &'a Pair>) -> Vec<Vec<Tie>> {
    let mut neighbors = vec![Vec::new(); vertices];
    for pair in pairs {
        neighbors[pair.a as Vertex].push(pair.tie());
        neighbors[pair.b as Vertex].push(Tie { to: pair.a, ..pair.tie() });
    }
    neighbors.iter_mut().for_each(|ties| ties.sort_by(|x, y| y.direct.abs().total_cmp(&x.direct.abs())));
    neighbors
}

pub(super) struct Belief {
    pub pairs: Vec<Pair>,
    network: Network,
    /// The sum of each vertex's shares.
    degrees: Vec<f64>,
    /// The sum of all changes so far in the probabilities of each vertex's ties.
    stirred: Vec<f32>,
    effects: Effects,
    prior: Prior,
}

impl Belief {
    /// The first graph is the `pairs` that have a probability.
    pub(super) fn new(p: usize, pairs: Vec<Pair>) -> Self {
        let mut network = Network::new(p);
        pairs.iter().for_each(|pair| network.set(pair.a as Vertex, pair.tie()));
        let prior = Prior::uniform((p as f64).recip().min(0.1));
        Self { pairs, network, degrees: vec![0.0; p], stirred: vec![0.0; p], effects: Effects::new(), prior }
    }

    /// Adds pairs that may displace the other edges of their ends, which are then tested again.
    pub(super) fn add_rivals(&mut self, rivals: Vec<Pair>) {
        rivals.iter().flat_map(Pair::ends).for_each(|v| self.stirred[v] += 1.0);
        self.pairs.extend(rivals);
    }

    pub(super) fn certain_edges(&self) -> usize {
        self.pairs.iter().filter(|pair| pair.probability > 0.99).count()
    }

    pub(super) fn put_strongest_first(&mut self) {
        let key = |(pair, index): (&Pair, u64)| {
            u64::from(!(pair.evidence.correlation.abs() as f32).to_bits()) << 32 | index
        };
        let mut keys: Vec<u64> = self.pairs.iter().zip(0..).map(key).collect();
        keys.sort_unstable();
        self.pairs = keys.into_iter().map(|key| self.pairs[key as u32 as usize]).collect();
    }

    /// Updates the pairs in order. Threads work a batch ahead, and an update is made again if the ends
    /// have changed by the time its turn comes. Only a `thorough` sweep visits the improbable pairs.
    pub(super) fn sweep(&mut self, tester: &Tester, thorough: bool, control: &Control) -> Result<()> {
        let (mut pairs, forest) =
            (std::mem::take(&mut self.pairs), Forest::new(&self.network, tester.rows.sqrt().recip()));
        let mut scratch = Scratch::default();
        let mut visited: Vec<&mut Pair> =
            pairs.iter_mut().filter(|pair| thorough || pair.best_chance() > IMPROBABLE).collect();
        control.begin("repair", visited.len());
        for batch in visited.chunks_mut(self.degrees.len().min(BATCH)) {
            let update = |scratch: &mut Scratch, pair: &&mut Pair| {
                control.check().map(|()| self.updated(**pair, tester, &forest, scratch))
            };
            let ahead: Vec<Pair> = batch
                .par_iter()
                .with_min_len(32)
                .map_init(Scratch::default, update)
                .collect::<Result<_>>()?;
            for (old, mut new) in batch.iter_mut().zip(ahead) {
                if self.is_stale(&new) {
                    control.check()?;
                    new = self.updated(Pair { stirred: None, ..**old }, tester, &forest, &mut scratch);
                }
                **old = self.adopt(old, new);
            }
            control.advance(batch.len())?;
        }
        self.pairs = pairs;
        Ok(())
    }

    fn is_stale(&self, pair: &Pair) -> bool {
        let [a, b] = pair.ends();
        let ties = (self.network.ties(a).len() + self.network.ties(b).len()) as f32;
        pair.stirred.is_none_or(|seen| {
            self.stirred[a] + self.stirred[b] - seen > STIRRED.max(STIRRED_SHARE * ties).min(0.9)
        })
    }

    fn adopt(&mut self, old: &Pair, new: Pair) -> Pair {
        if old.probability.max(new.probability) >= LIKELY {
            self.network.set(new.a as Vertex, new.tie());
        }
        let change = (new.probability.max(LIKELY) - old.probability.max(LIKELY)).abs() as f32;
        for (end, v) in new.ends().into_iter().enumerate() {
            self.degrees[v] += new.shares[end] - old.shares[end];
            self.stirred[v] += change;
        }
        Pair { stirred: new.stirred.map(|seen| seen + 2.0 * change), ..new }
    }

    fn updated(&self, old: Pair, tester: &Tester, forest: &Forest, scratch: &mut Scratch) -> Pair {
        let [a, b] = old.ends();
        let (stirred, (evidence, closeness)) = match self.is_stale(&old) {
            true => (
                Some(self.stirred[a] + self.stirred[b]),
                tester.test(&self.network, forest, [a, b], old.marginal, scratch),
            ),
            false => (old.stirred, (old.evidence, old.context.closeness())),
        };
        let context =
            Context::new([self.degrees[a] - old.shares[0], self.degrees[b] - old.shares[1]], closeness);
        let odds = self.prior.odds(context, if context == old.context { old.probability } else { 0.0 });
        let log_ratio = self.effects.log_ratio(evidence.z);
        let against = (-log_ratio).exp();
        let chance = |odds: f64| odds / (odds + against);
        let shares = [0, 1].map(|end| chance(self.prior.odds_without_degree(context, end)));
        Pair {
            evidence,
            context,
            log_odds: log_ratio + odds.ln(),
            probability: chance(odds),
            shares,
            stirred,
            ..old
        }
    }

    pub(super) fn estimate_prior(&mut self) {
        self.effects.update(self.pairs.iter().map(|pair| (pair.evidence.z, pair.probability)));
        let tested = self
            .pairs
            .iter()
            .map(|pair| (pair.a as Vertex, pair.b as Vertex, pair.context, pair.probability));
        self.prior = Prior::estimate(&self.network, &self.degrees, tested);
        let negligible = |pair: &mut Pair| pair.best_chance() < NEGLIGIBLE;
        for pair in self.pairs.extract_if(.., negligible) {
            (0..2).for_each(|end| self.degrees[pair.ends()[end]] -= pair.shares[end]);
        }
    }
}
