//! The current belief about the graph: each likely edge with its probability.

use crate::Vertex;

/// Less likely edges are left out.
pub(super) const LIKELY: f64 = 0.08;

#[derive(Clone, Copy, Debug)]
pub(super) struct Tie {
    pub to: u32,
    pub probability: f32,
    /// The correlation that the edge itself carries, by its latest test.
    pub direct: f32,
    pub marginal: f64,
}

pub(super) struct Network {
    /// Each list is sorted by `to`.
    ties: Vec<Vec<Tie>>,
}

impl Network {
    pub(super) fn new(vertices: usize) -> Self {
        Self { ties: vec![Vec::new(); vertices] }
    }

    pub(super) fn vertex_count(&self) -> usize {
        self.ties.len()
    }

    #[inline]
    pub(super) fn ties(&self, v: Vertex) -> &[Tie] {
        &self.ties[v]
    }

    /// Sets the edge from `a` to `tie.to`, at both its ends.
    pub(super) fn set(&mut self, a: Vertex, tie: Tie) {
        for (from, to) in [(a, tie.to), (tie.to as Vertex, a as u32)] {
            let ties = &mut self.ties[from];
            match (ties.binary_search_by_key(&to, |tie| tie.to), f64::from(tie.probability) >= LIKELY) {
                (Ok(index), true) => ties[index] = Tie { to, ..tie },
                (Ok(index), false) => drop(ties.remove(index)),
                (Err(index), true) => ties.insert(index, Tie { to, ..tie }),
                (Err(_), false) => {}
            }
        }
    }
}

/// Calls `visit` with the positions in each list of every vertex that both have.
#[inline]
pub(super) fn common(left: &[Tie], right: &[Tie], mut visit: impl FnMut(usize, usize)) {
    let find = |ties: &[Tie], tie: &Tie| ties.binary_search_by_key(&tie.to, |other| other.to).ok();
    if 8 * left.len() < right.len() {
        (0..left.len()).for_each(|i| find(right, &left[i]).into_iter().for_each(|j| visit(i, j)));
    } else if 8 * right.len() < left.len() {
        (0..right.len()).for_each(|j| find(left, &right[j]).into_iter().for_each(|i| visit(i, j)));
    } else {
        let (mut i, mut j) = (0, 0);
        while i < left.len() && j < right.len() {
            let (a, b) = (left[i].to, right[j].to);
            if a == b {
                visit(i, j);
            }
            i += usize::from(a <= b);
            j += usize::from(b <= a);
        }
    }
}
