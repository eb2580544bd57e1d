//! Which unshielded triples are colliders.

use std::cmp::Ordering;

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::skeleton::{Set, Skeleton};
use super::{Options, Source};
use crate::discovery::knowledge::Pair;
use crate::graph::Mark;
use crate::independence::Test;
use crate::transform::{Evidence, Orientation};
use crate::{Control, Result, Vertex};

/// An end's neighbors vote with all their subsets up to the largest size that keeps the number within this.
const MOST_BALLOTS: f64 = 1024.0;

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

/// How many sets separate a pair, and how many of them hold each vertex.
#[derive(Default)]
pub(super) struct Votes {
    total: usize,
    holding: Vec<(Vertex, usize)>,
    first: Option<Set>,
}

impl Votes {
    fn add(&mut self, set: &[Vertex]) {
        self.total += 1;
        self.first.get_or_insert_with(|| set.into());
        for &v in set {
            match self.holding.iter_mut().find(|entry| entry.0 == v) {
                Some(entry) => entry.1 += 1,
                None => self.holding.push((v, 1)),
            }
        }
    }
}

pub(super) struct Colliders {
    rule: ColliderRule,
    /// For each pair that is not adjacent, lower vertex first, its common neighbors with their verdicts.
    verdicts: FxHashMap<Pair, Vec<(Vertex, Option<bool>)>>,
}

impl Colliders {
    pub fn new(options: Options) -> Self {
        // Without errors, all sets agree.
        Self {
            rule: if let Source::Sample = options.source { options.colliders } else { ColliderRule::First },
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
                let verdicts = middles.iter().map(|&(_, b)| (b, self.verdict(&votes, b))).collect_vec();
                Ok((
                    (a, c),
                    verdicts,
                    votes.first.filter(|_| skeleton.test.knowledge.adjacent_forbidden(a, c)),
                ))
            };
            let decided: Result<Vec<_>> =
                triples.chunk_by(|first, second| first.0 == second.0).map(decide).collect();
            control.advance(1).and(decided)
        };
        let decided: Vec<_> =
            graph.vertices().into_par_iter().with_max_len(8).map(from).collect::<Result<_>>()?;
        for (pair, verdicts, found) in decided.into_iter().flatten() {
            self.verdicts.insert(pair, verdicts);
            skeleton.remove(found.map(|set| (pair, set)));
        }
        Ok(())
    }

    /// If no subset of neighbors separates the two, the set that removed their edge decides.
    pub fn vote(&self, skeleton: &Skeleton, a: Vertex, c: Vertex, control: &Control) -> Result<Votes> {
        let mut votes = Votes::default();
        if self.rule != ColliderRule::First || skeleton.separator(a, c).is_none() {
            for (x, y) in [(a, c), (c, a)] {
                let neighbors = skeleton.useful_neighbors(x, y);
                let largest = largest_ballot(neighbors.len()).min(skeleton.max_order);
                for_subsets(&neighbors, largest, &mut Vec::new(), &mut |set| {
                    if skeleton.test.independent(a, c, set)? {
                        votes.add(set);
                    }
                    control.check()
                })?;
            }
        }
        if votes.total == 0
            && let Some(set) = skeleton.separator(a, c)
        {
            votes.add(&set);
        }
        Ok(votes)
    }

    /// Whether `b` is a collider, if the votes decide it.
    pub fn verdict(&self, votes: &Votes, b: Vertex) -> Option<bool> {
        let with = votes.holding.iter().find(|entry| entry.0 == b).map_or(0, |entry| entry.1);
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

    fn triples(&self, verdict: Option<bool>) -> impl Iterator<Item = [Vertex; 3]> {
        let all = self
            .verdicts
            .iter()
            .flat_map(|(&(a, c), middles)| middles.iter().map(move |&(b, found)| ([a, b, c], found)));
        all.filter(move |entry| entry.1 == verdict).map(|entry| entry.0).sorted_unstable()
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
        self.triples(None).collect()
    }
}

fn largest_ballot(neighbors: usize) -> usize {
    let (mut of_size, mut total) = (1.0, 1.0);
    let affordable = |&size: &usize| {
        of_size *= (neighbors + 1 - size) as f64 / size as f64;
        total += of_size;
        size == 1 || total <= MOST_BALLOTS
    };
    (1..=neighbors).take_while(affordable).count()
}

/// Visits `set` joined with each subset of `items` that keeps its size within `largest`.
fn for_subsets(
    items: &[Vertex],
    largest: usize,
    set: &mut Vec<Vertex>,
    visit: &mut impl FnMut(&[Vertex]) -> Result<()>,
) -> Result<()> {
    visit(set)?;
    for (i, &v) in items.iter().enumerate().filter(|_| largest > 0) {
        set.push(v);
        for_subsets(&items[i + 1..], largest - 1, set, visit)?;
        set.pop();
    }
    Ok(())
}
