//! Where candidates come from.

use itertools::Itertools;
use rayon::prelude::*;

use super::candidates::{Candidates, Proposal};
use super::problem::{GRAIN, Problem, larger_first};
use super::state::State;
use super::tuning::Tuning;
use crate::independence::critical_correlation;
use crate::moments::{Screen, Sum};
use crate::numeric::DETERMINED;
use crate::{Control, Result, Vertex};

/// The default budget of a later screen of residuals: this share of the variables, or this many.
const RESCREENED: f64 = 0.0625;
const FEWEST_RESCREENED: f64 = 1000.0;

/// The size of correlation that a few of a variable's pairs reach by chance.
fn floor(problem: &Problem, given: usize) -> f64 {
    let partners = problem.regulators.map_or(problem.vertex_count(), <[_]>::len);
    // A small problem can afford more pairs for each variable.
    let Tuning { by_chance, least_candidates, .. } = problem.tuning;
    let count = by_chance.max(2.0 * least_candidates / problem.vertex_count() as f64);
    critical_correlation((count / partners as f64).min(0.2), problem.rows, given)
}

fn screen<'a>(problem: &Problem<'a>) -> Screen<'a> {
    let count = problem.tuning.screened as usize;
    Screen { count, floor: floor(problem, 0), among: problem.regulators, sums: None }
}

/// Each variable's strongest correlations.
pub(super) fn correlated(problem: &Problem, control: &Control) -> Result<Vec<Proposal>> {
    problem.correlations.strongest_pairs(screen(problem), |_, _| true, "correlations", control)
}

/// The pairs that are correlated given all other variables, where that can be tested.
pub(super) fn correlated_given_all(problem: &Problem) -> Vec<Proposal> {
    let Some(partials) = &problem.given_all else { return Vec::new() };
    let floor = floor(problem, partials.nrows() - 2);
    let beyond = |&((a, b), partial): &(_, &f64)| a < b && partial.abs() > floor && problem.allows([a, b]);
    partials.indexed_iter().filter(beyond).map(|((a, b), &partial)| (a as u32, b as u32, partial)).collect()
}

/// The screens of residuals. Given their neighbors, two variables are correlated only where an edge is missing.
///
/// To screen all variables costs as much as their correlations did. After the first time most residuals have
/// hardly changed, so the later screens take only those whose variance has changed most. They end when
/// they no longer find what the search two steps apart misses.
#[derive(Default)]
pub(super) struct Residuals {
    /// Each residual's variance when it was last screened, or 1. Empty before the first screen.
    variances: Vec<f64>,
    /// The pairs that the latest screen alone proposed.
    own: Vec<Proposal>,
}

impl Residuals {
    /// Adds to the `proposals` the new pairs whose residuals are correlated. One end at least is among the
    /// `changed` variables.
    pub(super) fn propose(
        &mut self,
        problem: &Problem,
        candidates: &Candidates,
        state: &State,
        changed: &[Vertex],
        proposals: &mut Vec<Proposal>,
        control: &Control,
    ) -> Result<()> {
        let is_edge = |&(a, b, _): &Proposal| {
            candidates.find(a as Vertex, b as Vertex).is_some_and(|pair| state.signs[pair] != 0)
        };
        let found = std::mem::take(&mut self.own).into_par_iter().with_min_len(GRAIN).filter(is_edge).count();
        let edges = state.signs.iter().filter(|&&sign| sign != 0).count();
        let is_fruitless = control.budget(found as f64 + 0.5) < problem.tuning.fruitful * edges as f64;
        if changed.is_empty() || (is_fruitless && !self.variances.is_empty()) {
            return Ok(());
        }
        let residual = |v: Vertex| {
            let (regression, slots) = (&state.regressions[v], candidates.slots(v));
            let term = |&slot: &u32| (slots[slot as usize].vertex as Vertex, -regression.coefficient(slot));
            regression.given().iter().map(term).chain([(v, 1.0)]).collect()
        };
        let sums: Vec<Sum> = (0..problem.vertex_count()).into_par_iter().map(residual).collect();
        let due = self.due(problem, &sums, changed, control);
        let screen =
            Screen { among: problem.regulators.or(Some(&due)), sums: Some(&sums), ..screen(problem) };
        let is_new = |a: Vertex, b: Vertex| candidates.find(a, b).is_none();
        let new = problem.correlations.strongest_pairs(screen, is_new, "residuals", control)?;
        let ends = |&(a, b, _): &Proposal| (a, b);
        proposals.par_sort_unstable_by_key(ends);
        let is_own = |pair: &Proposal| proposals.binary_search_by_key(&ends(pair), ends).is_err();
        self.own = new.par_iter().with_min_len(GRAIN).copied().filter(is_own).collect();
        proposals.extend(new);
        Ok(())
    }

    /// Those of the `changed` variables to screen now, in order.
    fn due(&mut self, problem: &Problem, sums: &[Sum], changed: &[Vertex], control: &Control) -> Vec<Vertex> {
        let p = problem.vertex_count();
        let budget = control.budget(FEWEST_RESCREENED.max(RESCREENED * p as f64)) as usize;
        let most = if self.variances.is_empty() { p } else { budget };
        self.variances.resize(p, 1.0);
        // A residual's variance is its covariance with its own variable.
        let variance = |v: Vertex| {
            sums[v].iter().map(|&(w, weight)| weight * problem.correlations.get(v, w)).sum::<f64>()
        };
        let mut due: Vec<_> = changed.par_iter().map(|&v| (v, variance(v).max(DETERMINED))).collect();
        if due.len() > most {
            let change = |&(v, variance): &(Vertex, f64)| (variance / self.variances[v]).ln();
            // Rounding alone must not rank those that are as they were.
            due.retain(|residual| change(residual).abs() > 1e-6);
            due.par_sort_by_cached_key(|residual| larger_first(change(residual)));
            due.truncate(most);
        }
        due.iter().for_each(|&(v, variance)| self.variances[v] = variance);
        due.into_iter().map(|(v, _)| v).sorted_unstable().collect()
    }
}

/// New pairs with a common neighbor, in which one of the `changed` variables is correlated with the other
/// end given its own neighbors.
pub(super) fn two_steps_apart(
    problem: &Problem,
    candidates: &Candidates,
    state: &State,
    changed: &[Vertex],
    control: &Control,
) -> Result<Vec<Proposal>> {
    let (correlations, network) = (problem.correlations, &state.network);
    let from = |&v: &Vertex| {
        let (regression, slots) = (&state.regressions[v], candidates.slots(v));
        let mut near = network.close_neighbors(v).flat_map(|middle| network.neighbors(middle)).collect_vec();
        near.sort_unstable();
        near.dedup();
        near.retain(|&w| {
            w != v && problem.allows([v, w]) && !slots.iter().any(|slot| slot.vertex as Vertex == w)
        });
        let predictors = regression.given().iter().map(|&slot| slots[slot as usize].vertex as Vertex);
        let known = [v].into_iter().chain(predictors).collect_vec();
        let least = problem.tuning.two_step_z.powi(2) / (problem.rows - regression.given().len() as f64);
        let (mut table, mut proposals) = (vec![0.0; near.len() * known.len()], Vec::new());
        correlations.between(&near, &known, &mut table);
        for (&w, row) in near.iter().zip(table.chunks(known.len())) {
            let partial = regression.outsider(row[0], &row[1..]);
            if partial.candidate > DETERMINED && partial.squared_correlation() > least {
                proposals.push((v.min(w) as u32, v.max(w) as u32, partial.squared_correlation().sqrt()));
            }
        }
        proposals.sort_by_key(|&(.., size)| larger_first(size));
        proposals.truncate(problem.tuning.screened as usize);
        control.check().map(|()| proposals)
    };
    let complete = changed.par_iter().filter(|&&v| network.degree(v) <= problem.most_given);
    Ok(complete.map(from).collect::<Result<Vec<_>>>()?.concat())
}
