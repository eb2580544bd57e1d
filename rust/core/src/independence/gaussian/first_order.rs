//! Order 1 where G_0 is sparse: each correlation is computed when a test needs it.

use std::cell::RefCell;

use super::{Gaussian, strongest_first};
use crate::independence::partial::Residual;
use crate::independence::test::{Sweep, Swept};
use crate::numeric::DETERMINED;
use crate::{Control, Result, Vertex};

const NO_RANK: u32 = u32::MAX;
/// The work of a test that looks its correlation up or computes it.
const COST: u64 = 20;

/// The smallest partial correlation so far, compared by squares to spare a root and a division.
#[derive(Default)]
pub(super) struct Weakest {
    pub(super) correlation: Option<f64>,
}

impl Weakest {
    /// Returns whether the test is weaker than all before it.
    #[inline(always)]
    pub(super) fn lower(&mut self, residual: Residual) -> bool {
        let Residual { xx, xy, yy } = residual;
        let weaker = self.correlation.is_none_or(|r| xy * xy < r * r * xx * yy) && xx.min(yy) > DETERMINED;
        if weaker {
            self.correlation = residual.correlation();
        }
        weaker
    }

    #[inline(always)]
    pub(super) fn within(&self, critical: f64) -> bool {
        self.correlation.is_some_and(|r| r.abs() <= critical)
    }
}

pub(super) fn sweep(test: &Gaussian, sweep: &Sweep, control: &Control) -> Result<Swept> {
    thread_local!(static RANKS: RefCell<Vec<u32>> = RefCell::default());
    let ranked = strongest_first(test.correlations, sweep);
    RANKS.with_borrow_mut(|ranks| {
        ranks.resize(ranks.len().max(test.correlations.vertex_count()), NO_RANK);
        ranked.iter().zip(0..).for_each(|(&(w, _), rank)| ranks[w as Vertex] = rank);
        let swept = sweep_ranked(test, sweep, &ranked, ranks, control);
        ranked.iter().for_each(|&(w, _)| ranks[w as Vertex] = NO_RANK);
        swept
    })
}

/// `ranks` has each candidate's place in `ranked`.
fn sweep_ranked(
    test: &Gaussian,
    sweep: &Sweep,
    ranked: &[(u32, f64)],
    ranks: &[u32],
    control: &Control,
) -> Result<Swept> {
    let (correlations, critical) = (test.correlations, test.critical(1));
    let rank_of =
        |&w: &u32| Some(ranks[w as Vertex]).filter(|&rank| rank != NO_RANK).map(|rank| rank as usize);
    let list = || Vec::with_capacity(sweep.targets.len());
    let mut swept = Swept { separated: list(), sets: list(), ..Swept::default() };
    let mut common: Vec<usize> = (0..ranked.len()).collect();
    'targets: for &y in sweep.targets {
        control.check()?;
        let xy = rank_of(&y).map_or_else(|| correlations.get(sweep.x, y as Vertex), |rank| ranked[rank].1);
        // The T-set rule leaves the common neighbors.
        if let Some(beyond) = sweep.covariance_graph.map(|graph| &graph[y as usize]) {
            common.clear();
            if beyond.len() < 8 * ranked.len() {
                common.extend(beyond.iter().filter_map(rank_of));
                common.sort_unstable();
            } else {
                common
                    .extend((0..ranked.len()).filter(|&rank| beyond.binary_search(&ranked[rank].0).is_ok()));
            }
        }
        let mut weakest = Weakest::default();
        for (w, xw) in common.iter().map(|&rank| ranked[rank]).filter(|&(w, _)| w != y) {
            swept.tests += 1;
            let yw = correlations.get(w as Vertex, y as Vertex);
            if weakest.lower(Residual::after_one(xy, xw, yw)) && weakest.within(critical) {
                swept.separated.push(y);
                swept.sets.push(w);
                continue 'targets;
            }
        }
        swept.kept.push((y, test.outcome(weakest.correlation, 1)));
    }
    control.spend(swept.tests, COST * swept.tests).map(|()| swept)
}
