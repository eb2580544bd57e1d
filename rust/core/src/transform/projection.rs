//! Form-MAG and completion (Richardson and Spirtes 1999, Theorem 1 and Lemma 1).

use crate::graph::{Edge, Graph, Lineage, Link, Mark};
use crate::separation::{Hidden, induced_edges};
use crate::{Control, Result, Vertex};

/// An edge while a graph is built: itself, and two links in lists that may be half empty.
const EDGE_BYTES: f64 = (size_of::<Edge>() + 4 * size_of::<Link>()) as f64;

/// The MAG with the separations that `graph` has among its observed vertices, given the selected ones.
/// Its vertex `i` is `hidden.observed(graph)[i]`.
pub fn to_mag(graph: &Graph, hidden: Hidden, control: &Control) -> Result<Graph> {
    graph.check_ancestral(control)?;
    let observed = hidden.observed(graph);
    let mut renamed = vec![None; graph.vertex_count()];
    for (new, &old) in observed.iter().enumerate() {
        renamed[old] = Some(new);
    }
    let afford = |edges: usize| {
        let remedy = "keep the hidden vertices that have very many edges in the graph";
        control.afford(edges as f64 * EDGE_BYTES, "the MAG", remedy)
    };
    let clique =
        |v: Vertex, side: fn(Link) -> bool| graph.linked(v, side).filter(|&w| renamed[w].is_some()).count();
    let children = hidden.latent.iter().map(|&v| clique(v, |link| link.near == Mark::Tail));
    let parents = hidden.selected.iter().map(|&v| clique(v, |link| link.near == Mark::Arrow));
    afford(children.chain(parents).max().unwrap_or(0).pow(2) / 2)?;

    let mut edges = Vec::new();
    induced_edges(graph, hidden, control, |edge| {
        let new = |old: Vertex| renamed[old].expect("induced edges join observed vertices");
        edges.push(Edge { a: new(edge.a), b: new(edge.b), ..edge });
        afford(edges.len())
    })?;
    Graph::from_edges(observed.len(), edges)
}

/// The complete MAG that has the ancestral `graph` as a subgraph, and the same ancestors among the vertices
/// without undirected edges.
pub fn completed(graph: &Graph, control: &Control) -> Result<Graph> {
    graph.check_ancestral(control)?;
    let count = graph.vertex_count();
    control.afford(
        (count as f64).powi(2) / 2.0 * EDGE_BYTES,
        "the complete graph",
        "complete a smaller one",
    )?;
    let undirected = graph.set_of(graph.vertices().filter(|&v| graph.neighbors(v).next().is_some()));
    let mut lineage = Lineage::tabulated(graph)?;
    let mut mark = |at, other| match undirected[at] || lineage.is_ancestor(at, other) {
        true => Mark::Tail,
        false => Mark::Arrow,
    };
    let pairs =
        (0..count).take_while(|_| control.check().is_ok()).flat_map(|a| (a + 1..count).map(move |b| (a, b)));
    let complete = Graph::from_edges(count, pairs.map(|(a, b)| Edge::new(a, mark(a, b), mark(b, a), b)));
    control.check().and(complete)
}
