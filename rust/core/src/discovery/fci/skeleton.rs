//! The adjacencies found so far, and the evidence about each pair.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::budget::{check_triples, largest_size};
use super::informed::Informed;
use super::{Options, Source};
use crate::discovery::knowledge::Pair;
use crate::graph::{Edge, Graph, Mark};
use crate::independence::{Outcome, Sweep, Test};
use crate::levelwise::{Levels, Procedure, prune};
use crate::{Control, Result, Vertex};

/// The sets that are tried for a pair that knowledge parts, from each end.
const MOST_EXPLANATIONS: f64 = 1e4;

pub(super) type Set = SmallVec<[Vertex; 3]>;

/// A pair with `a < b` that is not adjacent.
pub struct Separated {
    pub a: Vertex,
    pub b: Vertex,
    /// `None` if only knowledge parts the two.
    pub given: Option<Set>,
    pub outcome: Option<Outcome>,
}

/// What trying subsets came to.
pub(super) enum Searched {
    Separator(Set),
    /// With the weakest test, if there was one.
    Kept(Option<Outcome>),
}

pub(super) struct Skeleton<'a> {
    pub test: &'a Informed<'a>,
    /// Every edge is `o-o`.
    pub graph: Graph,
    pub max_order: usize,
    /// The vertices that have lost an edge since this was last emptied.
    pub changed: FxHashSet<Vertex>,
    levels: Levels,
    /// The pairs, lower vertex first, that something other than the adjacency search parted.
    others: FxHashMap<Pair, Option<Set>>,
}

impl<'a> Skeleton<'a> {
    /// The PC-stable adjacency search, with the pairs that are known to be adjacent or not left so.
    ///
    /// Fisher's z tries all neighbors whatever is known about causes. Its sweeps cost less than splitting
    /// them would, and on a sample fewer sets leave more chance edges for the later stages.
    pub fn learn(test: &'a Informed, options: Options, control: &Control) -> Result<Self> {
        let (mut start, mut others) = (test.marginal(control)?, FxHashMap::default());
        let knowledge = test.knowledge;
        if !knowledge.is_empty() {
            let cannot_leave = |a, b| knowledge.is_exogenous(a) && knowledge.cause_forbidden(a, b);
            let is_parted =
                |a, b| knowledge.adjacent_forbidden(a, b) || cannot_leave(a, b) || cannot_leave(b, a);
            for (a, row) in start.iter_mut().enumerate() {
                let parted = row.extract_if(.., |b| is_parted(a, *b as Vertex));
                others.extend(parted.map(|b| b as Vertex).filter(|&b| a < b).map(|b| ((a, b), None)));
            }
        }
        for (a, b) in knowledge.adjacent().iter().flat_map(|&(a, b)| [(a, b), (b, a)]) {
            if let Err(place) = start[a].binary_search(&(b as u32)) {
                start[a].insert(place, b as u32);
            }
        }
        let Options { max_order, source, .. } = options;
        let sweeper = Informed { narrows_sweeps: !matches!(source, Source::Sample(Some(_))), ..*test };
        let levels = prune(&sweeper, start, Procedure::Pc, max_order, control)?;
        let edge = |(a, b): (u32, u32)| Edge::new(a as Vertex, Mark::Circle, Mark::Circle, b as Vertex);
        let graph =
            Graph::from_edges(test.vertex_count(), levels.edges_after(usize::MAX).into_iter().map(edge))?;
        check_triples(&graph, test, control)?;
        let reached = if levels.over_budget { levels.levels.len() - 1 } else { usize::MAX };
        let max_order = max_order.unwrap_or(usize::MAX).min(test.max_order()).min(reached);
        let mut skeleton = Self { test, graph, max_order, changed: FxHashSet::default(), levels, others };
        skeleton.explain_assumed(control).map(|()| skeleton)
    }

    /// A pair that knowledge parts still needs a separator if it has a common neighbor.
    fn explain_assumed(&mut self, control: &Control) -> Result<()> {
        let explain = |(a, b): Pair| {
            for (x, y) in [(a, b), (b, a)] {
                let neighbors = self.useful_neighbors(x, y);
                let last = largest_size(neighbors.len(), control.budget(MOST_EXPLANATIONS));
                if let Searched::Separator(set) = self.search_through(last, x, y, &neighbors, control)? {
                    return Ok(Some(((a, b), set)));
                }
            }
            Ok(None)
        };
        let needed = self
            .others
            .par_iter()
            .map(|entry| *entry.0)
            .filter(|&(a, b)| self.graph.triangles(a, b).next().is_some());
        let found: Vec<_> = needed.map(explain).collect::<Result<_>>()?;
        self.remove(found.into_iter().flatten());
        Ok(())
    }

    /// The first set that was found to separate two vertices that are not adjacent.
    pub fn separator(&self, a: Vertex, b: Vertex) -> Option<Set> {
        match self.others.get(&(a.min(b), a.max(b))) {
            Some(set) => set.clone(),
            None => self.levels.separator(a, b).map(Set::from_vec),
        }
    }

    /// The neighbors of `x` that could help to separate it from `y`.
    pub fn useful_neighbors(&self, x: Vertex, y: Vertex) -> SmallVec<[Vertex; 16]> {
        self.graph.linked(x, |link| link.to != y && self.test.may_separate(link.to, x, y)).collect()
    }

    /// Tests `x` and `y` given the subsets of `candidates` that are not empty, the smallest first.
    pub fn search(&self, x: Vertex, y: Vertex, candidates: &[Vertex], control: &Control) -> Result<Searched> {
        self.search_through(candidates.len(), x, y, candidates, control)
    }

    fn search_through(
        &self,
        last_order: usize,
        x: Vertex,
        y: Vertex,
        candidates: &[Vertex],
        control: &Control,
    ) -> Result<Searched> {
        let candidates: Vec<u32> = itertools::sorted(candidates).map(|&w| w as u32).collect();
        let mut weakest = None;
        for order in 1..=last_order.min(self.max_order) {
            let sweep =
                Sweep { x, candidates: &candidates, targets: &[y as u32], order, covariance_graph: None };
            let swept = self.test.sweep(&sweep, control)?;
            match swept.kept.first() {
                Some(&(_, outcome)) => weakest = Outcome::weaker(weakest, outcome),
                None => return Ok(Searched::Separator(swept.sets.iter().map(|&w| w as Vertex).collect())),
            }
        }
        Ok(Searched::Kept(weakest))
    }

    /// Files the separators of pairs, and removes their edges. Of two for one pair the first counts.
    pub fn remove(&mut self, removals: impl IntoIterator<Item = (Pair, Set)>) {
        for ((a, b), set) in removals {
            if self.graph.adjacent(a, b) {
                self.graph.remove_edge(a, b);
                self.changed.extend([a, b]);
            }
            self.others.entry((a.min(b), a.max(b))).or_default().get_or_insert(set);
        }
    }

    /// Files a test that the edge between `a` and `b`, with `a < b`, has survived.
    pub fn survive(&mut self, (a, b): Pair, outcome: Option<Outcome>) {
        let key = (a as u32, b as u32);
        let weakest = Outcome::weaker(self.levels.weakest.get(&key).copied(), outcome);
        self.levels.weakest.extend(weakest.map(|weakest| (key, weakest)));
    }

    /// The last order of the adjacency search, if a limit left tests undone.
    pub fn cut_short(&self) -> Option<usize> {
        self.levels.cut_short.then(|| self.levels.levels.len() - 1)
    }

    /// Whether that limit was the budget of work.
    pub fn over_budget(&self) -> bool {
        self.levels.over_budget
    }

    /// For each edge of `graph`, in order, the test with the largest p-value.
    pub fn weakest_tests(&self, graph: &Graph, control: &Control) -> Result<Vec<Option<Outcome>>> {
        let (searched, outcomes) =
            (self.levels.edges_after(usize::MAX), self.levels.weakest_tests(self.test, control)?);
        let outcome = |edge: Edge| outcomes[searched.binary_search(&(edge.a as u32, edge.b as u32)).ok()?];
        Ok(graph.edges().map(outcome).collect())
    }

    /// Each pair that was parted after order 0, in order.
    pub fn separated(&self, control: &Control) -> Result<Vec<Separated>> {
        let count: usize =
            self.levels.levels.iter().flat_map(|level| &level.separations).map(|row| row.targets.len()).sum();
        control.afford(
            (2 * count * size_of::<Separated>()) as f64,
            "the table of separators",
            "lower alpha",
        )?;
        let entry = |(a, b): Pair, given| Separated { a: a.min(b), b: a.max(b), given, outcome: None };
        let mut all: Vec<Separated> = Vec::with_capacity(count + self.others.len());
        all.extend(self.others.iter().map(|(&pair, set)| entry(pair, set.clone())));
        for (order, level) in self.levels.levels.iter().enumerate().skip(1) {
            for (x, row) in level.separations.iter().enumerate() {
                control.check()?;
                let sets = row.sets.chunks(order).map(|set| set.iter().map(|&w| w as Vertex).collect());
                all.extend(row.targets.iter().zip(sets).map(|(&y, set)| entry((x, y as Vertex), Some(set))));
            }
        }
        // The sort is stable, so where both ends found a set the lower end's stays, as in `separator`.
        all.par_sort_by_key(|pair| (pair.a, pair.b));
        all.dedup_by_key(|pair| (pair.a, pair.b));
        all.par_iter_mut().try_for_each(|pair| {
            if let Some(given) = &pair.given {
                pair.outcome = self.test.test(pair.a, pair.b, given)?;
            }
            control.check()
        })?;
        Ok(all)
    }
}
