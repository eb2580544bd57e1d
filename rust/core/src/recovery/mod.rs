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
//! | `odds`, `chain`, `state`, `record` | the moves, and their averages |
//! | `screens`, `candidates`, `coloring` | the pairs that are visited, and which of them at once |
//! | `problem`, `sampler`, `carried`, `choice` | the course of a run, and the cut |
//! | `tuning` | every number that is a choice |

mod candidates;
mod carried;
mod chain;
mod choice;
mod coloring;
mod counts;
mod effects;
mod evidence;
mod network;
mod odds;
mod prior;
mod problem;
mod record;
mod regression;
mod sampler;
mod screens;
mod state;
mod tuning;

pub use self::choice::Scored;
use self::problem::Problem;
pub use self::problem::Request;
pub use self::sampler::Posterior;
use self::sampler::Sampler;
pub use self::tuning::Tuning;
use crate::moments::Correlations;
use crate::{Control, Result};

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
