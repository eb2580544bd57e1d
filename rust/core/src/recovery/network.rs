//! A sampled graph, and how closely it joins two vertices.

use smallvec::SmallVec;

use super::problem::Problem;
use crate::Vertex;

/// The classes of closeness: no route of under four edges; one route of three edges, or more; one common
/// neighbor, two, or more.
pub(super) const CLOSENESSES: usize = 6;
pub(super) const ONE_COMMON_NEIGHBOR: usize = 3;

pub(super) fn closeness(common_neighbors: usize, routes_of_three: usize) -> usize {
    if common_neighbors > 0 { 2 + common_neighbors.min(3) } else { routes_of_three.min(2) }
}

#[derive(Clone, Copy)]
struct Neighbor {
    vertex: u32,
    /// The sign of the edge's partial correlation.
    sign: i8,
}

pub(super) struct Network {
    neighbors: Vec<SmallVec<[Neighbor; 6]>>,
    /// Each list's length again, where it stays in cache.
    degrees: Vec<u32>,
    /// A vertex with more edges than this is a hub: having it in common brings no two vertices close.
    hub_degree: usize,
    search_width: usize,
    /// Scratch for the searches; zero and empty between calls.
    marks: Vec<i8>,
    reached: [Vec<Vertex>; 2],
}

impl Network {
    pub(super) fn new(problem: &Problem) -> Self {
        let p = problem.vertex_count();
        Self {
            neighbors: vec![SmallVec::new(); p],
            degrees: vec![0; p],
            hub_degree: problem.tuning.most_given as usize,
            search_width: problem.tuning.search_width as usize,
            marks: vec![0; p],
            reached: Default::default(),
        }
    }

    #[inline]
    pub(super) fn degree(&self, v: Vertex) -> usize {
        self.degrees[v] as usize
    }

    #[inline]
    pub(super) fn is_hub(&self, v: Vertex) -> bool {
        self.degree(v) > self.hub_degree
    }

    #[inline]
    pub(super) fn neighbors(&self, v: Vertex) -> impl Iterator<Item = Vertex> {
        self.neighbors[v].iter().map(|neighbor| neighbor.vertex as Vertex)
    }

    /// The neighbors that are no hubs.
    #[inline]
    pub(super) fn close_neighbors(&self, v: Vertex) -> impl Iterator<Item = Vertex> {
        self.neighbors(v).filter(|&w| !self.is_hub(w))
    }

    pub(super) fn add(&mut self, [a, b]: [Vertex; 2], sign: i8) {
        for (from, to) in [(a, b), (b, a)] {
            self.neighbors[from].push(Neighbor { vertex: to as u32, sign });
            self.degrees[from] += 1;
        }
    }

    pub(super) fn remove(&mut self, [a, b]: [Vertex; 2]) {
        for (from, to) in [(a, b), (b, a)] {
            let place = self.neighbors(from).position(|v| v == to).expect("only edges are removed");
            self.neighbors[from].swap_remove(place);
            self.degrees[from] -= 1;
        }
    }

    /// The closeness of `a` and `b`, and the sign that most routes through a common neighbor have (1 if
    /// there is none). Edges from `a` to `b` and to `ignored` are left out, and so are hubs.
    pub(super) fn closeness(&mut self, [a, b]: [Vertex; 2], ignored: Vertex) -> (usize, f64) {
        if self.is_hub(a) || self.is_hub(b) {
            return (0, 1.0);
        }
        for first in &self.neighbors[a] {
            if !self.is_hub(first.vertex as Vertex) {
                self.marks[first.vertex as Vertex] = first.sign;
            }
        }
        (self.marks[b], self.marks[ignored]) = (0, 0);
        let (mut common, mut signs, mut routes_of_three) = (0, 0, 0);
        for last in &self.neighbors[b] {
            let sign = i32::from(self.marks[last.vertex as Vertex] * last.sign);
            common += usize::from(sign != 0);
            signs += sign;
        }
        for last in &self.neighbors[b] {
            let last = last.vertex as Vertex;
            // Two routes of three edges make the closest class of their kind.
            if common > 0 || routes_of_three >= 2 {
                break;
            } else if last != a && !self.is_hub(last) {
                routes_of_three +=
                    self.neighbors(last).map(|middle| usize::from(self.marks[middle] != 0)).sum::<usize>();
            }
        }
        for first in &self.neighbors[a] {
            self.marks[first.vertex as Vertex] = 0;
        }
        (closeness(common, routes_of_three), if signs < 0 { -1.0 } else { 1.0 })
    }

    /// The fewest edges that a route from `a` to `b` can have, without edges from `a` to `b` and to
    /// `ignored`. It is at most `enough`, and only a lower bound if the search from both ends grows too wide.
    pub(super) fn distance(&mut self, [a, b]: [Vertex; 2], ignored: Vertex, enough: usize) -> usize {
        let Self { neighbors, degrees, marks, reached, search_width, .. } = self;
        let is_left_out = |from: Vertex, to: Vertex| from == a && (to == b || to == ignored);
        (marks[a], marks[b]) = (1, 2);
        reached[0].push(a);
        reached[1].push(b);
        // For each end: where its frontier starts in `reached`, and how many edges leave it.
        let (mut starts, mut widths) = ([0; 2], [degrees[a] as usize, degrees[b] as usize]);
        let (mut length, mut followed) = (1, 0);
        'search: while length < enough {
            let side = usize::from(widths[1] < widths[0]);
            followed += std::mem::take(&mut widths[side]);
            if followed > *search_width {
                break;
            }
            let (frontier, mark) = (starts[side]..reached[side].len(), side as i8 + 1);
            starts[side] = frontier.end;
            for index in frontier {
                let v = reached[side][index];
                for w in neighbors[v].iter().map(|neighbor| neighbor.vertex as Vertex) {
                    if marks[w] == mark || is_left_out(v, w) || is_left_out(w, v) {
                        continue;
                    } else if marks[w] != 0 {
                        break 'search;
                    }
                    marks[w] = mark;
                    reached[side].push(w);
                    widths[side] += degrees[w] as usize - 1;
                }
            }
            let is_exhausted = starts[side] == reached[side].len();
            length = if is_exhausted { enough } else { length + 1 };
        }
        reached.iter_mut().flat_map(|side| side.drain(..)).for_each(|v| marks[v] = 0);
        length
    }
}
