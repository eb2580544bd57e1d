//! The one trait through which every learner asks whether two variables are independent given others.

use itertools::Itertools;
use rayon::prelude::*;
use smallvec::SmallVec;

use crate::{Control, Result, Vertex};

/// Each vertex's neighbors in increasing order. Dense graphs make these long, hence 32 bits.
pub type Adjacency = Vec<Vec<u32>>;

/// The cost of a test that states none: a microsecond.
const USUAL_COST: f64 = 2000.0;
/// The work of passing over a set that the T-set rule does not admit.
const SKIPPED_SET: u64 = 100;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Outcome {
    pub p_value: f64,
    /// The partial correlation; NaN for tests that have none.
    pub correlation: f64,
}

impl Outcome {
    pub fn of_p_value(p_value: f64) -> Self {
        Self { p_value, correlation: f64::NAN }
    }

    /// Whichever shows less dependence. Correlations decide where both p-values have underflowed.
    pub fn weaker(this: Option<Self>, other: Option<Self>) -> Option<Self> {
        let key = |outcome: Self| (outcome.p_value, -outcome.correlation.abs());
        match (this, other) {
            (Some(a), Some(b)) if key(b) > key(a) => other,
            _ => this.or(other),
        }
    }
}

/// A request to test `x` against each target given every `order` of the candidates, until a set separates.
pub struct Sweep<'a> {
    pub x: Vertex,
    /// In increasing order, without `x`. They may include targets.
    pub candidates: &'a [u32],
    /// In increasing order.
    pub targets: &'a [u32],
    /// At least 1.
    pub order: usize,
    /// G_0, to apply the T-set rule. Every candidate must then be a neighbor of `x` in it.
    pub covariance_graph: Option<&'a Adjacency>,
}

impl Sweep<'_> {
    /// The T-set rule: a set need be tested only if, within G_0 restricted to it and the two ends, each
    /// member reaches either end without passing the other.
    pub fn admits(&self, target: u32, set: &[u32]) -> bool {
        let Some(graph) = self.covariance_graph else { return true };
        let mut reached: SmallVec<[u32; 16]> = SmallVec::from_slice(&[target]);
        let mut unreached: SmallVec<[u32; 16]> = set.into();
        while let Some(from) = reached.pop() {
            unreached.retain(|w| {
                let joined = graph[from as usize].binary_search(w).is_ok();
                reached.extend(joined.then_some(*w));
                !joined
            });
        }
        unreached.is_empty()
    }
}

#[derive(Clone, Debug, Default)]
pub struct Swept {
    /// The targets that some set separates from `x`.
    pub separated: Vec<u32>,
    /// Those sets, one after another.
    pub sets: Vec<u32>,
    /// The other targets, each with its weakest test if it had one.
    pub kept: Vec<(u32, Option<Outcome>)>,
    pub tests: u64,
}

impl Swept {
    /// Adds the findings for other targets.
    pub fn merge(&mut self, more: Self) {
        if self.separated.is_empty() {
            (self.separated, self.sets) = (more.separated, more.sets);
        } else {
            self.separated.extend(more.separated);
            self.sets.extend(more.sets);
        }
        if self.kept.is_empty() {
            self.kept = more.kept
        } else {
            self.kept.extend(more.kept)
        }
        self.tests += more.tests;
    }
}

pub trait Test: Sync {
    fn vertex_count(&self) -> usize;

    /// A p-value from this level up counts as independence.
    fn alpha(&self) -> f64;

    /// `None` if there is no test: the rows are too few, or the set determines `x` or `y`. The same must then
    /// hold for any superset.
    fn test(&self, x: Vertex, y: Vertex, given: &[Vertex]) -> Result<Option<Outcome>>;

    fn independent(&self, x: Vertex, y: Vertex, given: &[Vertex]) -> Result<bool> {
        Ok(self.test(x, y, given)?.is_some_and(|outcome| outcome.p_value >= self.alpha()))
    }

    /// The size of the largest set that the data allow a test for.
    fn max_order(&self) -> usize {
        usize::MAX
    }

    /// The work of one test in a sweep, in units of half a nanosecond or so.
    fn cost(&self) -> f64 {
        USUAL_COST
    }

    /// Whether the T-set rule is sound, as it is for Gaussians and graphs but not for categorical variables.
    fn obeys_t_set_rule(&self) -> bool;

    /// G_0: the pairs that are dependent given nothing.
    fn marginal(&self, control: &Control) -> Result<Adjacency> {
        marginal(self, |_| Ok(None), control)
    }

    /// It tells `Control::spend` of its tests and their work as it goes.
    fn sweep(&self, sweep: &Sweep, control: &Control) -> Result<Swept> {
        let (mut swept, cost) = (Swept::default(), self.cost() as u64);
        'targets: for &y in sweep.targets {
            let mut weakest = None;
            for set in sweep.candidates.iter().copied().filter(|&w| w != y).combinations(sweep.order) {
                if !sweep.admits(y, &set) {
                    control.spend(0, SKIPPED_SET)?;
                    continue;
                }
                control.spend(1, cost)?;
                swept.tests += 1;
                let given: SmallVec<[Vertex; 16]> = set.iter().map(|&w| w as Vertex).collect();
                weakest = Outcome::weaker(weakest, self.test(sweep.x, y as Vertex, &given)?);
                if weakest.is_some_and(|outcome| outcome.p_value >= self.alpha()) {
                    swept.separated.push(y);
                    swept.sets.extend(set);
                    continue 'targets;
                }
            }
            swept.kept.push((y, weakest));
        }
        Ok(swept)
    }
}

/// A source of p-values whose sweeps run one test at a time. `AtLevel` makes it a `Test`.
pub trait PairTest: Sync {
    fn vertex_count(&self) -> usize;

    fn test(&self, x: Vertex, y: Vertex, given: &[Vertex]) -> Result<Option<Outcome>>;

    fn max_order(&self) -> usize {
        usize::MAX
    }

    /// As `Test::cost`.
    fn cost(&self) -> f64 {
        USUAL_COST
    }

    fn obeys_t_set_rule(&self) -> bool;

    /// For each vertex, the later ones that may be dependent on it given nothing, if they are quick to find.
    fn suspects(&self, _alpha: f64, _control: &Control) -> Result<Option<Adjacency>> {
        Ok(None)
    }
}

pub struct AtLevel<'a> {
    pub source: &'a dyn PairTest,
    pub alpha: f64,
}

impl Test for AtLevel<'_> {
    fn vertex_count(&self) -> usize {
        self.source.vertex_count()
    }

    fn alpha(&self) -> f64 {
        self.alpha
    }

    fn test(&self, x: Vertex, y: Vertex, given: &[Vertex]) -> Result<Option<Outcome>> {
        self.source.test(x, y, given)
    }

    fn max_order(&self) -> usize {
        self.source.max_order()
    }

    fn cost(&self) -> f64 {
        self.source.cost()
    }

    fn obeys_t_set_rule(&self) -> bool {
        self.source.obeys_t_set_rule()
    }

    fn marginal(&self, control: &Control) -> Result<Adjacency> {
        marginal(self, |control| self.source.suspects(self.alpha, control), control)
    }
}

/// Tests the suspects, or else all pairs.
fn marginal(
    test: &(impl Test + ?Sized),
    screen: impl FnOnce(&Control) -> Result<Option<Adjacency>>,
    control: &Control,
) -> Result<Adjacency> {
    let p = test.vertex_count();
    control.begin("order 0", p * p.saturating_sub(1) / 2);
    let suspects = screen(control)?;
    let later = |x: Vertex| {
        let tried =
            suspects.as_ref().map_or_else(|| (x as u32 + 1..p as u32).collect(), |lists| lists[x].clone());
        let mut dependent = Vec::new();
        for y in tried {
            control.check()?;
            dependent.extend((!test.independent(x, y as Vertex, &[])?).then_some(y));
        }
        control.advance(if suspects.is_some() { 0 } else { p - x - 1 }).map(|()| dependent)
    };
    Ok(symmetric(&(0..p).into_par_iter().map(later).collect::<Result<Vec<_>>>()?))
}

/// The graph in which each vertex has the given later neighbors, each list in increasing order.
pub fn symmetric(later: &[Vec<u32>]) -> Adjacency {
    let mut degrees: Vec<usize> = later.iter().map(Vec::len).collect();
    later.iter().flatten().for_each(|&y| degrees[y as usize] += 1);
    let mut adjacency: Adjacency = degrees.into_iter().map(Vec::with_capacity).collect();
    for (x, row) in later.iter().enumerate() {
        adjacency[x].extend(row);
        row.iter().for_each(|&y| adjacency[y as usize].push(x as u32));
    }
    adjacency
}
