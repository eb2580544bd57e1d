//! The generalized adjustment criterion (Perković, Textor, Kalisch and Maathuis 2018).

use fixedbitset::FixedBitSet;

use super::{Hidden, Separators, collider_path_into, connecting_path};
use crate::graph::{Graph, Link};
use crate::{Control, Result, Vertex};

/// Whether `a -> b` is an edge of the MAG or PAG that no hidden common cause can lie behind.
pub fn is_visible(graph: &Graph, a: Vertex, b: Vertex) -> bool {
    graph.link(a, b).is_some_and(Link::is_child) && collider_path_into(graph, &[a], b).is_some()
}

/// What adjusting for the effect of `x` on `y` demands of a set.
pub struct Adjustment<'a> {
    x: &'a [Vertex],
    y: &'a [Vertex],
    hidden: Hidden<'a>,
    /// `x`, `y`, and the possible descendants of the vertices after `x` on its possibly directed paths to `y`.
    forbidden: FixedBitSet,
    /// The graph without the first edges of those paths. A valid set separates `x` from `y` in it.
    back_doors: Graph,
}

impl<'a> Adjustment<'a> {
    /// `member` is `graph` with its circles filled in, and `x` and `y` are disjoint. Paths to `y` must start
    /// with arrows, and with visible ones unless arrows are `unconfounded`, as in a DAG or CPDAG. `None` if it is plain that no set will do.
    pub fn new(
        graph: &Graph,
        member: &Graph,
        unconfounded: bool,
        x: &'a [Vertex],
        y: &'a [Vertex],
        hidden: Hidden<'a>,
    ) -> Option<Self> {
        let causes = graph.set_of(x.iter().copied());
        let leading = graph.reach(y.iter().copied(), |link| link.is_possible_parent() && !causes[link.to]);
        let first_steps = |a: Vertex| graph.linked(a, |link| link.is_possible_child() && leading[link.to]);
        let first_edges: Vec<(Vertex, Vertex)> =
            causes.ones().flat_map(|a| first_steps(a).map(move |b| (a, b))).collect();
        let amenable = first_edges.iter().all(|&(a, b)| match unconfounded {
            true => graph.link(a, b).is_some_and(Link::is_child),
            false => is_visible(graph, a, b),
        });
        let mut forbidden = graph.reach(first_edges.iter().map(|edge| edge.1), Link::is_possible_child);
        forbidden.extend(x.iter().chain(y).copied());
        if !amenable || hidden.selected.iter().any(|&v| forbidden[v]) {
            return None;
        }
        let is_first = |a: Vertex, link: Link| causes[a] && link.is_child() && leading[link.to];
        let back_doors = member.without(is_first);
        Some(Self { x, y, hidden, forbidden, back_doors })
    }

    pub fn accepts(&self, set: &[Vertex]) -> bool {
        let given = [set, self.hidden.selected].concat();
        !set.iter().any(|&v| self.forbidden[v])
            && connecting_path(&self.back_doors, self.x, self.y, &given).is_none()
    }

    /// A minimal or a smallest valid set of observed vertices.
    pub fn find(&self, smallest: bool, control: &Control) -> Result<Option<Vec<Vertex>>> {
        let barred = self.forbidden.ones().chain(self.hidden.latent.iter().copied());
        // Of the sets that would do, one near y gives the more precise estimate.
        Separators::new(&self.back_doors, barred, self.hidden.selected)
            .find(self.y, self.x, smallest, control)
    }
}
