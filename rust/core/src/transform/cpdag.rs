//! Markov equivalence classes of DAGs. A partially directed graph has the edges `->` and `--`, and stands for
//! the DAGs that direct its `--` edges without making a new unshielded collider.

use std::collections::VecDeque;

use itertools::Itertools;

use crate::graph::Mark::{Arrow, Tail};
use crate::graph::{Edge, Graph, Link};
use crate::{Control, Error, Result, Vertex};

/// The CPDAG of `dag`: the arrows that all equivalent DAGs share, and `--` for its other edges.
pub fn to_cpdag(dag: &Graph, control: &Control) -> Result<Graph> {
    let mut pattern = dag.with_marks(|_, _| Tail);
    for child in dag.vertices() {
        control.check()?;
        let parents = dag.parents(child).collect_vec();
        for &parent in parents.iter().filter(|&&parent| !dag.adjacent_to_all(parent, &parents)) {
            pattern.set_mark(child, parent, Arrow);
        }
    }
    meek_closure(pattern, control)
}

/// Directs every `--` edge that points the same way in all the DAGs that `graph` stands for (Meek 1995).
pub fn meek_closure(mut graph: Graph, control: &Control) -> Result<Graph> {
    let mut queue: VecDeque<Vertex> = graph.vertices().collect();
    let mut queued = graph.set_of(graph.vertices());
    while let Some(v) = queue.pop_front() {
        queued.remove(v);
        for w in graph.neighbors(v).collect_vec() {
            control.check()?;
            let Some((a, b)) = [(v, w), (w, v)].into_iter().find(|&(a, b)| is_compelled(&graph, a, b)) else {
                continue;
            };
            graph.set_mark(b, a, Arrow);
            let affected = [a, b].into_iter().chain(graph.children(b));
            queue.extend(affected.filter(|&u| !queued.put(u)));
        }
    }
    Ok(graph)
}

/// Whether one of Meek's four rules turns `a -- b` into `a -> b`.
fn is_compelled(graph: &Graph, a: Vertex, b: Vertex) -> bool {
    // 1: c -> a, with c and b not adjacent.
    if graph.parents(a).any(|c| !graph.adjacent(c, b)) {
        return true;
    }
    // The links from a to the parents of b.
    let to_parents = graph.triangles(a, b).filter(|(_, from_b)| from_b.is_parent());
    let to_parents = to_parents.map(|(from_a, _)| from_a).collect_vec();
    // 2: a -> c -> b.
    if to_parents.iter().any(|link| link.is_child()) {
        return true;
    }
    // 3: a -- c -> b and a -- d -> b, with c and d not adjacent.
    let neighbors = to_parents.iter().filter(|link| link.is_neighbor()).map(|link| link.to).collect_vec();
    if neighbors.iter().any(|&c| !graph.adjacent_to_all(c, &neighbors)) {
        return true;
    }
    // 4: a -- d -> c -> b, with a and c adjacent, and d and b not.
    to_parents.iter().any(|c| {
        graph.triangles(a, c.to).any(|(from_a, from_c)| {
            from_a.is_neighbor() && from_c.is_parent() && from_a.to != b && !graph.adjacent(from_a.to, b)
        })
    })
}

/// One of the DAGs that `graph` stands for (Dor and Tarsi 1992). It is an error if there is none.
///
/// A vertex can come last if it has no child, and each of its `--` neighbors is adjacent to all the other
/// vertices that it is adjacent to. Such vertices are taken away one by one.
pub fn dag_extension(graph: &Graph, control: &Control) -> Result<Graph> {
    graph.topological_order()?;
    let (mut dag, mut left) = (graph.clone(), graph.set_of(graph.vertices()));
    let mut queue: VecDeque<Vertex> = graph.vertices().rev().collect();
    let mut queued = left.clone();
    while let Some(v) = queue.pop_front() {
        control.check()?;
        queued.remove(v);
        let adjacent = graph.linked(v, |link| left[link.to]).collect_vec();
        let neighbors = graph.neighbors(v).filter(|&w| left[w]).collect_vec();
        if graph.children(v).any(|w| left[w])
            || neighbors.iter().any(|&w| !graph.adjacent_to_all(w, &adjacent))
        {
            continue;
        }
        neighbors.into_iter().for_each(|w| dag.set_edge(Edge::directed(w, v)));
        left.remove(v);
        queue.extend(adjacent.into_iter().filter(|&w| !queued.put(w)));
    }
    let stuck = left.ones().filter(|&v| graph.linked(v, Link::is_neighbor).any(|w| left[w])).collect_vec();
    if stuck.is_empty() {
        return Ok(dag);
    }
    let text = "the graph is not a CPDAG: the undirected edges among {all} cannot be directed without a cycle \
                or a new collider";
    Err(Error::graph(text, stuck))
}

/// The two graphs that direct the first `--` edge each way, with what follows; `None` for a DAG. If `graph` is
/// closed under Meek's rules, they share out its DAGs between them and each has some.
pub fn split_class(graph: &Graph, control: &Control) -> Result<Option<[Graph; 2]>> {
    let Some(Edge { a, b, .. }) = graph.edges().find(|edge| edge.at_a == Tail && edge.at_b == Tail) else {
        return Ok(None);
    };
    let directed = |from, to| {
        let mut part = graph.clone();
        part.set_edge(Edge::directed(from, to));
        meek_closure(part, control)
    };
    Ok(Some([directed(a, b)?, directed(b, a)?]))
}
