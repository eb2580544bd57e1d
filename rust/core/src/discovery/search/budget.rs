//! How much work the search over MAGs may do. Work is counted, never timed.
//!
//! Densely correlated variables, or knowledge that the data contradict, can be met only by many edges, often
//! bidirected. Districts then grow, every fit is costly and the chains never agree. So every search has a limit,
//! and one with knowledge is also held to about the work that it would take without, as judged by a first DAG
//! that ignores the knowledge.

use super::Settings;
use crate::Control;
use crate::graph::Graph;

/// The work of making and judging a step, fits apart. The unit is one member's update in a small district.
pub const STEP: f64 = 4.0;
/// A visit to a vertex usually takes under this much, times the square of the edges for each vertex.
const VISIT: f64 = 35.0;
/// The visits to each vertex that a chain, and the exact score of a listed model, are worth.
const CHAIN_VISITS: f64 = 6.0;
const MODEL_VISITS: f64 = 0.1;
/// The limit on the work of a chain; in a large graph, on that of a visit.
const CHAIN_WORK: f64 = 5e5;
const LEAST_VISIT: f64 = 1000.0;
/// The share of those limits that goes to looking for selection before sampling.
const SELECTION_SHARE: f64 = 0.1;
/// Visits differ, so the work of this many may be spent in advance.
const ADVANCE: f64 = 20.0;
/// Visits are passed over while this many times their grants has been spent.
const OVERDRAFT: f64 = 2.0;

/// The work of fitting a district. Setting out costs about two sweeps.
pub fn fitting(members: usize, sweeps: usize) -> f64 {
    ((sweeps + 2) * members) as f64 * (1.0 + (members as f64 / 14.0).powi(2))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pace {
    Full,
    /// Fewer steps are fitted, on fewer vertices, and large districts don't grow.
    Coarse,
    Halted,
}

#[derive(Clone, Copy, Debug)]
pub struct Budget {
    visit: f64,
    /// For one chain, and for the exact score of one listed model.
    pub chain: f64,
    pub model: f64,
}

impl Budget {
    /// The limit for any search.
    pub fn new(size: usize, settings: Settings, control: &Control) -> Self {
        let (size, share) = (size as f64, if settings.sample { SELECTION_SHARE } else { 1.0 });
        let visit = (CHAIN_WORK / (CHAIN_VISITS * size)).max(LEAST_VISIT);
        Self::of_visit(size, control.budget(visit * share) * settings.effort.max(1.0))
    }

    /// No more than is usual for data whose DAG, without knowledge, is about `dag`.
    pub fn like(self, dag: &Graph, effort: f64, control: &Control) -> Self {
        let size = dag.vertex_count() as f64;
        let visit = VISIT * effort.max(1.0) * (dag.edge_count() as f64 / size).max(1.0).powi(2);
        Self::of_visit(size, control.budget(visit).min(self.visit))
    }

    fn of_visit(size: f64, visit: f64) -> Self {
        Self { visit, chain: CHAIN_VISITS * size * visit, model: MODEL_VISITS * size * visit }
    }

    /// How to go on when so many visits have taken so much work.
    pub fn pace(self, visits: usize, work: f64) -> Pace {
        match work / (self.visit * (visits as f64 + ADVANCE)) {
            ..=1.0 => Pace::Full,
            ..=OVERDRAFT => Pace::Coarse,
            _ => Pace::Halted,
        }
    }
}
