//! The sums over shortest paths that closeness and betweenness are made of.
//!
//! From each source, Dijkstra's algorithm finds the distance to every vertex v and counts the shortest paths,
//! σ(v). The share of all shortest paths from that source that pass through v is then (Brandes 2001)
//! δ(v) = Σ σ(v) / σ(w) × (1 + δ(w)), over the neighbors w that lie one edge further along such a path.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::numeric::each;
use crate::{Control, Result, Vertex};

/// The sources are cut into this many batches whatever the threads, so that sums round alike.
const BATCHES: usize = 32;
/// Paths whose lengths differ by less than this share are equally short.
const TIE: f64 = 1e-12;

/// For each vertex, its neighbors with the positive length of the edge to each.
pub type Neighbors = [Vec<(Vertex, f64)>];

/// For each vertex, sums over the sources that reach it, each taken as often as its weight says.
pub struct PathSums {
    /// Of the distance from the source.
    pub distance: Vec<f64>,
    /// Of δ: the shortest paths from the source that pass through the vertex.
    pub through: Vec<f64>,
}

impl PathSums {
    fn zero(vertices: usize) -> Self {
        Self { distance: vec![0.0; vertices], through: vec![0.0; vertices] }
    }
}

/// `sources` are vertices with their weights.
pub fn path_sums(neighbors: &Neighbors, sources: &[(Vertex, f64)], control: &Control) -> Result<PathSums> {
    control.begin("shortest paths", sources.len());
    let batches = sources.chunks(sources.len().div_ceil(BATCHES).max(1)).collect();
    let parts = each(batches, |batch: &[(Vertex, f64)]| {
        let (mut paths, mut sums) = (Paths::new(neighbors), PathSums::zero(neighbors.len()));
        for &(source, weight) in batch {
            paths.spread_from(source);
            paths.drain_into(&mut sums, weight);
            control.advance(1)?;
        }
        Ok(sums)
    })?;
    let mut total = PathSums::zero(neighbors.len());
    for part in parts {
        for v in 0..neighbors.len() {
            total.distance[v] += part.distance[v];
            total.through[v] += part.through[v];
        }
    }
    Ok(total)
}

/// The shortest paths from one source. Between sources every distance is infinite, and all else is empty.
struct Paths<'a> {
    neighbors: &'a Neighbors,
    distance: Vec<f64>,
    count: Vec<f64>,
    through: Vec<f64>,
    /// The vertices reached, nearest first.
    order: Vec<Vertex>,
    /// The edges on shortest paths as (nearer end, further end), in the order of their further ends.
    steps: Vec<(Vertex, Vertex)>,
}

impl<'a> Paths<'a> {
    fn new(neighbors: &'a Neighbors) -> Self {
        let zeros = vec![0.0; neighbors.len()];
        let distance = vec![f64::INFINITY; neighbors.len()];
        Self { neighbors, distance, count: zeros.clone(), through: zeros, order: vec![], steps: vec![] }
    }

    fn spread_from(&mut self, source: Vertex) {
        // The bits of floats that are not negative sort as the floats do.
        let mut queue = BinaryHeap::from([Reverse((0_f64.to_bits(), source))]);
        self.distance[source] = 0.0;
        while let Some(Reverse((bits, v))) = queue.pop() {
            let here = f64::from_bits(bits);
            if here > self.distance[v] {
                continue;
            }
            let mut count = if v == source { 1.0 } else { 0.0 };
            for &(w, length) in &self.neighbors[v] {
                if here + length < self.distance[w] {
                    self.distance[w] = here + length;
                    queue.push(Reverse((self.distance[w].to_bits(), w)));
                } else if self.distance[w] + length <= here * (1.0 + TIE) && self.count[w] > 0.0 {
                    count += self.count[w];
                    self.steps.push((w, v));
                }
            }
            self.count[v] = count;
            self.order.push(v);
        }
    }

    fn drain_into(&mut self, sums: &mut PathSums, weight: f64) {
        for (v, w) in self.steps.drain(..).rev() {
            self.through[v] += self.count[v] / self.count[w] * (1.0 + self.through[w]);
        }
        self.through[self.order[0]] = 0.0;
        for v in self.order.drain(..) {
            sums.distance[v] += weight * self.distance[v];
            sums.through[v] += weight * self.through[v];
            (self.distance[v], self.count[v], self.through[v]) = (f64::INFINITY, 0.0, 0.0);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_equal_routes_share_the_paths() {
        let square: Vec<_> = (0..4).map(|v| vec![((v + 1) % 4, 1.0), ((v + 3) % 4, 1.0)]).collect();
        let sums = path_sums(&square, &[(0, 2.0)], &Control::default()).unwrap();
        assert_eq!(sums.distance, [0.0, 2.0, 4.0, 2.0]);
        assert_eq!(sums.through, [0.0, 1.0, 0.0, 1.0]);
    }
}
