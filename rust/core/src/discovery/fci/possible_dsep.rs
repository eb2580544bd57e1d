//! The Possible-D-SEP stage, which removes the edges that no set of neighbors could.
//!
//! If x and y are not adjacent in the MAG, they are separated by the anteriors that a path of colliders joins
//! to x, and also by those that one joins to y. So one end is enough, and the one with fewer candidates is
//! used.

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::Source;
use super::budget::most_candidates;
use super::colliders::Colliders;
use super::skeleton::{Searched, Skeleton};
use crate::graph::{Blocks, Edge};
use crate::independence::Test;
use crate::separation::Separators;
use crate::{Control, Result, Vertex};

/// The edges that had more candidates than were used.
#[derive(Clone, Copy, Default)]
pub struct Bounded {
    pub edges: usize,
    /// The bound, if the budget of work made it lower than the one asked for.
    pub by_budget: Option<usize>,
}

pub(super) fn prune(
    skeleton: &mut Skeleton,
    colliders: &Colliders,
    max_candidates: Option<usize>,
    source: Source,
    control: &Control,
) -> Result<Bounded> {
    let graph = &skeleton.graph;
    let blocks = Blocks::new(graph.vertex_count(), |v| graph.linked(v, |_| true));
    let stage =
        Stage { skeleton, colliders, blocks, most: max_candidates.unwrap_or(usize::MAX), source, control };
    let edges: Vec<Edge> = graph.edges().collect();
    let plans: Vec<Plan> =
        edges.par_iter().with_max_len(64).map(|edge| stage.plan(edge.a, edge.b)).collect::<Result<_>>()?;
    let swept = plans.iter().map(|plan| plan.candidates.len()).filter(|&count| !stage.asks_oracle(count));
    let by_budget = most_candidates(&swept.collect::<Vec<_>>(), skeleton.max_order, skeleton.test, control);
    control.begin("Possible-D-SEP", edges.len());
    let one = |Plan { x, y, candidates, is_whole }: &Plan| {
        let used = candidates.len().min(by_budget.unwrap_or(usize::MAX));
        let searched = stage.search(*x, *y, &candidates[..used])?;
        control.advance(1).map(|()| (searched, *is_whole && used == candidates.len()))
    };
    let findings: Vec<_> = plans.par_iter().with_max_len(8).map(one).collect::<Result<_>>()?;
    let mut bounded = Bounded { edges: 0, by_budget };
    for (Edge { a, b, .. }, (searched, whole)) in edges.into_iter().zip(findings) {
        match searched {
            Searched::Separator(set) => skeleton.remove([((a, b), set)]),
            Searched::Kept(outcome) => {
                skeleton.survive((a, b), outcome);
                bounded.edges += usize::from(!whole);
            }
        }
    }
    Ok(bounded)
}

/// The edge between `x` and `y` is to be tested given the subsets of `candidates`.
struct Plan {
    x: Vertex,
    y: Vertex,
    candidates: Vec<Vertex>,
    /// Whether none had to be left out.
    is_whole: bool,
}

struct Stage<'a> {
    skeleton: &'a Skeleton<'a>,
    colliders: &'a Colliders<'a>,
    blocks: Blocks,
    most: usize,
    source: Source<'a>,
    control: &'a Control,
}

impl Stage<'_> {
    fn plan(&self, a: Vertex, b: Vertex) -> Result<Plan> {
        let untested = Plan { x: a, y: b, candidates: Vec::new(), is_whole: true };
        if self.skeleton.test.knowledge.adjacent_required(a, b) {
            return Ok(untested);
        }
        let graph = &self.skeleton.graph;
        let mut sides = Vec::new();
        for (x, y) in [(a, b), (b, a)] {
            let candidates = self.candidates(x, y)?;
            let near = candidates.iter().filter(|&&w| graph.adjacent(x, w)).count();
            // The adjacency search has tried every set of neighbors.
            if near == candidates.len() && near <= self.most {
                return Ok(untested);
            }
            sides.push((candidates.len(), near, x, y, candidates));
        }
        let (count, near, x, y, mut candidates) = sides.into_iter().min().expect("an edge has two ends");
        candidates.truncate(if near < self.most { self.most } else { 0 });
        Ok(Plan { x, y, candidates, is_whole: count <= self.most })
    }

    /// An oracle can say whether any subset separates without trying each.
    fn asks_oracle(&self, candidates: usize) -> bool {
        matches!(self.source, Source::Oracle { .. }) && candidates <= self.skeleton.max_order
    }

    fn search(&self, x: Vertex, y: Vertex, candidates: &[Vertex]) -> Result<Searched> {
        if candidates.is_empty() {
            return Ok(Searched::Kept(None));
        }
        if let Source::Oracle { graph, observed, selected } = self.source
            && self.asks_oracle(candidates.len())
        {
            let usable = graph.set_of(candidates.iter().map(|&w| observed[w]));
            let mut separators = Separators::new(graph, usable.zeroes(), selected);
            let found = separators.find(&[observed[x]], &[observed[y]], false, self.control)?;
            let variables = |set: Vec<Vertex>| {
                candidates.iter().copied().filter(|&w| set.contains(&observed[w])).collect()
            };
            return Ok(found.map(variables).map_or(Searched::Kept(None), Searched::Separator));
        }
        self.skeleton.search(x, y, candidates, self.control)
    }

    /// The vertices that a path of possible colliders joins to `x` within the block of its edge to `y`, the
    /// nearest first. The search ends once it has more than may be used.
    fn candidates(&self, x: Vertex, y: Vertex) -> Result<Vec<Vertex>> {
        let Skeleton { graph, test, .. } = self.skeleton;
        let usable = |v: Vertex, w: Vertex| {
            w != x && w != y && self.blocks.of(v, w) == self.blocks.of(x, y) && test.may_separate(w, x, y)
        };
        let mut steps: Vec<(Vertex, Vertex)> =
            graph.linked(x, |link| usable(x, link.to)).map(|w| (x, w)).collect();
        let mut found: Vec<Vertex> = steps.iter().map(|step| step.1).collect();
        let exact = matches!(self.source, Source::Exact);
        let mut known: FxHashSet<Vertex> = found.iter().copied().collect();
        let (mut taken, mut next) = (FxHashSet::default(), 0);
        while let Some(&(u, v)) = steps.get(next).filter(|_| found.len() <= self.most || exact) {
            self.control.check()?;
            next += 1;
            for w in graph.linked(v, |link| link.to != u && usable(v, link.to)) {
                if self.colliders.is_collider(u, v, w) != Some(false) && taken.insert((v, w)) {
                    steps.push((v, w));
                    if known.insert(w) {
                        found.push(w);
                    }
                }
            }
        }
        if exact { self.boundary(x, found) } else { Ok(found) }
    }

    /// Keeps the candidates that depend on `x` given all the others, as those on its true collider paths do.
    fn boundary(&self, x: Vertex, mut candidates: Vec<Vertex>) -> Result<Vec<Vertex>> {
        for i in (0..candidates.len()).rev() {
            self.control.check()?;
            let w = candidates.remove(i);
            if self.skeleton.graph.adjacent(x, w) || !self.skeleton.test.independent(x, w, &candidates)? {
                candidates.insert(i, w);
            }
        }
        Ok(candidates)
    }
}
