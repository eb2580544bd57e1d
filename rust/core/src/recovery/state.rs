//! Where a chain stands: its graph, and each variable's regression on its neighbors there.

use rayon::prelude::*;

use super::candidates::{Candidates, End};
use super::evidence::{Evidence, z_of_correlation};
use super::network::Network;
use super::problem::Problem;
use super::regression::{Partial, Regression};
use crate::numeric::prefetch;
use crate::{Control, Result, Vertex};

/// A visit to a pair takes about as long as updating this many entries of a regression.
const ENTRIES_PER_VISIT: f64 = 400.0;

pub(super) struct State<'a> {
    problem: &'a Problem<'a>,
    candidates: &'a Candidates<'a>,
    /// For each candidate, the sign of its edge, or 0 if the graph lacks it.
    pub signs: Vec<i8>,
    pub network: Network,
    pub regressions: Vec<Regression>,
    /// The work done so far, in visits.
    pub work: f64,
}

impl<'a> State<'a> {
    pub(super) fn new(
        problem: &'a Problem<'a>,
        candidates: &'a Candidates<'a>,
        signs: Vec<i8>,
        control: &Control,
    ) -> Result<Self> {
        let mut network = Network::new(problem, candidates);
        for (pair, &sign) in candidates.pairs.iter().zip(&signs).filter(|&(_, &sign)| sign != 0) {
            network.add(pair.vertices(), sign);
        }
        let mut state = Self { problem, candidates, signs, network, regressions: Vec::new(), work: 0.0 };
        let regress = |v: Vertex| {
            let pairs = candidates.slots(v).iter().map(|slot| candidates.pairs[slot.pair as usize]);
            let mut regression = Regression::new(pairs.map(|pair| pair.correlation), state.predictors(v));
            state.fill(v, &mut regression);
            control.check().map(|()| regression)
        };
        state.regressions =
            (0..problem.vertex_count()).into_par_iter().map(regress).collect::<Result<_>>()?;
        state.work = state.regressions.iter().map(|r| (r.entries() * r.given().len()) as f64).sum::<f64>()
            / ENTRIES_PER_VISIT;
        Ok(state)
    }

    /// How many predictors the regression of `v` needs. Past the limit it needs none if the test given all
    /// variables can stand in.
    fn predictors(&self, v: Vertex) -> usize {
        match self.network.degree(v) {
            degree if degree <= self.problem.most_given => degree,
            _ if self.problem.given_all.is_some() => 0,
            _ => self.problem.most_given,
        }
    }

    /// Gives the regression of `vertex` the neighbors that it lacks.
    fn fill(&self, vertex: Vertex, regression: &mut Regression) {
        let needed = self.predictors(vertex);
        for (slot, candidate) in self.candidates.slots(vertex).iter().enumerate() {
            if regression.given().len() >= needed {
                break;
            }
            if regression.can_add(slot) && self.signs[candidate.pair as usize] != 0 {
                regression.add(slot, &self.candidates.among_slots(End { vertex, slot }));
            }
        }
    }

    /// Adds the pair's edge with this sign, or removes it if that is 0.
    pub(super) fn set(&mut self, pair: usize, sign: i8) {
        let vertices = self.candidates.pairs[pair].vertices();
        self.signs[pair] = sign;
        if sign == 0 {
            self.network.remove(vertices)
        } else {
            self.network.add(vertices, sign)
        }
        for end in self.candidates.ends(pair) {
            let mut regression = std::mem::take(&mut self.regressions[end.vertex]);
            let before = regression.given().len();
            regression.remove(end.slot);
            let is_changed = regression.given().len() != before;
            self.fill(end.vertex, &mut regression);
            if is_changed || regression.given().len() != before {
                self.work += 0.5 + regression.entries() as f64 / ENTRIES_PER_VISIT;
            }
            self.regressions[end.vertex] = regression;
        }
    }

    /// Asks the processor for what a visit to the pair `next` reads, and for where that lies for the pair
    /// `later`. In a large network a visit would otherwise spend half its time waiting for memory.
    #[inline]
    pub(super) fn prefetch(&self, next: usize, later: usize) {
        for v in self.candidates.pairs[later].vertices() {
            // A regression spans two cache lines.
            prefetch(&self.regressions, v);
            prefetch(&self.regressions, v + 1);
            self.network.prefetch(v);
        }
        let ends = self.candidates.ends(next);
        for End { vertex, slot } in ends {
            self.regressions[vertex].prefetch(slot);
            prefetch(self.candidates.slots(vertex), 0);
        }
        if !self.network.is_hub(ends[1].vertex) {
            self.network.neighbors(ends[1].vertex).for_each(|v| self.network.prefetch(v));
        }
    }

    #[inline]
    pub(super) fn partial(&self, end: End) -> Partial {
        self.regressions[end.vertex].partial(end.slot)
    }

    /// The conditional test of a pair whose ends have `degrees` other edges. An end whose regression cannot
    /// hold all of them has no valid test, and is used only if there is nothing better.
    #[inline]
    pub(super) fn evidence(
        &self,
        vertices: [Vertex; 2],
        degrees: [usize; 2],
        ends: [Partial; 2],
    ) -> Evidence {
        let Problem { rows, most_given, ref given_all, .. } = *self.problem;
        let usable = [degrees[0] < most_given, degrees[1] < most_given];
        match (usable, given_all) {
            ([false, false], Some(all)) => {
                Evidence::new(z_of_correlation(rows, all[vertices], all.nrows() - 2))
            }
            ([false, false], None) => Evidence::from_ends(rows, ends, [true; 2]),
            (usable, _) => Evidence::from_ends(rows, ends, usable),
        }
    }
}
