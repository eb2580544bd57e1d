//! How much work a search with knowledge may do.
//!
//! Knowledge that the data contradict can be met only by many more edges, often bidirected. Districts then
//! grow, every fit is dear and the chains never agree. So such a search is held to about the work that it
//! would take without the knowledge, as judged by a first DAG that ignores it. Work is counted, never timed.

use crate::graph::Graph;

/// The work of making and judging a step, fits apart. The unit is one member's update in a small district.
pub const STEP: f64 = 4.0;
/// A visit to a vertex usually takes under this much, times the square of the edges for each vertex.
const VISIT: f64 = 35.0;
/// The visits to each vertex that a chain, and the exact score of a listed model, are worth.
const CHAIN_VISITS: f64 = 6.0;
const MODEL_VISITS: f64 = 0.1;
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
    Thrifty,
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
    pub const UNLIMITED: Self = Self { visit: f64::INFINITY, chain: f64::INFINITY, model: f64::INFINITY };

    /// For data whose DAG, without knowledge, is about `dag`.
    pub fn like(dag: &Graph, effort: f64) -> Self {
        let size = dag.vertex_count() as f64;
        let visit = VISIT * effort.max(1.0) * (dag.edge_count() as f64 / size).max(1.0).powi(2);
        Self { visit, chain: CHAIN_VISITS * size * visit, model: MODEL_VISITS * size * visit }
    }

    /// How to go on when so many visits have taken so much work.
    pub fn pace(self, visits: usize, work: f64) -> Pace {
        match work / (self.visit * (visits as f64 + ADVANCE)) {
            ..=1.0 => Pace::Full,
            ..=OVERDRAFT => Pace::Thrifty,
            _ => Pace::Halted,
        }
    }
}
