//! Fast answers to many m-separation queries on one graph.
//!
//! Only vertices anterior to the query matter. Each of x, y and the given vertices sends a color up through
//! its anteriors, stopping at given vertices. Colors that meet are merged, and x and y are connected exactly
//! when their colors merge. So a query reads only the edges above its own vertices, each once.

use crate::graph::{Graph, Link};
use crate::{Error, Result, Vertex};

pub struct Separation {
    /// `above[starts[v]..starts[v + 1]]` are the parents and neighbors of `v`. A bidirected edge counts as a
    /// parent of both its ends, numbered after the graph's vertices.
    starts: Vec<u32>,
    above: Vec<u32>,
    /// Whether a vertex has undirected edges, and so cannot be a collider.
    undirected: Vec<bool>,
    selected: Vec<Vertex>,
}

/// Working memory that one thread reuses from query to query, on any graph.
#[derive(Default)]
pub struct Scratch {
    /// Values below `base` are left from earlier queries; `base + c` is the color `c`.
    colors: Vec<u32>,
    base: u32,
    /// A union-find forest on the colors, in which the lower color is the root.
    merged: Vec<u32>,
    queue: Vec<(u32, u32)>,
}

const X: u32 = 0;
const Y: u32 = 1;
const GIVEN: u32 = 2;

impl Separation {
    /// Every query will condition on `selected` too.
    pub fn new(graph: &Graph, selected: &[Vertex]) -> Result<Self> {
        graph.check_no_circles()?;
        graph.check_undirected_part()?;
        graph.topological_order()?;
        if graph.vertex_count() + 2 * graph.edge_count() > u32::MAX as usize / 2 {
            return Err(Error::graph("separation queries take at most a billion edges", []));
        }
        let bidirected: Vec<(Vertex, Vertex)> = graph
            .vertices()
            .flat_map(|a| graph.spouses(a).filter(move |&b| a < b).map(move |b| (a, b)))
            .collect();
        let (mut starts, mut above) = (vec![0], Vec::new());
        for v in graph.vertices() {
            let number = |w: Vertex| bidirected.partition_point(|&pair| pair < (v.min(w), v.max(w)));
            let causes = graph.spouses(v).map(|w| graph.vertex_count() + number(w));
            above.extend(graph.linked(v, Link::is_anterior).chain(causes).map(|w| w as u32));
            starts.push(above.len() as u32);
        }
        starts.resize(starts.len() + bidirected.len(), above.len() as u32);
        let undirected = graph.vertices().map(|v| graph.neighbors(v).next().is_some()).collect();
        Ok(Self { starts, above, undirected, selected: selected.to_vec() })
    }

    /// Whether `given` m-separates `x` from `y`. Sets that overlap are an error.
    pub fn separated(
        &self,
        scratch: &mut Scratch,
        x: &[Vertex],
        y: &[Vertex],
        given: &[Vertex],
    ) -> Result<bool> {
        let base = scratch.reset(self.starts.len(), GIVEN as usize + 1 + given.len() + self.selected.len());
        let Scratch { colors, merged, queue, .. } = scratch;
        for (color, ends) in [(X, x), (Y, y)] {
            for &v in ends {
                if color == Y && colors[v] == base + X {
                    return Err(Error::graph("{0} is in both x and y; the sets must not overlap", [v]));
                }
                colors[v] = base + color;
                queue.push((v as u32, color));
            }
        }
        for (color, &v) in (GIVEN + 1..).zip(given.iter().chain(&self.selected)) {
            if colors[v] == base + X || colors[v] == base + Y {
                return Err(Error::graph("{0} is conditioned on, so it cannot also be in x or y", [v]));
            }
            colors[v] = base + GIVEN;
            if !self.undirected[v] {
                queue.push((v as u32, color));
            }
        }
        let mut next = 0;
        while let Some(&(v, color)) = queue.get(next) {
            next += 1;
            for &w in &self.above[self.starts[v as usize] as usize..self.starts[v as usize + 1] as usize] {
                let Some(met) = colors[w as usize].checked_sub(base) else {
                    colors[w as usize] = base + color;
                    queue.push((w, color));
                    continue;
                };
                if met != color && met != GIVEN {
                    let (ours, theirs) = (root(merged, color), root(merged, met));
                    if ours.min(theirs) == X && ours.max(theirs) == Y {
                        return Ok(false);
                    }
                    merged[ours.max(theirs) as usize] = ours.min(theirs);
                }
            }
        }
        Ok(true)
    }
}

impl Scratch {
    /// Starts a query with `count` colors, and returns their base.
    fn reset(&mut self, vertices: usize, count: usize) -> u32 {
        let used = self.merged.len().max(1);
        if self.colors.len() < vertices || self.base as usize + used + count > u32::MAX as usize {
            (self.colors, self.base) = (vec![0; vertices], 0);
        }
        self.base += used as u32;
        self.merged.clear();
        self.merged.extend(0..count as u32);
        self.queue.clear();
        self.base
    }
}

#[inline]
fn root(merged: &mut [u32], mut color: u32) -> u32 {
    while merged[color as usize] != color {
        merged[color as usize] = merged[merged[color as usize] as usize];
        color = merged[color as usize];
    }
    color
}
