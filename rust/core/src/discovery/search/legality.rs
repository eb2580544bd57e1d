//! Whether a MAG is still one after a few edges have changed, found without looking at the whole graph.

use std::cell::LazyCell;

use rustc_hash::FxHashMap;

use crate::Vertex;
use crate::graph::{Graph, Link, Mark};

/// The search builds no district larger than this, so that a set of its members fits in a word.
pub const LARGEST_DISTRICT: usize = Members::BITS as usize;
type Members = u128;

/// Whether the edge now on the pair, if there is one, takes part in no breach of the ancestral conditions.
pub fn is_ancestral_at(graph: &Graph, a: Vertex, b: Vertex) -> bool {
    let Some(link) = graph.link(a, b) else { return true };
    let is_mixed = |v: Vertex| {
        graph.neighbors(v).next().is_some() && graph.links(v).iter().any(|l| l.near == Mark::Arrow)
    };
    if is_mixed(a) || is_mixed(b) {
        false
    } else if link.is_spouse() {
        !Below::new(graph, &[a]).has[b] && !Below::new(graph, &[b]).has[a]
    } else if link.is_neighbor() {
        true
    } else {
        let (parent, child) = if link.is_child() { (a, b) } else { (b, a) };
        !Below::new(graph, &[child]).with_spouses(graph).has[parent]
    }
}

/// A growing set of vertices that holds the children of its members.
///
/// On dense graphs the search spends much of its time here, so the loop has no branch to mispredict.
pub struct Below {
    pub has: Vec<bool>,
    members: Vec<Vertex>,
}

impl Below {
    pub fn new(graph: &Graph, tops: &[Vertex]) -> Self {
        let mut below = Self { has: vec![false; graph.vertex_count()], members: Vec::with_capacity(64) };
        below.extend(graph, tops);
        below
    }

    /// Adds the spouses of the members, and what lies below them. From the descendants of a vertex this
    /// gives those whose edge into it would close a directed cycle, or a directed path between spouses.
    pub fn with_spouses(mut self, graph: &Graph) -> Self {
        let spouses: Vec<Vertex> = self.members.iter().flat_map(|&v| graph.spouses(v)).collect();
        self.extend(graph, &spouses);
        self
    }

    fn extend(&mut self, graph: &Graph, tops: &[Vertex]) {
        let (mut next, has) = (self.members.len(), &mut self.has);
        self.members.extend(tops.iter().filter(|&&v| !std::mem::replace(&mut has[v], true)));
        while let Some(&v) = self.members.get(next) {
            let (links, mut count) = (graph.links(v), self.members.len());
            self.members.resize(count + links.len(), 0);
            for link in links {
                let is_new = (link.near == Mark::Tail) & (link.far == Mark::Arrow) & !has[link.to];
                has[link.to] |= is_new;
                self.members[count] = link.to;
                count += usize::from(is_new);
            }
            self.members.truncate(count);
            next += 1;
        }
    }
}

/// The pairs that an inducing path joins and no edge does, in the districts that `changed` affects; `None` if one
/// of those districts is too large, or with its parents has over `most_variables`. The graph must be ancestral.
///
/// Such a path is bidirected throughout, and each inner vertex is an ancestor of one of its ends.
pub fn missing_edges_near(
    graph: &Graph,
    changed: &[Vertex],
    most_variables: usize,
) -> Option<Vec<(Vertex, Vertex)>> {
    let Below { has: mut waiting, members: below } = Below::new(graph, changed);
    let (mut missing, above) = (Vec::new(), LazyCell::new(|| graph.ancestors(changed.iter().copied())));
    for root in below {
        if !waiting[root] || graph.spouses(root).next().is_none() {
            continue;
        }
        let members: Vec<Vertex> = graph.reach([root], Link::is_spouse).ones().collect();
        members.iter().for_each(|&v| waiting[v] = false);
        // A new directed path between two members runs through a changed vertex.
        if !members.iter().any(|v| changed.contains(v)) && !members.iter().any(|&v| above[v]) {
            continue;
        }
        let variables = graph.set_of(members.iter().flat_map(|&v| graph.parents(v).chain([v])));
        if members.len() > LARGEST_DISTRICT || variables.count_ones(..) > most_variables {
            return None;
        }
        // Such a path has at least two inner vertices in a row.
        let may_be_inner =
            |v: Vertex| graph.spouses(v).nth(1).is_some() && graph.children(v).next().is_some();
        if members.iter().any(|&v| may_be_inner(v) && graph.spouses(v).any(may_be_inner)) {
            missing.extend(induced_pairs(graph, &members));
        }
    }
    Some(missing)
}

fn induced_pairs(graph: &Graph, members: &[Vertex]) -> Vec<(Vertex, Vertex)> {
    let bit = |v: Vertex| members.binary_search(&v).map_or(0, |index| 1 << index);
    let spouses: Vec<Members> = members.iter().map(|&v| graph.spouses(v).map(bit).sum()).collect();
    let ancestors = ancestors_among(graph, members, bit);
    let mut pairs = Vec::new();
    for (a, b) in (0..members.len()).flat_map(|a| (0..a).map(move |b| (a, b))) {
        if spouses[a] & ancestors[b] == 0
            || spouses[b] & ancestors[a] == 0
            || graph.adjacent(members[a], members[b])
        {
            continue;
        }
        let inner = ancestors[a] | ancestors[b];
        let (mut reached, mut frontier) = (0, spouses[a] & inner);
        while frontier != 0 {
            let next = frontier.trailing_zeros() as usize;
            reached |= 1 << next;
            frontier = (frontier | spouses[next] & inner) & !reached;
        }
        if reached & spouses[b] != 0 {
            pairs.push((members[a], members[b]));
        }
    }
    pairs
}

/// For each member, the members that are its ancestors.
fn ancestors_among(graph: &Graph, members: &[Vertex], bit: impl Fn(Vertex) -> Members) -> Vec<Members> {
    let mut known: FxHashMap<Vertex, Members> = FxHashMap::with_capacity_and_hasher(64, Default::default());
    let mut stack = members.to_vec();
    while let Some(&v) = stack.last() {
        let (height, mut found) = (stack.len(), bit(v));
        for parent in graph.parents(v) {
            match known.get(&parent) {
                Some(above) => found |= above,
                None => stack.push(parent),
            }
        }
        if stack.len() == height {
            known.insert(v, found);
            stack.pop();
        }
    }
    members.iter().map(|v| known[v]).collect()
}
