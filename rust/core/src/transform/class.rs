//! Markov equivalence classes: from a MAG to its PAG, and back.

use super::rules::{Marked, Orientation, Rules};
use crate::graph::Mark::{Arrow, Circle, Tail};
use crate::graph::{CardinalityOrder, Graph, Link, Mark};
use crate::separation::check_mag;
use crate::{Control, Error, Result, Vertex};

/// The PAG of `mag`, which must be a MAG: the marks that all equivalent MAGs share.
pub fn to_pag(mag: &Graph, control: &Control) -> Result<Graph> {
    implied_marks(mag, Rules::ALL, control)
}

/// Whether two MAGs on the same vertices have the same m-separations.
pub fn equivalent(first: &Graph, second: &Graph, control: &Control) -> Result<bool> {
    let adjacent = |graph: &'_ Graph| graph.edges().map(|edge| (edge.a, edge.b)).collect::<Vec<_>>();
    Ok(adjacent(first) == adjacent(second)
        && implied_marks(first, Rules::ARROWHEADS, control)?
            == implied_marks(second, Rules::ARROWHEADS, control)?)
}

/// What `rules` make of the adjacencies and colliders of `graph`.
pub(super) fn implied_marks(graph: &Graph, rules: Rules, control: &Control) -> Result<Graph> {
    let mut colliders = graph.with_marks(|_, _| Circle);
    for b in graph.vertices() {
        control.check()?;
        let heads: Vec<Vertex> = graph.linked(b, |link| link.near == Arrow).collect();
        for &a in &heads {
            if !graph.adjacent_to_all(a, &heads) {
                colliders.set_mark(b, a, Arrow);
            }
        }
    }
    let mut evidence = Marked(graph);
    let mut orientation = Orientation::new(colliders, &mut evidence, rules, control);
    orientation.close()?;
    Ok(orientation.into_graph())
}

/// One MAG of the class of `pag`, with no bidirected or undirected edge that the class does not force
/// (Zhang 2008, Theorem 2). For a graph that is not a PAG the result may be no MAG.
pub fn representative(pag: &Graph) -> Graph {
    let rank = CardinalityOrder::new(pag, Link::is_circle).rank;
    pag.with_marks(|v, link| match (link.near, link.far) {
        (Circle, Arrow) => Tail,
        (Circle, Tail) => Arrow,
        (Circle, Circle) if rank[v] < rank[link.to] => Tail,
        (Circle, Circle) => Arrow,
        (mark, _) => mark,
    })
}

/// Fails, with the reason, unless `graph` is the PAG of some MAG.
pub fn check_pag(graph: &Graph, control: &Control) -> Result<()> {
    let class = Class::of(graph, control)?;
    first_difference(graph, &class.pag, |_| true)
}

/// The equivalence class that a graph with circles stands for.
pub struct Class {
    pub pag: Graph,
    pub member: Graph,
}

impl Class {
    /// `graph` is a PAG. Outside knowledge may have replaced more of its circles, and it may have circles for
    /// marks that its colliders imply.
    pub fn of(graph: &Graph, control: &Control) -> Result<Self> {
        graph.check_marks_ancestral(control)?;
        let pag = to_pag(graph, control)?;
        first_difference(graph, &pag, |marks| !marks.contains(&Circle))?;
        let member = representative(&pag);
        check_mag(&member, control)?;
        first_difference(&pag, &to_pag(&member, control)?, |_| true)?;
        Ok(Self { pag, member })
    }
}

/// Fails at the first mark that is not the implied one, where the two `matter`.
fn first_difference(shown: &Graph, implied: &Graph, matters: impl Fn([Mark; 2]) -> bool) -> Result<()> {
    let name = |mark| match mark {
        Tail => "a tail",
        Arrow => "an arrowhead",
        Circle => "a circle",
    };
    for v in shown.vertices() {
        for (link, due) in shown.links(v).iter().zip(implied.links(v)) {
            if link.near != due.near && matters([link.near, due.near]) {
                let text = format!(
                    "the graph is not a PAG: the edge between {{0}} and {{1}} has {} at {{0}}, where the \
                     adjacencies and colliders imply {}",
                    name(link.near),
                    name(due.near)
                );
                return Err(Error::graph(text, [v, link.to]));
            }
        }
    }
    Ok(())
}
