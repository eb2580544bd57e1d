//! Minimal and smallest separators (van der Zander, Liśkiewicz and Textor 2019).
//!
//! If anything separates two sets, then so do the usable vertices among their anteriors. Within those
//! anteriors every collider can be taken as open.

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashSet;

use super::walk::{Passage, Step, Walk};
use crate::graph::{Cuts, Graph, Lineage, Link};
use crate::{Control, Result, Vertex};

/// Finds sets that m-separate together with the selected vertices.
pub struct Separators<'a> {
    graph: &'a Graph,
    /// Vertices that may not be used.
    barred: FixedBitSet,
    selected: FixedBitSet,
    walk: Walk<'a>,
}

impl<'a> Separators<'a> {
    pub fn new(graph: &'a Graph, barred: impl IntoIterator<Item = Vertex>, selected: &[Vertex]) -> Self {
        let (barred, selected) = (graph.set_of(barred), graph.set_of(selected.iter().copied()));
        Self { graph, barred, selected, walk: Walk::new(graph) }
    }

    /// A separator near `x`, in order: one with the fewest vertices, or else one from which none can be
    /// dropped. `x`, `y` and the selected vertices are disjoint.
    pub fn find(
        &mut self,
        x: &[Vertex],
        y: &[Vertex],
        smallest: bool,
        control: &Control,
    ) -> Result<Option<Vec<Vertex>>> {
        match self.minimal(x, y) {
            Some(found) if smallest && found.len() > 1 => self.smallest(x, y, control).map(Some),
            found => Ok(found),
        }
    }

    /// Every minimal separator, each in order; `None` if there are more than `limit`.
    ///
    /// Each follows from one nearer to `x` by passing over one of its vertices (Kloks and Kratsch 1998).
    pub fn all_minimal(
        &mut self,
        x: &[Vertex],
        y: &[Vertex],
        limit: usize,
        control: &Control,
    ) -> Result<Option<Vec<Vec<Vertex>>>> {
        let (mut found, mut pending) = (FxHashSet::default(), vec![Vec::new()]);
        while let Some(passed) = pending.pop() {
            control.check()?;
            let Some(set) = self.minimal_beyond(x, y, &passed) else { continue };
            if !found.contains(&set) {
                pending.extend(set.iter().map(|&v| [passed.as_slice(), &[v]].concat()));
                found.insert(set);
            }
            if found.len() > limit {
                return Ok(None);
            }
        }
        Ok(Some(itertools::sorted(found).collect()))
    }

    fn minimal(&mut self, x: &[Vertex], y: &[Vertex]) -> Option<Vec<Vertex>> {
        self.minimal_beyond(x, y, &[])
    }

    /// The minimal separator nearest to `x` that has none of the vertices `passed`.
    fn minimal_beyond(&mut self, x: &[Vertex], y: &[Vertex], passed: &[Vertex]) -> Option<Vec<Vertex>> {
        let relevant = self.graph.anterior(x.iter().chain(y).copied().chain(self.selected.ones()));
        let near_x = self.nearest(x, y, &relevant, |v| !passed.contains(&v))?;
        Some(self.nearest(y, x, &relevant, |v| near_x[v])?.ones().collect())
    }

    /// The first usable vertices on the paths from `from` within `relevant`, a set that holds its own
    /// anteriors. `None` if a path gets to `to` without meeting one.
    pub(super) fn nearest(
        &mut self,
        from: &[Vertex],
        to: &[Vertex],
        relevant: &FixedBitSet,
        usable: impl Fn(Vertex) -> bool,
    ) -> Option<FixedBitSet> {
        let Self { graph, barred, selected, walk } = self;
        let (goal, mut met) = (graph.set_of(to.iter().copied()), graph.set_of([]));
        let path = walk.run(from, |Step { vertex: v, .. }| {
            let blocks = relevant[v] && !selected[v] && !barred[v] && usable(v);
            met.set(v, blocks);
            let as_noncollider = relevant[v] && !selected[v] && !blocks;
            (!goal[v]).then_some(Passage { as_collider: relevant[v], as_noncollider })
        });
        path.is_none().then_some(met)
    }

    fn smallest(&self, x: &[Vertex], y: &[Vertex], control: &Control) -> Result<Vec<Vertex>> {
        let Self { graph, barred, selected, .. } = self;
        let kept: Vec<Vertex> =
            graph.anterior(x.iter().chain(y).copied().chain(selected.ones())).ones().collect();
        let (part, count) = (graph.subgraph(&kept), kept.len());
        // Colliders connect a district and its parents pairwise. A hub for each district stands for that
        // clique.
        let districts = part.component_numbers(Link::is_spouse);
        let (hub, source, sink) = (|v: Vertex| count + districts[v], 2 * count, 2 * count + 1);
        let mut edges = Vec::new();
        for v in part.vertices().filter(|&v| !selected[kept[v]]) {
            edges.extend(part.children(v).chain([v]).map(|w| (v, hub(w))));
            edges.extend(part.neighbors(v).filter(|&w| w < v && !selected[kept[w]]).map(|w| (v, w)));
        }
        let local = |v: &Vertex| kept.partition_point(|w| w < v);
        edges.extend(x.iter().map(|v| (source, local(v))).chain(y.iter().map(|v| (sink, local(v)))));
        let ends = graph.set_of(x.iter().chain(y).copied());
        let cuttable = |v: Vertex| kept.get(v).is_some_and(|&v| !barred[v] && !ends[v]);
        let cut = Cuts::new(sink + 1, edges, cuttable).smallest(source, sink, control)?;
        Ok(itertools::sorted(cut).map(|v| kept[v]).collect())
    }
}

/// For each missing edge of a MAG, its ends in order and a minimal separator drawn from near the later one.
/// In a DAG that is a set of the later end's parents.
pub fn independences(mag: &Graph, control: &Control) -> Result<Vec<(Vertex, Vertex, Vec<Vertex>)>> {
    /// A statement once it is a Python object.
    const BYTES: f64 = 400.0;
    let pairs = (mag.vertex_count() as f64).powi(2) / 2.0 - mag.edge_count() as f64;
    control.afford(
        pairs * BYTES,
        "a statement for each missing edge",
        "ask for separators of chosen pairs",
    )?;
    let lineage = Lineage::new(mag)?;
    let (mut separators, mut statements) = (Separators::new(mag, [], &[]), Vec::new());
    for a in mag.vertices() {
        for b in (a + 1..mag.vertex_count()).filter(|&b| !mag.adjacent(a, b)) {
            control.check()?;
            let (earlier, later) = if lineage.rank(a) < lineage.rank(b) { (a, b) } else { (b, a) };
            statements.extend(separators.minimal(&[later], &[earlier]).map(|given| (a, b, given)));
        }
    }
    Ok(statements)
}
