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
