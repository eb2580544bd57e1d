//! The level-wise engine: at order k, remove each edge whose ends some k of their neighbors separate.
//!
//! Adjacencies are frozen within an order, so vertices are independent tasks and the result depends on
//! neither their order nor the number of threads.

use itertools::Itertools;
use rayon::prelude::*;

use super::budget::{Budget, check_exhaustive, default_work};
use super::levels::{Level, Levels, Separations};
use super::plan::{CHEAP, Group, Plan, Procedure};
use crate::independence::{Adjacency, Outcome, Sweep, Swept, Test, symmetric};
use crate::{Control, Result, Vertex};

/// What an edge takes on its way into a result, with its evidence.
const EDGE_BYTES: f64 = 200.0;

/// Runs a procedure from order 0.
pub fn learn(
    test: &dyn Test,
    procedure: Procedure,
    max_order: Option<usize>,
    control: &Control,
) -> Result<Levels> {
    if procedure == Procedure::Exhaustive {
        check_exhaustive(
            test.vertex_count(),
            max_order.unwrap_or(usize::MAX).min(test.max_order()),
            control,
        )?;
    }
    prune(test, test.marginal(control)?, procedure, max_order, control)
}

/// Runs a procedure from order 1, with `graph` as G_0, until it ends or reaches a limit.
pub fn prune(
    test: &dyn Test,
    mut graph: Adjacency,
    procedure: Procedure,
    max_order: Option<usize>,
    control: &Control,
) -> Result<Levels> {
    let p = graph.len();
    let last = max_order.unwrap_or(usize::MAX).min(test.max_order());
    let marginal = Level { tests: (p * p.saturating_sub(1) / 2) as u64, separations: Vec::new() };
    let mut found = Levels { levels: vec![marginal], ..Levels::default() };
    let t_sets = procedure == Procedure::Upc && test.obeys_t_set_rule();
    let (mut first, mut degrees, mut spent) = (None, Vec::new(), vec![Vec::new(); p]);
    let everyone: Vec<u32> = (0..p as u32).collect();
    let work = if procedure == Procedure::Exhaustive { f64::INFINITY } else { default_work(test) };
    let mut budget = Budget::new(control.budget(work));
    for order in 1.. {
        let plan = Plan::new(procedure, &graph, order, &degrees);
        let ends = |x: Vertex| if procedure == Procedure::Exhaustive { &everyone } else { &graph[x] };
        let later = |x: Vertex| &ends(x)[ends(x).partition_point(|&y| y as Vertex <= x)..];
        let one_sided = procedure == Procedure::Exhaustive || (t_sets && order == 1);
        let covariance_graph = t_sets.then(|| first.as_ref().unwrap_or(&graph));
        let pass = Pass { test, plan, order, covariance_graph, spent: &spent, control };
        let planned = if one_sided { pass.most_tests(p, later)? } else { pass.most_tests(p, |x| &graph[x])? };
        let run = || match (one_sided, order) {
            (true, _) => pass.run(p, later),
            (false, 1) => pass.run_in_turn(p, later),
            (false, _) => pass.run(p, |x| &graph[x]),
        };
        let is_due = planned > 0.0 && order <= last;
        let swept = if is_due { budget.attempt(order, planned, control, run)? } else { None };
        let Some(swept) = swept else {
            (found.cut_short, found.over_budget, found.next_tests) = (planned > 0.0, is_due, planned);
            break;
        };
        if procedure == Procedure::Exhaustive {
            found.weakest.clear();
        } else {
            let untested = |row: &Swept| {
                row.kept.iter().filter(|(_, outcome)| outcome.is_none()).map(|&(y, _)| y).sorted().collect()
            };
            spent = swept.iter().map(untested).collect();
        }
        let next = record(swept, one_sided, &mut found);
        if order == 1 {
            degrees = next.iter().map(Vec::len).collect();
        }
        let previous = std::mem::replace(&mut graph, next);
        if order == 1 && procedure != Procedure::Pc {
            first = Some(previous);
        }
    }
    let edges = graph.iter().map(Vec::len).sum::<usize>() / 2;
    let (what, remedy) =
        (format!("a graph of {edges} edges"), "lower alpha, raise max_order, or use recover");
    control.afford(EDGE_BYTES * edges as f64, &what, remedy)?;
    found.afresh_from = first.filter(|_| procedure == Procedure::Exhaustive);
    Ok(Levels { adjacency: graph, ..found })
}

struct Pass<'a> {
    test: &'a dyn Test,
    plan: Plan<'a>,
    order: usize,
    covariance_graph: Option<&'a Adjacency>,
    /// For each vertex, the ends that the last order had no test for. Larger sets have none either.
    spent: &'a Adjacency,
    control: &'a Control,
}

impl Pass<'_> {
    fn groups<'b>(&'b self, x: Vertex, ends: &'b [u32]) -> Vec<Group<'b>> {
        let open = match self.spent[x].as_slice() {
            [] => ends.into(),
            spent => ends.iter().copied().filter(|y| spent.binary_search(y).is_err()).collect(),
        };
        self.plan.groups(x, open, self.covariance_graph)
    }

    /// The tests that `run` would take if no edge went.
    fn most_tests<'b>(&self, vertices: usize, ends: impl Fn(Vertex) -> &'b [u32] + Sync) -> Result<f64> {
        let one = |x: Vertex| {
            self.control.check()?;
            Ok(self.groups(x, ends(x)).iter().map(|group| group.most_tests(self.order)).sum())
        };
        let counts: Vec<f64> =
            (0..vertices).into_par_iter().with_min_len(CHEAP).map(one).collect::<Result<_>>()?;
        Ok(counts.iter().sum())
    }

    /// Order 1 removes most edges, so each is tried from its second end only if the first has kept it.
    fn run_in_turn<'b>(
        &self,
        vertices: usize,
        later: impl Fn(Vertex) -> &'b [u32] + Sync,
    ) -> Result<Vec<Swept>> {
        let mut swept = self.run(vertices, later)?;
        let earlier = transposed(&swept);
        swept.iter_mut().zip(self.run(vertices, |x| &earlier[x])?).for_each(|(all, more)| all.merge(more));
        Ok(swept)
    }

    /// Tests each vertex's edges to `ends` of it. An end that needs no test counts as kept.
    fn run<'b>(&self, vertices: usize, ends: impl Fn(Vertex) -> &'b [u32] + Sync) -> Result<Vec<Swept>> {
        let Self { order, covariance_graph, .. } = *self;
        let one = |x: Vertex| {
            let (mut all, groups) = (Swept::default(), self.groups(x, ends(x)));
            for group in &groups {
                let sweep = Sweep {
                    x,
                    candidates: &group.candidates,
                    targets: &group.targets,
                    order,
                    covariance_graph,
                };
                let swept = self.test.sweep(&sweep, self.control)?;
                // The sweep has counted the tests that it ran. Those that it was spared are progress too.
                self.control.spend((group.most_tests(order) as u64).saturating_sub(swept.tests), 0)?;
                all.merge(swept);
            }
            if all.kept.len() + all.separated.len() < ends(x).len() {
                let mut tested: Vec<u32> =
                    groups.iter().flat_map(|group| group.targets.iter().copied()).collect();
                tested.sort_unstable();
                all.kept
                    .extend(ends(x).iter().filter(|y| tested.binary_search(y).is_err()).map(|&y| (y, None)));
            }
            self.control.check().map(|()| all)
        };
        (0..vertices).into_par_iter().with_max_len(if order <= 2 { 64 } else { 16 }).map(one).collect()
    }
}

/// For each vertex, those that kept their edge to it.
fn transposed(swept: &[Swept]) -> Adjacency {
    let mut keepers = vec![Vec::new(); swept.len()];
    for (row, x) in swept.iter().zip(0..) {
        row.kept.iter().for_each(|&(y, _)| keepers[y as usize].push(x));
    }
    keepers
}

/// Files an order's findings, and returns the graph of the edges that every end that tested them kept.
fn record(mut swept: Vec<Swept>, one_sided: bool, found: &mut Levels) -> Adjacency {
    swept.iter_mut().for_each(|row| row.kept.sort_unstable_by_key(|&(y, _)| y));
    let mut later: Adjacency = swept.iter().map(|row| Vec::with_capacity(row.kept.len())).collect();
    if found.weakest.is_empty() {
        found
            .weakest
            .reserve(swept.iter().map(|row| row.kept.len()).sum::<usize>() / if one_sided { 1 } else { 2 });
    }
    for (row, x) in swept.iter().zip(0..) {
        for &(y, outcome) in row.kept.iter().filter(|&&(y, _)| y > x) {
            let far = &swept[y as usize].kept;
            let back = far.binary_search_by_key(&x, |&(end, _)| end).ok().map(|position| far[position].1);
            if one_sided || back.is_some() {
                later[x as usize].push(y);
                if let Some(outcome) = Outcome::weaker(outcome, back.flatten()) {
                    let weakest = found.weakest.entry((x, y)).or_insert(outcome);
                    *weakest = Outcome::weaker(Some(*weakest), Some(outcome)).unwrap_or(outcome);
                }
            }
        }
    }
    let tests = swept.iter().map(|row| row.tests).sum();
    let separations =
        swept.into_iter().map(|row| Separations { targets: row.separated, sets: row.sets }).collect();
    found.levels.push(Level { tests, separations });
    symmetric(&later)
}
