//! The generalized adjustment criterion (Perković, Textor, Kalisch and Maathuis 2018).

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::walk::{Passage, Step, Walk};
use super::{Hidden, Separators, collider_path_into, connecting_path};
use crate::graph::{Graph, Link, Mark};
use crate::{Control, Result, Vertex};

/// Whether `a -> b` is an edge of the MAG or PAG that no hidden common cause can lie behind.
pub fn is_visible(graph: &Graph, a: Vertex, b: Vertex) -> bool {
    graph.link(a, b).is_some_and(Link::is_child) && collider_path_into(graph, &[a], b).is_some()
}

/// The vertices with an arrowhead at `x`, and their ancestors. Where knowledge has added marks to a class, a
/// path of circles can lead from `x` to one of them.
pub(super) fn surely_not_descendants(graph: &Graph, x: Vertex) -> FixedBitSet {
    graph.ancestors(graph.linked(x, |link| link.near == Mark::Arrow))
}

/// What adjusting for the effect of `x` on `y` demands of a set.
pub struct Adjustment<'a> {
    x: &'a [Vertex],
    y: &'a [Vertex],
    hidden: Hidden<'a>,
    member: &'a Graph,
    /// `x`, `y`, and the possible descendants of the vertices after `x` on its possibly directed paths to
    /// `y`.
    forbidden: FixedBitSet,
    /// The graph without the first edges of those paths. A valid set separates `x` from `y` in it.
    back_doors: Graph,
}

impl<'a> Adjustment<'a> {
    /// `member` is `graph` with its circles filled in, and `x` and `y` are disjoint. Paths to `y` must start
    /// with arrows, and with visible ones unless arrows are `unconfounded`, as in a DAG or CPDAG. `None` if
    /// it is plain that no set will do.
    pub fn new(
        graph: &Graph,
        member: &'a Graph,
        unconfounded: bool,
        x: &'a [Vertex],
        y: &'a [Vertex],
        hidden: Hidden<'a>,
    ) -> Option<Self> {
        let causes = graph.set_of(x.iter().copied());
        let earlier = if let &[only] = x { surely_not_descendants(graph, only) } else { graph.set_of([]) };
        let leading = graph.reach(y.iter().copied().filter(|&v| !earlier[v]), |link| {
            link.is_possible_parent() && !causes[link.to] && !earlier[link.to]
        });
        let first_steps = |a: Vertex| graph.linked(a, |link| link.is_possible_child() && leading[link.to]);
        let first_edges: Vec<(Vertex, Vertex)> =
            causes.ones().flat_map(|a| first_steps(a).map(move |b| (a, b))).collect();
        let amenable = first_edges.iter().all(|&(a, b)| match unconfounded {
            true => graph.link(a, b).is_some_and(Link::is_child),
            false => is_visible(graph, a, b),
        });
        let mut forbidden = graph.reach(first_edges.iter().map(|edge| edge.1), |link| {
            link.is_possible_child() && !earlier[link.to]
        });
        forbidden.extend(x.iter().chain(y).copied());
        if !amenable || hidden.selected.iter().any(|&v| forbidden[v]) {
            return None;
        }
        let is_first = |a: Vertex, link: Link| causes[a] && link.is_child() && leading[link.to];
        let back_doors = member.without(is_first);
        Some(Self { x, y, hidden, member, forbidden, back_doors })
    }

    pub fn accepts(&self, set: &[Vertex]) -> bool {
        let given = [set, self.hidden.selected].concat();
        !set.iter().any(|&v| self.forbidden[v])
            && connecting_path(&self.back_doors, self.x, self.y, &given).is_none()
    }

    /// A minimal or a smallest valid set of observed vertices.
    pub fn find(&self, smallest: bool, control: &Control) -> Result<Option<Vec<Vertex>>> {
        // Of the sets that would do, one near y gives the more precise estimate.
        self.separators().find(self.y, self.x, smallest, control)
    }

    /// Every minimal valid set of observed vertices; `None` if there are more than `limit`.
    pub fn all_minimal(&self, limit: usize, control: &Control) -> Result<Option<Vec<Vec<Vertex>>>> {
        self.separators().all_minimal(self.y, self.x, limit, control)
    }

    /// The valid set that lies nearest to `y`. Where nothing is hidden it is the parents of the causal paths,
    /// whose estimate has the least variance (Henckel, Perković and Maathuis 2022).
    pub fn optimal(&self) -> Option<Vec<Vertex>> {
        // The ancestors of the causal paths count too, and the paths' first edges are missing from
        // `back_doors`.
        let ends = self.x.iter().chain(self.y).chain(self.hidden.selected).copied();
        let set = self.separators().nearest(self.y, self.x, &self.member.anterior(ends), |_| true)?;
        Some(set.ones().collect())
    }

    /// The observed instruments for a single `x`, each with a set given which it depends on `x` and is
    /// separated from `y` in `back_doors`. If any set of ancestors will do, the separator nearest to `y` will
    /// (van der Zander, Textor and Liśkiewicz 2015).
    pub fn instruments(&self, control: &Control) -> Result<Vec<(Vertex, Vec<Vertex>)>> {
        let mut unfit = self.member.descendants(self.x.iter().copied());
        unfit.union_with(&self.forbidden);
        unfit.extend(self.hidden.latent.iter().chain(self.hidden.selected).copied());
        let mut by_set = FxHashMap::<Vec<Vertex>, Vec<Vertex>>::default();
        for (z, given) in self.nearest_separators(unfit.zeroes(), control)? {
            by_set.entry(given).or_default().push(z);
        }
        let (mut walk, mut found) = (Walk::new(self.member), Vec::new());
        for (given, candidates) in by_set {
            control.check()?;
            let blocked = self.member.set_of(given.iter().chain(self.hidden.selected).copied());
            // A collider among the ancestors of `x` can be taken as open: a path may leave it towards `x`.
            let open = self.member.ancestors(blocked.ones().chain(self.x.iter().copied()));
            walk.run(self.x, |Step { vertex: v, .. }| {
                Some(Passage { as_collider: open[v], as_noncollider: !blocked[v] })
            });
            found.extend(candidates.into_iter().filter(|&z| walk.reached(z)).map(|z| (z, given.clone())));
        }
        found.sort_unstable();
        Ok(found)
    }

    /// The candidates that can be separated from `y` along the back doors, each with the minimal set nearest
    /// to `y`.
    ///
    /// One set, the nearest among the anteriors of `y`, separates most of them, and each of those needs just
    /// the members that reach it. That takes a walk for each member. Only the other candidates take a search
    /// each.
    fn nearest_separators(
        &self,
        candidates: impl Iterator<Item = Vertex>,
        control: &Control,
    ) -> Result<Vec<(Vertex, Vec<Vertex>)>> {
        let (graph, selected) = (&self.back_doors, self.hidden.selected);
        let (mut separators, mut walk) = (self.separators(), Walk::new(graph));
        let open = graph.anterior(self.y.iter().chain(selected).copied());
        let common = separators.nearest(self.y, &[], &open, |_| true).expect("there is nowhere to get to");
        let blocked = graph.set_of(common.ones().chain(selected.iter().copied()));
        let passage =
            |Step { vertex: v, .. }| Some(Passage { as_collider: open[v], as_noncollider: !blocked[v] });
        walk.run(self.y, passage);
        let (others, parted): (Vec<_>, Vec<_>) = candidates.partition(|&z| walk.reached(z));
        let mut found: Vec<_> = parted.into_iter().map(|z| (z, Vec::new())).collect();
        for member in common.ones() {
            control.check()?;
            walk.run(&[member], passage);
            found.iter_mut().filter(|(z, _)| walk.reached(*z)).for_each(|(_, given)| given.push(member));
        }
        for z in others {
            control.check()?;
            found.extend(separators.find(self.y, &[z], false, control)?.map(|given| (z, given)));
        }
        Ok(found)
    }

    fn separators(&self) -> Separators<'_> {
        let barred = self.forbidden.ones().chain(self.hidden.latent.iter().copied());
        Separators::new(&self.back_doors, barred, self.hidden.selected)
    }
}
