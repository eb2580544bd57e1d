//! Where a chain stands: its graph, and each variable's regression on its neighbors there.

use itertools::Itertools;
use rayon::prelude::*;

use super::candidates::{Candidates, End};
use super::evidence::{Evidence, z_of_correlation};
use super::network::Network;
use super::problem::Problem;
use super::regression::{Partial, Regression};
use crate::numeric::prefetch;
use crate::{Control, Result, Vertex};

/// A visit to a pair takes about as long as updating this many entries of a regression.
const ENTRIES_PER_VISIT: usize = 400;

/// The fewest updates of regressions that are worth a task.
const TASK: usize = 16;

/// Adds the pair's edge with this sign, or removes it if that is 0.
#[derive(Clone, Copy)]
pub(super) struct Change {
    pub pair: usize,
    pub sign: i8,
}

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
            let edges = candidates.slots(v).iter().positions(|slot| state.signs[slot.pair as usize] != 0);
            candidates.prepare(v, edges.take(state.predictors(v)));
            state.fill(v, &mut regression);
            control.check().map(|()| regression)
        };
        state.regressions =
            (0..problem.vertex_count()).into_par_iter().map(regress).collect::<Result<_>>()?;
        let entries: usize = state.regressions.par_iter().map(|r| r.entries() * r.given().len()).sum();
        state.work = (entries / ENTRIES_PER_VISIT) as f64;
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

    /// Changes the graph, and then the regressions at the changes' ends: each task those of a range of vertices.
    pub(super) fn apply(&mut self, changes: &[Change], control: &Control) -> Result<()> {
        let mut ends = Vec::with_capacity(2 * changes.len());
        for &Change { pair, sign } in changes {
            let [a, b] = self.candidates.ends(pair);
            self.signs[pair] = sign;
            if sign == 0 {
                self.network.remove([a.vertex, b.vertex])
            } else {
                self.network.add([a.vertex, b.vertex], sign)
            }
            ends.extend([(a, sign), (b, sign)]);
        }
        let mut all = std::mem::take(&mut self.regressions);
        let tasks = (ends.len() / TASK).clamp(1, rayon::current_num_threads());
        let size = all.len().div_ceil(tasks);
        let update = |(index, regressions): (usize, &mut [Regression])| {
            let (own, mut entries) = (index * size..(index + 1) * size, 0);
            for &(end, sign) in ends.iter().filter(|(end, _)| own.contains(&end.vertex)) {
                let regression = &mut regressions[end.vertex - own.start];
                let before = regression.given().len();
                if sign == 0 {
                    regression.remove(end.slot);
                }
                let between = regression.given().len();
                self.fill(end.vertex, regression);
                let updates = before + regression.given().len() - 2 * between;
                entries += updates * (ENTRIES_PER_VISIT / 2 + regression.entries());
                control.check()?;
            }
            Ok(entries)
        };
        let entries: Result<usize> = if tasks > 1 {
            all.par_chunks_mut(size).enumerate().map(update).sum()
        } else {
            update((0, &mut all))
        };
        self.regressions = all;
        // Rounded to halves, as the work of the visits is.
        self.work += (2.0 * entries? as f64 / ENTRIES_PER_VISIT as f64).round() / 2.0;
        Ok(())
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
