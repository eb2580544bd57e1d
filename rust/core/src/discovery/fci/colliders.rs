//! Which unshielded triples are colliders.

use std::cmp::Ordering;

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::ballots::{Ballots, Votes};
use super::budget::allows_votes;
use super::skeleton::Skeleton;
use super::{Options, Source};
use crate::discovery::knowledge::Pair;
use crate::graph::Mark;
use crate::transform::{Evidence, Orientation};
use crate::{Control, Result, Vertex};

/// How the sets that separate `a` and `c` decide whether `b` is a collider between them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ColliderRule {
    /// By the first set found.
    First,
    /// By most of the separating subsets of either end's neighbors (Colombo and Maathuis 2014).
    Majority,
    /// Only if all those subsets agree.
    Conservative,
}

type Middles = SmallVec<[(Vertex, Option<bool>); 2]>;

pub(super) struct Colliders<'a> {
    rule: ColliderRule,
    /// Whether the first set decides because there is no budget for the votes.
    pub over_budget: bool,
    ballots: Ballots<'a>,
    /// For each pair that is not adjacent, lower vertex first, its common neighbors with their verdicts.
    verdicts: FxHashMap<Pair, Middles>,
}

impl<'a> Colliders<'a> {
    pub fn new(skeleton: &Skeleton<'a>, options: Options<'a>, control: &Control) -> Self {
        // Without errors, all sets agree.
        let (rule, correlations) = match options.source {
            Source::Sample(correlations) => (options.colliders, correlations),
            _ => (ColliderRule::First, None),
        };
        let over_budget =
            rule != ColliderRule::First && !allows_votes(&skeleton.graph, skeleton.test, control);
        Self {
            rule: if over_budget { ColliderRule::First } else { rule },
            over_budget,
            ballots: Ballots::new(skeleton.test, correlations, skeleton.max_order),
            verdicts: FxHashMap::default(),
        }
    }

    /// Decides the triples that are new, and those with an end that has lost an edge.
    pub fn update(&mut self, skeleton: &mut Skeleton, control: &Control) -> Result<()> {
        let changed = std::mem::take(&mut skeleton.changed);
        self.verdicts.retain(|(a, c), _| !changed.contains(a) && !changed.contains(c));
        let graph = &skeleton.graph;
        control.begin("colliders", graph.vertex_count());
        let from = |a: Vertex| {
            let onward = |b| graph.linked(b, move |link| link.to > a).map(move |c| (c, b));
            let open = |&(c, _): &Pair| !graph.adjacent(a, c) && !self.verdicts.contains_key(&(a, c));
            let triples =
                graph.linked(a, |_| true).flat_map(onward).filter(open).sorted_unstable().collect_vec();
            let decide = |middles: &[Pair]| {
                let c = middles[0].0;
                let votes = self.vote(skeleton, a, c, control)?;
                Ok(((a, c), middles.iter().map(|&(_, b)| (b, self.verdict(&votes, b))).collect()))
            };
            let decided: Result<Vec<_>> =
                triples.chunk_by(|first, second| first.0 == second.0).map(decide).collect();
            control.advance(1).and(decided)
        };
        let decided: Vec<_> =
            graph.vertices().into_par_iter().with_max_len(8).map(from).collect::<Result<_>>()?;
        self.verdicts.reserve(decided.iter().map(Vec::len).sum());
        self.verdicts.extend(decided.into_iter().flatten());
        Ok(())
    }

    /// If no subset of neighbors separates the two, the set that removed their edge decides.
    pub fn vote(&self, skeleton: &Skeleton, a: Vertex, c: Vertex, control: &Control) -> Result<Votes> {
        let mut votes = Votes::default();
        if self.rule != ColliderRule::First {
            for (x, y) in [(a, c), (c, a)] {
                self.ballots.count(a, c, &skeleton.useful_neighbors(x, y), &mut votes, control)?;
            }
        }
        if votes.total == 0
            && let Some(set) = skeleton.separator(a, c)
        {
            votes = Votes { total: 1, holding: set.iter().map(|&v| (v, 1)).collect() };
        }
        Ok(votes)
    }

    /// Whether `b` is a collider, if the votes decide it.
    pub fn verdict(&self, votes: &Votes, b: Vertex) -> Option<bool> {
        let with = votes.holding.iter().filter(|entry| entry.0 == b).map(|entry| entry.1).sum::<usize>();
        let without = votes.total - with;
        match with.cmp(&without) {
            Ordering::Equal => None,
            _ if self.rule == ColliderRule::Conservative && with.min(without) > 0 => None,
            order => Some(order == Ordering::Less),
        }
    }

    /// The verdict on a triple; `None` too if it is shielded.
    pub fn is_collider(&self, a: Vertex, b: Vertex, c: Vertex) -> Option<bool> {
        let middles = self.verdicts.get(&(a.min(c), a.max(c)))?;
        middles[middles.binary_search_by_key(&b, |entry| entry.0).ok()?].1
    }

    /// Every unshielded triple with its verdict, in no order.
    pub fn all(&self) -> impl Iterator<Item = ([Vertex; 3], Option<bool>)> {
        let rows = self.verdicts.iter();
        rows.flat_map(|(&(a, c), middles)| middles.iter().map(move |&(b, verdict)| ([a, b, c], verdict)))
    }

    /// Those with one verdict.
    pub fn triples(&self, verdict: Option<bool>) -> impl Iterator<Item = [Vertex; 3]> {
        self.all().filter(move |entry| entry.1 == verdict).map(|entry| entry.0)
    }

    pub fn mark(&self, orientation: &mut Orientation<impl Evidence>) {
        for [a, b, c] in self.triples(Some(true)) {
            // Knowledge comes first: a collider that it contradicts is dropped whole.
            if [a, c].iter().all(|&end| orientation.graph().mark(b, end) != Some(Mark::Tail)) {
                orientation.set(b, a, Mark::Arrow);
                orientation.set(b, c, Mark::Arrow);
            }
        }
    }

    pub fn ambiguous(&self) -> Vec<[Vertex; 3]> {
        self.triples(None).sorted_unstable().collect()
    }
}
