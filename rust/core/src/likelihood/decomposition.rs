//! Splits an undirected graph into parts whose likelihoods can be maximized apart.
//!
//! Where a complete set separates the graph, the estimated concentration matrix is the sum of those of the
//! two sides less that of the separator (Lauritzen 1996, proposition 5.6). Two kinds of separator are cheap
//! to find: the neighbors of a simplicial vertex, and a cut vertex. A chordal graph falls into cliques.

use std::collections::{BTreeMap, VecDeque};

use itertools::Itertools;

use crate::graph::{Blocks, Graph};
use crate::{Control, Result, Vertex};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part {
    /// The first `shared` are a complete set, and are estimated with other parts.
    pub vertices: Vec<Vertex>,
    pub shared: usize,
    pub complete: bool,
}

/// Each vertex with an undirected edge is unshared in exactly one part.
pub fn decompose(graph: &Graph, control: &Control) -> Result<Vec<Part>> {
    let count = graph.vertex_count();
    let mut degree: Vec<usize> = (0..count).map(|v| graph.neighbors(v).count()).collect();
    let mut present: Vec<bool> = degree.iter().map(|&degree| degree > 0).collect();
    let mut waiting: VecDeque<Vertex> = (0..count).filter(|&v| present[v]).collect();
    let mut is_waiting = present.clone();
    let mut parts = Vec::new();
    while let Some(v) = waiting.pop_front() {
        control.check()?;
        is_waiting[v] = false;
        let around = graph.neighbors(v).filter(|&u| present[u]).collect_vec();
        if !present[v] || !around.iter().tuple_combinations().all(|(&a, &b)| graph.adjacent(a, b)) {
            continue;
        }
        // Neighbors with no edge out of this clique leave with it.
        let (mut vertices, twins): (Vec<_>, Vec<_>) = around.iter().partition(|&&u| degree[u] > degree[v]);
        for &u in &vertices {
            degree[u] -= twins.len() + 1;
            if !std::mem::replace(&mut is_waiting[u], true) {
                waiting.push_back(u);
            }
        }
        let shared = vertices.len();
        vertices.extend(twins.into_iter().chain([v]));
        vertices[shared..].iter().for_each(|&u| present[u] = false);
        parts.push(Part { vertices, shared, complete: true });
    }
    parts.extend(blocks(graph, &present));
    Ok(parts)
}

/// The biconnected blocks among the vertices `present`, each but a component's first sharing a cut vertex.
fn blocks(graph: &Graph, present: &[bool]) -> Vec<Part> {
    let around = |v: Vertex| graph.neighbors(v).filter(move |&u| present[u] && present[v]);
    let blocks = Blocks::new(present.len(), around);
    let mut found: BTreeMap<usize, Part> = BTreeMap::new();
    let mut seen = vec![false; present.len()];
    for root in (0..present.len()).filter(|&v| present[v]) {
        if std::mem::replace(&mut seen[root], true) {
            continue;
        }
        let (mut stack, mut shared) = (vec![root], 0);
        while let Some(v) = stack.pop() {
            for u in around(v) {
                if !std::mem::replace(&mut seen[u], true) {
                    let entered = || Part {
                        vertices: vec![v],
                        shared: std::mem::replace(&mut shared, 1),
                        complete: false,
                    };
                    found.entry(blocks.of(v, u)).or_insert_with(entered).vertices.push(u);
                    stack.push(u);
                }
            }
        }
    }
    found.into_values().collect()
}
