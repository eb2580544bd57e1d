//! One chain of the search: anneal over orders for a DAG, then over MAGs; and the crossing of two results.

use itertools::Itertools;
use rand::RngExt;
use rand::seq::SliceRandom;
use rand_pcg::Pcg64Mcg;

use super::consensus::differences;
use super::draft::Draft;
use super::moves::Mover;
use super::orders::Order;
use super::problem::Problem;
use super::tuning::{DRIFT, LEAST_COLD_GAIN, MOST_COLD_SWEEPS};
use crate::Result;
use crate::discovery::knowledge::Pair;
use crate::graph::Graph;

#[derive(Clone, Copy, Debug)]
pub enum Schedule {
    /// Temperatures that fall evenly from `heat` times the price of an edge to zero.
    Cooling { heat: f64, sweeps: usize },
    /// Temperature zero, until a sweep gains next to nothing.
    Cold,
}

impl Schedule {
    /// Calls `sweep`, which returns the new cost, with each temperature.
    fn follow(
        self,
        problem: &Problem,
        mut cost: f64,
        mut sweep: impl FnMut(f64) -> Result<f64>,
    ) -> Result<()> {
        if let Self::Cooling { heat, sweeps } = self {
            let hottest = heat * problem.price;
            return (0..sweeps)
                .rev()
                .try_for_each(|left| sweep(hottest * left as f64 / (sweeps - 1) as f64).map(drop));
        }
        for _ in 0..MOST_COLD_SWEEPS {
            let before = std::mem::replace(&mut cost, sweep(0.0)?);
            if before - cost < LEAST_COLD_GAIN * problem.price * problem.size as f64 {
                break;
            }
        }
        Ok(())
    }

    pub fn anneal_order(self, order: &mut Order, random: &mut Pcg64Mcg) -> Result<()> {
        self.follow(order.problem, order.cost(), |temperature| {
            order.sweep(temperature, random).map(|()| order.cost())
        })
    }

    pub fn anneal_mag(self, draft: &mut Draft, mover: &mut Mover, random: &mut Pcg64Mcg) -> Result<()> {
        let problem = draft.problem;
        let (mut turns, mut moves) = ((0..problem.size).collect_vec(), Vec::new());
        self.follow(problem, draft.cost, |temperature| {
            if matches!(self, Self::Cold) && draft.work() > problem.budget.chain {
                return Ok(draft.cost);
            }
            turns.shuffle(random);
            for &v in &turns {
                if !draft.grant(1) {
                    continue;
                }
                mover.compound_moves(draft, v, &mut moves);
                mover.single_moves(draft, v, 0.0, &mut moves);
                moves.shuffle(random);
                for step in moves.drain(..) {
                    problem.control.check()?;
                    mover.make(draft, step)?;
                    let level =
                        if random.random_bool(DRIFT) { problem.resolution() } else { -problem.resolution() };
                    draft.settle(level - temperature * (1.0 - random.random::<f64>()).ln(), true)?;
                }
            }
            Ok(draft.cost)
        })
    }
}

/// Takes from `other` each connected group of differing edges that lowers the cost. Chains err in different
/// places, so in a large graph this beats both.
pub fn cross(draft: &mut Draft, other: &Graph) -> Result<()> {
    for region in differing_regions(&draft.graph, other) {
        region.into_iter().for_each(|(a, b)| draft.adopt(other, a, b));
        draft.settle(-draft.problem.resolution(), false)?;
    }
    Ok(())
}

/// The pairs on which the graphs differ, in connected groups.
pub fn differing_regions(first: &Graph, second: &Graph) -> Vec<Vec<Pair>> {
    let different = differences(first, second);
    let pairs_at = |a| different.neighbors(a).filter(move |&b| a < b).map(move |b| (a, b));
    let groups = different.components(|_| true).into_iter().filter(|group| group.len() > 1);
    groups.map(|group| group.into_iter().flat_map(pairs_at).collect()).collect()
}
