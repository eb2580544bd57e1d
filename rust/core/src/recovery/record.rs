//! What a chain has seen of one pair: its averages, and when it is due for another visit.
//!
//! Averages are taken of the chances in the draws, not of their outcomes (Rao–Blackwellization). So a pair
//! whose chance does not depend on the pairs in doubt needs one visit, even if that chance is a half. Each
//! pair is visited at a rate in proportion to how much its chance varies.

use super::counts::Context;
use super::tuning::Tuning;

/// The test of a pair given the rest of the graph.
#[derive(Clone, Copy, Default)]
pub(super) struct Conditional {
    pub log_odds: f32,
    pub z: f32,
    pub context: Context,
}

#[derive(Clone, Copy)]
pub(super) struct Record {
    /// Those of the latest visit, and the chance of an edge in its draw.
    pub latest: Conditional,
    pub chance: f64,
    /// How much the chance has lately changed from visit to visit.
    spread: f32,
    /// The sweep up to which the sums go.
    sweep: u16,
    log_odds: f32,
    /// The chances that its own visits left it an edge, and that a rival's visit made it one.
    kept: f64,
    received: f32,
}

impl Record {
    pub(super) fn new() -> Self {
        let latest = Conditional::default();
        Self { latest, chance: 0.0, spread: f32::INFINITY, sweep: 0, log_odds: 0.0, kept: 0.0, received: 0.0 }
    }

    /// With empty sums.
    pub(super) fn restarted(self) -> Self {
        Self { chance: self.chance, spread: self.spread, ..Self::new() }
    }

    /// How many sweeps a visit in this one stands for. For an edge that has just moved here, none.
    #[inline]
    pub(super) fn weight(&self, sweep: u16) -> f64 {
        f64::from(sweep - self.sweep)
    }

    #[inline]
    pub(super) fn is_due(&self, sweep: u16, tuning: &Tuning) -> bool {
        self.weight(sweep).max(1.0) * f64::from(self.spread) >= tuning.precision
    }

    /// Counts a visit that drew an edge with `chance`, and then would have `moved` it with that chance.
    #[inline]
    pub(super) fn add(
        &mut self,
        sweep: u16,
        latest: Conditional,
        chance: f64,
        moved: f64,
        is_edge: bool,
        tuning: &Tuning,
    ) {
        let weight = self.weight(sweep);
        self.kept += weight * (chance - moved);
        self.log_odds += weight as f32 * latest.log_odds;
        let surprise = (f64::from(is_edge) - chance).abs();
        let change = (chance - self.chance).abs().max(moved).max(tuning.surprise * surprise);
        let earlier = if self.spread.is_finite() { tuning.memory * f64::from(self.spread) } else { 0.0 };
        (self.latest, self.chance, self.spread) = (latest, chance, change.max(earlier) as f32);
        self.sweep = sweep;
    }

    /// Counts the `chance` that a rival's visit, which stands for `weight` sweeps, moved its edge here.
    #[inline]
    pub(super) fn receive(&mut self, chance: f32, weight: f32) {
        self.received += weight * chance;
        self.spread = self.spread.max(chance);
    }

    /// An edge has moved to or from this pair.
    pub(super) fn unsettle(&mut self, sweep: u16) {
        (self.sweep, self.spread) = (sweep, self.spread.max(1.0));
    }

    /// The mean probability and mean log odds over `sweeps`, of which the last visited the pair.
    pub(super) fn averages(&self, sweeps: u16) -> (f64, f64) {
        let sweeps = f64::from(sweeps);
        // A pair can receive an edge only while it lacks one, so chance in the sums must not make it certain.
        let lacking = (1.0 - self.kept / sweeps).clamp(f64::MIN_POSITIVE, 1.0);
        let filled =
            if self.received > 0.0 { (f64::from(self.received) / sweeps / lacking).tanh() } else { 0.0 };
        (1.0 - lacking * (1.0 - filled), f64::from(self.log_odds) / sweeps)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The visits that a pair gets in 64 sweeps, if its `chance` is so at each visit, and its mean
    /// probability. Every eighth sweep is full.
    fn run(chance: impl Fn(usize) -> f64) -> (usize, f64) {
        let (mut record, tuning, mut visits) = (Record::new(), Tuning::default(), 0);
        for sweep in 1..=64 {
            if sweep % 8 == 0 || record.is_due(sweep, &tuning) {
                record.add(sweep, Conditional::default(), chance(visits), 0.0, chance(visits) > 0.5, &tuning);
                visits += 1;
            }
        }
        (visits, record.averages(64).0)
    }

    #[test]
    fn a_steady_chance_gets_few_visits_and_is_its_own_average() {
        // A draw is 0.2 away from a chance of 0.2, which earns a visit in every fourth sweep.
        for (chance, expected) in [(0.001, 8..20), (0.2, 16..24), (0.999, 8..20)] {
            let (visits, mean) = run(|_| chance);
            assert!(expected.contains(&visits), "{visits} visits at {chance}");
            assert!((mean - chance).abs() < 1e-12);
        }
    }

    #[test]
    fn a_chance_that_varies_is_visited_in_every_sweep() {
        let (visits, mean) = run(|visit| [0.2, 0.6][visit % 2]);
        assert_eq!(visits, 64);
        assert!((mean - 0.4).abs() < 1e-12);
    }

    #[test]
    fn a_pair_rests_until_a_rival_offers_it_an_edge() {
        let (mut record, tuning) = (Record::new(), Tuning::default());
        record.add(1, Conditional::default(), 1e-4, 0.0, false, &tuning);
        let mut record = record.restarted();
        assert!(!record.is_due(7, &tuning));
        record.receive(0.3, 1.0);
        assert!(record.is_due(1, &tuning));
    }
}
