//! A sampled graph, and how closely it joins two vertices.

use std::cell::RefCell;

use super::candidates::Candidates;
use super::problem::Problem;
use crate::Vertex;
use crate::numeric::prefetch;

/// The classes of closeness: no route of under four edges; one route of three edges, or more; one common
/// neighbor, two, or more.
pub(super) const CLOSENESSES: usize = 6;
pub(super) const ONE_COMMON_NEIGHBOR: usize = 3;

pub(super) fn closeness(common_neighbors: usize, routes_of_three: usize) -> usize {
    if common_neighbors > 0 { 2 + common_neighbors.min(3) } else { routes_of_three.min(2) }
}

/// A vertex, and in the lowest bit whether the edge's partial correlation is negative.
#[derive(Clone, Copy)]
struct Neighbor(u32);

impl Neighbor {
    fn new(vertex: Vertex, sign: i8) -> Self {
        Self(2 * vertex as u32 + u32::from(sign < 0))
    }

    #[inline]
    fn vertex(self) -> Vertex {
        (self.0 / 2) as Vertex
    }

    #[inline]
    fn sign(self) -> i8 {
        1 - 2 * (self.0 % 2) as i8
    }
}

/// Where a vertex's neighbors lie among all.
#[derive(Clone, Copy)]
struct Span {
    start: u32,
    degree: u32,
}

impl Span {
    #[inline]
    fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.start as usize + self.degree as usize
    }
}

pub(super) struct Network {
    /// Each vertex has room for all its candidates.
    neighbors: Vec<Neighbor>,
    spans: Vec<Span>,
    /// A vertex with more edges than this is a hub: having it in common brings no two vertices close.
    hub_degree: usize,
    search_width: usize,
}

/// Room for the searches; zero and empty between them.
#[derive(Default)]
pub(super) struct Scratch {
    marks: Vec<i8>,
    reached: [Vec<Vertex>; 2],
}

impl Scratch {
    /// Each thread keeps its own, since to make one for each task would take longer than the task.
    pub(super) fn with<T>(vertices: usize, work: impl FnOnce(&mut Self) -> T) -> T {
        thread_local!(static KEPT: RefCell<Scratch> = RefCell::default());
        let mut scratch = KEPT.take();
        scratch.marks.resize(scratch.marks.len().max(vertices), 0);
        let result = work(&mut scratch);
        KEPT.set(scratch);
        result
    }
}

impl Network {
    pub(super) fn new(problem: &Problem, candidates: &Candidates) -> Self {
        let (p, mut end) = (problem.vertex_count(), 0);
        let span = |v: Vertex| {
            let start = end;
            end += candidates.slots(v).len() as u32;
            Span { start, degree: 0 }
        };
        Self {
            spans: (0..p).map(span).collect(),
            neighbors: vec![Neighbor(0); 2 * candidates.pairs.len()],
            hub_degree: problem.tuning.most_given as usize,
            search_width: problem.tuning.search_width as usize,
        }
    }

    #[inline]
    pub(super) fn degree(&self, v: Vertex) -> usize {
        self.spans[v].degree as usize
    }

    #[inline]
    pub(super) fn is_hub(&self, v: Vertex) -> bool {
        self.degree(v) > self.hub_degree
    }

    #[inline]
    pub(super) fn neighbors(&self, v: Vertex) -> impl Iterator<Item = Vertex> {
        self.neighbors[self.spans[v].range()].iter().map(|neighbor| neighbor.vertex())
    }

    /// Asks the processor for the list of neighbors of `v`.
    #[inline]
    pub(super) fn prefetch(&self, v: Vertex) {
        prefetch(&self.neighbors, self.spans[v].start as usize);
    }

    /// The neighbors that are no hubs.
    #[inline]
    pub(super) fn close_neighbors(&self, v: Vertex) -> impl Iterator<Item = Vertex> {
        self.neighbors(v).filter(|&w| !self.is_hub(w))
    }

    pub(super) fn add(&mut self, [a, b]: [Vertex; 2], sign: i8) {
        for (from, to) in [(a, b), (b, a)] {
            self.neighbors[self.spans[from].range().end] = Neighbor::new(to, sign);
            self.spans[from].degree += 1;
        }
    }

    pub(super) fn remove(&mut self, [a, b]: [Vertex; 2]) {
        for (from, to) in [(a, b), (b, a)] {
            let place = self.neighbors(from).position(|v| v == to).expect("only edges are removed");
            let list = &mut self.neighbors[self.spans[from].range()];
            list[place] = list[list.len() - 1];
            self.spans[from].degree -= 1;
        }
    }

    /// The closeness of `a` and `b`, and the sign that most routes through a common neighbor have (1 if
    /// there is none). Edges from `a` to `b` and to `ignored` are left out, and so are hubs.
    pub(super) fn closeness(
        &self,
        [a, b]: [Vertex; 2],
        ignored: Vertex,
        scratch: &mut Scratch,
    ) -> (usize, i8) {
        let marks = &mut scratch.marks[..];
        if self.is_hub(a) || self.is_hub(b) {
            return (0, 1);
        }
        let [of_a, of_b] = [a, b].map(|v| &self.neighbors[self.spans[v].range()]);
        for first in of_a {
            marks[first.vertex()] = if self.is_hub(first.vertex()) { 0 } else { first.sign() };
        }
        (marks[b], marks[ignored]) = (0, 0);
        let (mut common, mut signs, mut routes_of_three) = (0, 0, 0);
        for last in of_b {
            let sign = i32::from(marks[last.vertex()] * last.sign());
            common += usize::from(sign != 0);
            signs += sign;
        }
        if common == 0 {
            for last in self.close_neighbors(b).filter(|&last| last != a) {
                routes_of_three += self.neighbors(last).filter(|&middle| marks[middle] != 0).count();
                if routes_of_three >= 2 {
                    break;
                }
            }
        }
        for first in of_a {
            marks[first.vertex()] = 0;
        }
        (closeness(common, routes_of_three), if signs < 0 { -1 } else { 1 })
    }

    /// The fewest edges that a route from `a` to `b` can have, without edges from `a` to `b` and to
    /// `ignored`. It is at most `enough`, and only a lower bound if the search from both ends grows too wide.
    pub(super) fn distance(
        &self,
        [a, b]: [Vertex; 2],
        ignored: Vertex,
        enough: usize,
        scratch: &mut Scratch,
    ) -> usize {
        let (Self { neighbors, spans, search_width, .. }, Scratch { marks, reached }) = (self, scratch);
        let is_left_out = |from: Vertex, to: Vertex| from == a && (to == b || to == ignored);
        (marks[a], marks[b]) = (1, 2);
        reached[0].push(a);
        reached[1].push(b);
        // For each end: where its frontier starts in `reached`, and how many edges leave it.
        let (mut starts, mut widths) = ([0; 2], [spans[a].degree as usize, spans[b].degree as usize]);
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
                for w in neighbors[spans[v].range()].iter().map(|neighbor| neighbor.vertex()) {
                    if marks[w] == mark || is_left_out(v, w) || is_left_out(w, v) {
                        continue;
                    } else if marks[w] != 0 {
                        break 'search;
                    }
                    marks[w] = mark;
                    reached[side].push(w);
                    widths[side] += spans[w].degree as usize - 1;
                    prefetch(neighbors, spans[w].start as usize);
                }
            }
            let is_exhausted = starts[side] == reached[side].len();
            length = if is_exhausted { enough } else { length + 1 };
        }
        reached.iter_mut().flat_map(|side| side.drain(..)).for_each(|v| marks[v] = 0);
        length
    }
}
