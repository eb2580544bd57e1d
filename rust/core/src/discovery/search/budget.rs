//! How much work the search over MAGs may do. Work is counted, never timed.
//!
//! Densely correlated variables, or knowledge that the data contradict, can be met only by many edges, often
//! bidirected. Districts then grow, every fit is costly and the chains never agree. So every search has a limit,
//! and one with knowledge is also held to about the work that it would take without, as judged by a first DAG
//! that ignores the knowledge.

use super::Settings;
use super::tuning::*;
use crate::Control;
use crate::graph::Graph;

/// The work of fitting a district. Setting out costs about two sweeps.
pub fn fitting(members: usize, sweeps: usize) -> f64 {
    ((sweeps + 2) * members) as f64 * (1.0 + (members as f64 / COSTLY_DISTRICT).powi(2))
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
