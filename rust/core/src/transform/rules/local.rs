//! The rules that look only at an edge and those that touch it. A star stands for any mark.

use itertools::{Either, Itertools};

use super::{Evidence, Orientation, is_open_triple};
use crate::graph::Link;
use crate::graph::Mark::{Arrow, Circle, Tail};
use crate::{Result, Vertex};

impl<E: Evidence> Orientation<'_, E> {
    /// Draws the consequences of the pending marks under rules 1, 2, 6, 7 and 8.
    pub(super) fn propagate(&mut self) -> Result<()> {
        loop {
            self.control.check()?;
            if let Some((b, a)) = self.pending.pop_front() {
                let link = self.graph.link(b, a).expect("marks are on edges");
                match (link.near, link.far) {
                    (Arrow, _) if self.rules.has(1) => self.rule_1(a, b),
                    (Tail, Tail) if self.rules.has(6) => [a, b].into_iter().for_each(|end| self.rule_6(end)),
                    (Tail, Circle) if self.rules.has(7) => self.rule_7(b, a),
                    _ => {}
                }
                self.unchecked.push_back((a, b));
            } else if let Some((a, b)) = self.unchecked.pop_front() {
                self.rules_2_and_8(a, b);
            } else {
                return Ok(());
            }
        }
    }

    /// Offers each c with `b o-* c` to `orient`, and forgets those whose circle is gone.
    fn for_circles_at(&mut self, b: Vertex, orient: impl Fn(&mut Self, Vertex)) {
        let mut others = std::mem::take(&mut self.circles[b]);
        others.retain(|&c| {
            let open = self.is_circle(b, c);
            if open {
                orient(self, c);
            }
            open
        });
        self.circles[b] = others;
    }

    /// `a *-> b o-* c`, with a and c not adjacent, gives `b -> c`.
    fn rule_1(&mut self, a: Vertex, b: Vertex) {
        self.for_circles_at(b, |this, c| {
            if is_open_triple(&this.graph, this.evidence, a, b, c) {
                this.set(b, c, Tail);
                this.set(c, b, Arrow);
            }
        });
    }

    /// `a -- b o-* c` gives `b --* c`.
    fn rule_6(&mut self, b: Vertex) {
        self.for_circles_at(b, |this, c| {
            this.set(b, c, Tail);
        });
    }

    /// `a --o b o-* c`, with a and c not adjacent, gives `b --* c`.
    fn rule_7(&mut self, a: Vertex, b: Vertex) {
        self.for_circles_at(b, |this, c| {
            if is_open_triple(&this.graph, this.evidence, a, b, c) {
                this.set(b, c, Tail);
            }
        });
    }

    /// Looks at every triangle on the edge between `u` and `v`, with that edge in each role.
    fn rules_2_and_8(&mut self, u: Vertex, v: Vertex) {
        let uv = self.graph.link(u, v).expect("marks are on edges");
        let (graph, mut found) = (&self.graph, Vec::new());
        for end in [u, v] {
            let (count, others) = &mut self.open[end];
            if others.len() > 2 * *count {
                others.retain(|&w| graph.link(end, w).is_some_and(Link::has_circle));
            }
        }
        // A triangle matters only if it has a circle, and in a dense graph few do.
        let (at_u, at_v) = (&self.open[u].1, &self.open[v].1);
        let thirds = at_u.iter().chain(at_v);
        let are_few = 8 * (at_u.len() + at_v.len()) < graph.links(u).len().min(graph.links(v).len());
        let triangles = match are_few && !uv.has_circle() {
            true => Either::Left(thirds.filter_map(|&w| graph.link(u, w).zip(graph.link(v, w)))),
            false => Either::Right(graph.triangles(u, v)),
        };
        for (uw, vw) in triangles.filter(|&(uw, vw)| [uv, uw, vw].into_iter().any(Link::has_circle)) {
            let (vu, wu, wv) = (uv.seen_from_far(u), uw.seen_from_far(u), vw.seen_from_far(v));
            let w = uw.to;
            let roles = [
                (u, uv, vw, uw),
                (v, vu, uw, vw),
                (w, wu, uv, wv),
                (w, wv, vu, wu),
                (u, uw, wv, uv),
                (v, vw, wu, vu),
            ];
            for (a, ab, bc, ac) in roles {
                if self.rules.has(2) && rule_2(ab, bc, ac) {
                    found.push((ac.to, a, Arrow));
                } else if self.rules.has(8) && rule_8(ab, bc, ac) {
                    found.push((a, ac.to, Tail));
                }
            }
        }
        for (at, other, mark) in found {
            self.set(at, other, mark);
        }
    }

    /// `a *-> b <-* c` and `a *-o d o-* c`, with a and c not adjacent, and `d *-o b` give `d *-> b`.
    /// Its premises are unshielded colliders, so one sweep is enough.
    pub(super) fn rule_3(&mut self) -> Result<()> {
        for b in self.graph.vertices() {
            if self.graph.linked(b, |link| link.near == Arrow).nth(1).is_none() {
                continue;
            }
            self.control.check()?;
            self.for_circles_at(b, |this, d| {
                let sides =
                    this.graph.triangles(b, d).filter(|(ba, da)| ba.near == Arrow && da.near == Circle);
                let sides: Vec<Vertex> = sides.map(|(ba, _)| ba.to).collect();
                if sides
                    .iter()
                    .tuple_combinations()
                    .any(|(&a, &c)| is_open_triple(&this.graph, this.evidence, a, d, c))
                {
                    this.set(b, d, Arrow);
                }
            });
        }
        Ok(())
    }
}

/// `a -> b *-> c` or `a *-> b -> c`, and `a *-o c`, give `a *-> c`.
fn rule_2(ab: Link, bc: Link, ac: Link) -> bool {
    ac.far == Circle && ab.far == Arrow && bc.far == Arrow && (ab.near == Tail || bc.near == Tail)
}

/// `a -> b -> c` or `a --o b -> c`, and `a o-> c`, give `a -> c`.
fn rule_8(ab: Link, bc: Link, ac: Link) -> bool {
    (ac.near, ac.far) == (Circle, Arrow) && ab.near == Tail && ab.far != Tail && bc.is_child()
}
