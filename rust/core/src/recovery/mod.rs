//! `recover`: a Gibbs sampler over concentration graphs, whose prior is estimated as it runs.
//!
//! Given the rest of the graph, a pair is an edge with
//!
//! ```text
//! log odds = α(closeness) + β(degree of a) + β(degree of b) + log f(z) / φ(z)
//! ```
//!
//! where z tests the pair given its ends' other neighbors, φ is the normal density and f is that of an
//! edge's z. Only candidate pairs are visited, so a sweep is linear in the number of variables.
//! docs/recovery-model.md states the whole model.
//!
//! | Module | Holds |
//! |---|---|
//! | `evidence`, `regression` | z |
//! | `prior`, `effects`, `counts`, `network` | α, β and f, and their estimation |
//! | `chain`, `state` | the moves |
//! | `screens`, `candidates` | the pairs that are visited |
//! | `sampler`, `choice` | the course of a run, and the cut |
//! | `tuning` | every number that is a choice |

mod candidates;
mod chain;
mod choice;
mod counts;
mod effects;
mod evidence;
mod network;
mod prior;
mod problem;
mod regression;
mod sampler;
mod screens;
mod state;
mod tuning;

use self::problem::Problem;
use self::sampler::Sampler;
pub use self::tuning::Tuning;
use crate::moments::Correlations;
use crate::{Control, Result, Vertex};

#[derive(Clone, Debug, Default)]
pub struct Request {
    /// How many principal components were removed from the data.
    pub factors: usize,
    /// If given, in increasing order: each edge has one of these as an end.
    pub regulators: Option<Vec<Vertex>>,
    /// The false discovery rate to choose edges for. By default they are chosen for the best expected
    /// F1, unless there are regulators.
    pub fdr: Option<f64>,
    pub seed: u64,
    pub tuning: Tuning,
}

/// A pair, with `a < b`, and the log odds that it is an edge.
#[derive(Clone, Copy, Debug)]
pub struct Scored {
    pub a: u32,
    pub b: u32,
    pub log_odds: f64,
}

#[derive(Clone, Debug, Default)]
pub struct Posterior {
    /// The candidates, most probable first.
    pub pairs: Vec<Scored>,
    /// The rounds that were made, if the budget ended them while they still found edges.
    pub unsettled_after: Option<u32>,
}

/// The posterior, and the partial correlations of its first pairs: those that are chosen as edges.
pub fn recover(
    correlations: &Correlations,
    request: &Request,
    control: &Control,
) -> Result<(Posterior, Vec<f64>)> {
    if correlations.vertex_count() < 2 || request.regulators.as_ref().is_some_and(Vec::is_empty) {
        return Ok(Default::default());
    }
    let problem = Problem::new(correlations, request, control)?;
    let posterior = Sampler::run(&problem, request.seed, control)?;
    let has_targets = problem.is_regulator.contains(&false);
    let by_default = has_targets.then_some(request.tuning.fdr_with_regulators);
    let chosen = |fdr| &posterior.pairs[..choice::cut(&posterior.pairs, fdr, &request.tuning)];
    let (edges, graph) = (chosen(request.fdr.or(by_default)), chosen(by_default));
    let partials = choice::partial_correlations(&problem, edges, graph, control)?;
    Ok((posterior, partials))
}
