//! The routes of two and of three ties between the ends of a pair.

use super::network::{Network, Tie};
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

/// An end with more ties than this, and than twice the other end, is crowded: its own neighbors are not
/// followed, and it gives no test.
const CROWDED: usize = 16;
/// Up to this many ties, the second end's are looked up in a table and not searched.
const TABULATED: usize = u8::MAX as usize;

#[derive(Default)]
pub(super) struct Routes {
    /// For each end that is not crowded, an entry for each of its ties.
    pub from: [Vec<Reach>; 2],
    pub crowded: bool,
    /// For each vertex, its position among the second end's ties from 1 on; zero between calls.
    positions: Vec<u8>,
}

impl Routes {
    /// The first end must have the fewer ties. Returns the ends' class of closeness.
    pub(super) fn find(&mut self, network: &Network, ends: [Vertex; 2]) -> usize {
        let [near, far] = ends.map(|end| network.ties(end));
        self.crowded = far.len() > CROWDED.max(2 * near.len());
        let Self { from: [from_near, from_far], positions, crowded } = self;
        for (reaches, count) in
            [(&mut *from_near, near.len()), (&mut *from_far, if *crowded { 0 } else { far.len() })]
        {
            reaches.clear();
            reaches.resize(count, Reach::default());
        }
        positions.resize(network.vertex_count(), 0);
        let tabulated = if far.len() <= TABULATED { far } else { &[] };
        tabulated.iter().zip(1..=u8::MAX).for_each(|(tie, position)| positions[tie.to as Vertex] = position);
        let (mut triangles, mut squares) = (0.0, 0.0);
        common(near, far, positions, |i, j| {
            from_near[i].adjacent = far[j].probability;
            from_far.get_mut(j).into_iter().for_each(|reach| reach.adjacent = near[i].probability);
            triangles += near[i].probability * far[j].probability;
        });
        let carried = |tie: &Tie| tie.probability * tie.direct * tie.direct;
        for (i, first) in near.iter().enumerate().filter(|(_, tie)| tie.to as Vertex != ends[1]) {
            let middle = network.ties(first.to as Vertex);
            common(middle, far, positions, |m, j| {
                if far[j].to as Vertex != ends[0] {
                    from_near[i].two_steps += carried(&middle[m]) * carried(&far[j]);
                    from_far
                        .get_mut(j)
                        .into_iter()
                        .for_each(|reach| reach.two_steps += carried(&middle[m]) * carried(first));
                    squares += first.probability * middle[m].probability * far[j].probability;
                }
            });
        }
        tabulated.iter().for_each(|tie| positions[tie.to as Vertex] = 0);
        closeness(triangles, squares)
    }
}

/// Calls `visit` with the positions in each list of every vertex that both have.
#[inline(always)]
fn common(ties: &[Tie], far: &[Tie], positions: &[u8], mut visit: impl FnMut(usize, usize)) {
    let find = |ties: &[Tie], tie: &Tie| ties.binary_search_by_key(&tie.to, |other| other.to).ok();
    if ties.len() > 16 * far.len() {
        (0..far.len()).for_each(|j| find(ties, &far[j]).into_iter().for_each(|i| visit(i, j)));
    } else if far.len() > TABULATED {
        (0..ties.len()).for_each(|i| find(far, &ties[i]).into_iter().for_each(|j| visit(i, j)));
    } else {
        for (i, tie) in ties.iter().enumerate() {
            if let Some(j) = positions[tie.to as Vertex].checked_sub(1) {
                visit(i, j.into());
            }
        }
    }
}
