//! Paths between two vertices.

use std::collections::VecDeque;

use super::{Graph, Link};
use crate::{Control, Result, Vertex};

impl Graph {
    /// Malouche's T(u, v, G): the vertices that reach each of `u` and `v` without passing the other.
    pub fn between(&self, u: Vertex, v: Vertex) -> Vec<Vertex> {
        self.reach([u], |link| link.to != v).intersection(&self.reach([v], |link| link.to != u)).collect()
    }

    /// A shortest path along links that `follow` accepts.
    pub fn shortest_path(
        &self,
        from: Vertex,
        to: Vertex,
        follow: impl Fn(Link) -> bool,
    ) -> Option<Vec<Vertex>> {
        let (mut previous, mut queue) = (vec![None; self.vertex_count()], VecDeque::from([from]));
        while let Some(v) = queue.pop_front() {
            if v == to {
                let mut path: Vec<Vertex> = std::iter::successors(Some(to), |&w| previous[w]).collect();
                path.reverse();
                return Some(path);
            }
            for w in self.linked(v, &follow) {
                if w != from && previous[w].is_none() {
                    previous[w] = Some(v);
                    queue.push_back(w);
                }
            }
        }
        None
    }

    /// Shows `visit` each path from `from` to `to` until it answers false. No dead end is entered, so the
    /// time from one path to the next is polynomial.
    pub fn each_path(
        &self,
        from: Vertex,
        to: Vertex,
        control: &Control,
        mut visit: impl FnMut(&[Vertex]) -> bool,
    ) -> Result<()> {
        let (mut path, mut on_path) = (Vec::new(), self.set_of([]));
        // Vertices still to be tried, each with the length of the path that it would extend.
        let mut choices = vec![(0, from)];
        while let Some((length, v)) = choices.pop() {
            control.check()?;
            path.drain(length..).for_each(|w| on_path.remove(w));
            path.push(v);
            on_path.insert(v);
            if v != to {
                let leading = self.reach([to], |link| !on_path[link.to]);
                choices.extend(self.linked(v, |link| leading[link.to]).map(|w| (length + 1, w)));
            } else if !visit(&path) {
                break;
            }
        }
        Ok(())
    }
}
