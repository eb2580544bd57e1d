//! The routes of two and of three ties between the ends of a pair.

use super::network::{Network, Tie, common};
use super::prior::closeness;
use crate::Vertex;

/// How one end's neighbor reaches the other end.
#[derive(Clone, Copy, Default)]
pub(super) struct Reach {
    /// The probability of a tie between them.
    pub adjacent: f32,
    /// Their expected squared correlation along routes of two ties.
    pub two_steps: f32,
}

#[derive(Default)]
pub(super) struct Routes {
    /// For each end, an entry for each of its ties.
    pub from: [Vec<Reach>; 2],
}

impl Routes {
    /// The first end must have the fewer ties. Returns the ends' class of closeness.
    pub(super) fn find(&mut self, network: &Network, ends: [Vertex; 2]) -> usize {
        let [near, far] = ends.map(|end| network.ties(end));
        let [from_near, from_far] = &mut self.from;
        for (routes, ties) in [(&mut *from_near, near), (&mut *from_far, far)] {
            routes.clear();
            routes.resize(ties.len(), Reach::default());
        }
        let (mut triangles, mut squares) = (0.0, 0.0);
        common(near, far, |i, j| {
            (from_near[i].adjacent, from_far[j].adjacent) = (far[j].probability, near[i].probability);
            triangles += near[i].probability * far[j].probability;
        });
        let carried = |tie: &Tie| tie.probability * tie.direct * tie.direct;
        for (i, first) in near.iter().enumerate().filter(|(_, tie)| tie.to as Vertex != ends[1]) {
            let middle = network.ties(first.to as Vertex);
            common(middle, far, |m, j| {
                if far[j].to as Vertex != ends[0] {
                    from_near[i].two_steps += carried(&middle[m]) * carried(&far[j]);
                    from_far[j].two_steps += carried(&middle[m]) * carried(first);
                    squares += first.probability * middle[m].probability * far[j].probability;
                }
            });
        }
        closeness(triangles, squares)
    }
}
