//! The ancestral relations that all the MAGs of a class share.

use fixedbitset::FixedBitSet;

use super::rules::{Marked, Uncovered};
use crate::graph::{Graph, Link, Mark};
use crate::{Control, Result, Vertex};

/// The discriminants are the codes that cross to Python.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Fact {
    /// Anterior in no member.
    NotAncestor = 0,
    /// An ancestor in every member.
    Ancestor = 1,
    Undetermined = 2,
}

/// What vertex `a` is to vertex `b`, at `a * vertices + b`. Without `selection`, members with undirected
/// edges do not count.
pub fn ancestral_facts(pag: &Graph, selection: bool, control: &Control) -> Result<Vec<Fact>> {
    let count = pag.vertex_count();
    control.afford(
        2.0 * (count as f64).powi(2),
        "a fact for each pair of vertices",
        "ask about a smaller graph",
    )?;
    let mut sure = pag.vertices().map(|a| forked(pag, a, selection, control)).collect::<Result<Vec<_>>>()?;
    for v in pag.topological_order()?.into_iter().rev() {
        control.check()?;
        let mut below = std::mem::take(&mut sure[v]);
        below.insert(v);
        pag.children(v).for_each(|child| below.union_with(&sure[child]));
        sure[v] = below;
    }
    let mut facts = vec![Fact::NotAncestor; count * count];
    for (a, row) in facts.chunks_mut(count.max(1)).enumerate() {
        control.check()?;
        pag.reach([a], |link| link.near != Mark::Arrow).ones().for_each(|b| row[b] = Fact::Undetermined);
        sure[a].ones().for_each(|b| row[b] = Fact::Ancestor);
    }
    Ok(facts)
}

/// The vertices that `a` reaches by two uncovered, potentially directed paths whose second vertices are not
/// adjacent. `a` is no collider between those, so one of the paths is directed, unless both can start with
/// undirected edges.
fn forked(pag: &Graph, a: Vertex, selection: bool, control: &Control) -> Result<FixedBitSet> {
    let seconds: Vec<Vertex> = pag.linked(a, Link::is_possible_child).collect();
    let (mut forks, mut search) = (pag.set_of([]), Uncovered::default());
    let (mut reaches, mut by_arrowhead) = (Vec::<(Vertex, FixedBitSet)>::new(), pag.set_of([]));
    if seconds.iter().all(|&b| pag.adjacent_to_all(b, &seconds) || pag.mark(a, b) == Some(Mark::Tail)) {
        return Ok(forks);
    }
    for &b in &seconds {
        control.check()?;
        let mut reached = pag.set_of([]);
        search.search(
            pag,
            &Marked(pag),
            (a, b),
            |_, link| link.is_possible_child(),
            |_, v| {
                reached.insert(v);
                false
            },
        );
        let reached = pag.descendants(reached.ones());
        for (_, other) in reaches.iter().filter(|(other, _)| !pag.adjacent(b, *other)) {
            forks |= &reached & other;
        }
        if pag.mark(b, a) == Some(Mark::Arrow) {
            by_arrowhead.union_with(&reached);
        }
        reaches.push((b, reached));
    }
    if selection && pag.links(a).iter().all(|link| link.near != Mark::Arrow) {
        forks.intersect_with(&by_arrowhead);
    }
    Ok(forks)
}
