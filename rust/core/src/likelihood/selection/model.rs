//! A fitted undirected graph that grows an edge at a time.

use std::collections::VecDeque;

use itertools::Itertools;
use ndarray::{Array2, Axis};
use rustc_hash::FxHashMap;

use crate::graph::{Blocks, Edge, Graph};
use crate::likelihood::MOST_SWEEPS;
use crate::likelihood::regression::Regressions;
use crate::likelihood::undirected::{Completion, complete, concentration_row, neighbors_among};
use crate::numeric::{each, submatrix, vectorized};
use crate::{Control, Error, Result, Vertex};

/// The squared error, for each vertex of a block, that a refit leaves.
const TOLERANCE: f64 = 1e-15;
/// Any number of sweeps gives a bound on a gain, and this many a close one.
const ROUGH_SWEEPS: usize = 2;
/// The distance between vertices that no path joins. Any path counts as shorter.
pub const APART: u8 = u8::MAX;
/// Rows of a matrix that one task takes.
pub const STRIP: usize = 64;

pub type Pair = (Vertex, Vertex);

pub struct Model {
    pub sample: Array2<f64>,
    pub graph: Graph,
    /// The implied matrix, and its log determinant.
    pub implied: Array2<f64>,
    pub objective: f64,
    /// Each vertex's row of the concentration matrix: the entries of its neighbors in order, then its own.
    pub concentration: Vec<Vec<f64>>,
    pub distances: Array2<u8>,
    /// A block's objective, spread evenly over its edges.
    shares: FxHashMap<Pair, f64>,
}

/// The block that a new edge would lie in, fitted with that edge.
pub struct Refit {
    pub pair: Pair,
    pub gain: f64,
    vertices: Vec<Vertex>,
    edges: Vec<Pair>,
    fitted: Completion,
}

impl Model {
    pub fn new(sample: Array2<f64>) -> Self {
        let size = sample.nrows();
        Self {
            sample,
            graph: Graph::empty(size),
            implied: Array2::eye(size),
            objective: 0.0,
            concentration: vec![vec![1.0]; size],
            distances: Array2::from_shape_fn((size, size), |(a, b)| if a == b { 0 } else { APART }),
            shares: FxHashMap::default(),
        }
    }

    /// The sample's correlation less the model's.
    pub fn misfit(&self, pair: Pair) -> f64 {
        self.sample[pair] - self.implied[pair]
    }

    /// The graph on the sorted `vertices`, by position, with an edge on the pair; and the pair's positions.
    fn joined(&self, vertices: &[Vertex], (a, b): Pair) -> (Vec<Vec<usize>>, Pair) {
        let mut around = neighbors_among(&self.graph, vertices);
        let [a, b] = [a, b].map(|end| vertices.partition_point(|&v| v < end));
        around[a].push(b);
        around[b].push(a);
        (around, (a, b))
    }

    /// `None` if the pair gains no more than `to_beat`.
    pub fn refit(&self, pair @ (a, b): Pair, to_beat: f64, control: &Control) -> Result<Option<Refit>> {
        let added = |v: Vertex| [(a, b), (b, a)].into_iter().filter(move |end| end.0 == v).map(|end| end.1);
        let blocks = Blocks::new(self.graph.vertex_count(), |v| self.graph.neighbors(v).chain(added(v)));
        let pairs = self.graph.edges().map(|edge| (edge.a, edge.b)).chain([pair]);
        let edges = pairs.filter(|&(u, v)| blocks.of(u, v) == blocks.of(a, b)).collect_vec();
        let vertices = edges.iter().flat_map(|&(u, v)| [u, v]).sorted_unstable().dedup().collect_vec();
        let (around, ends) = self.joined(&vertices, pair);
        let block = |matrix: &Array2<f64>| submatrix(matrix.view(), &vertices, control);
        let mut last = block(&self.implied)?;
        // Rounding must not build up in the entries that are to equal the sample's.
        for (i, around) in around.iter().enumerate() {
            for j in around.iter().copied().chain([i]) {
                last[[i, j]] = self.sample[[vertices[i], vertices[j]]];
            }
        }
        let start = with_entry(last, &around, ends, self.sample[pair], control)?;
        let start = start.map_or_else(|| block(&self.sample), Ok)?;
        let before: f64 = edges.iter().filter_map(|edge| self.shares.get(edge)).sum();
        let fit = |start: Array2<f64>, sweeps: usize| {
            complete(start, &around, TOLERANCE * vertices.len() as f64, sweeps, control)?.map_err(
                |dependent| {
                    let text = "{all} are nearly linearly dependent; drop one of them";
                    Error::data(text, dependent.iter().map(|&v| vertices[v]))
                },
            )
        };
        let mut fitted = fit(start, if to_beat > 0.0 { ROUGH_SWEEPS } else { MOST_SWEEPS })?;
        if to_beat > 0.0 && before - fitted.outcome.objective > to_beat {
            fitted = fit(fitted.matrix, MOST_SWEEPS)?;
        }
        let gain = before - fitted.outcome.objective;
        if gain > to_beat && !fitted.outcome.converged {
            let closest =
                edges.iter().max_by(|&&x, &&y| self.sample[x].abs().total_cmp(&self.sample[y].abs()));
            let text =
                "{0} and {1} are too nearly equal for a cycle through them to be fitted; drop one of them";
            return Err(Error::data(text, closest.into_iter().flat_map(|&(u, v)| [u, v])));
        }
        Ok((gain > to_beat).then_some(Refit { pair, gain, vertices, edges, fitted }))
    }

    pub fn adopt(&mut self, refit: Refit, control: &Control) -> Result<()> {
        let Refit { pair: (a, b), gain, vertices, edges, fitted } = refit;
        self.graph.set_edge(Edge::undirected(a, b));
        self.objective -= gain;
        let share = fitted.outcome.objective / edges.len() as f64;
        self.shares.extend(edges.into_iter().map(|edge| (edge, share)));
        self.extend_from_block(&vertices, &fitted.matrix, control)?;
        self.shorten_distances(a, b);
        for &v in &vertices {
            self.concentration[v] = concentration_row(&self.implied, v, self.graph.neighbors(v), control)?;
        }
        Ok(())
    }

    /// Every other vertex of its component meets the block through one cut vertex, so its correlations beyond
    /// that vertex are multiples of that vertex's.
    fn extend_from_block(
        &mut self,
        vertices: &[Vertex],
        block: &Array2<f64>,
        control: &Control,
    ) -> Result<()> {
        let mut gates = vec![None; self.graph.vertex_count()];
        let mut waiting: VecDeque<(Vertex, usize)> = vertices.iter().copied().zip(0..).collect();
        while let Some((v, gate)) = waiting.pop_front() {
            if gates[v].is_none() {
                gates[v] =
                    Some((gate, self.implied[[v, vertices[gate]]] / self.implied[[vertices[gate]; 2]]));
                waiting.extend(self.graph.neighbors(v).map(|w| (w, gate)));
            }
        }
        vertices.iter().zip(block.diag()).for_each(|(&v, &variance)| self.implied[[v, v]] = variance);
        let members = (0..gates.len()).filter_map(|v| Some((v, gates[v]?))).collect_vec();
        let strips = self.implied.axis_chunks_iter_mut(Axis(0), STRIP).zip(gates.chunks(STRIP));
        each(strips.collect(), |(mut strip, gates)| {
            for (mut row, &own) in strip.rows_mut().into_iter().zip(gates) {
                let Some((gate, share)) = own else { continue };
                let through = block.row(gate);
                for &(v, (other, onward)) in members.iter().filter(|member| member.1.0 != gate) {
                    row[v] = through[other] * (share * onward);
                }
            }
            control.check()
        })
        .map(drop)
    }

    fn shorten_distances(&mut self, a: Vertex, b: Vertex) {
        let [from_a, from_b] = [a, b].map(|end| self.distances.row(end).to_vec());
        let rows = self.distances.as_slice_mut().expect("contiguous").chunks_mut(from_a.len());
        vectorized(
            #[inline(always)]
            || {
                for (row, (&to_a, &to_b)) in rows.zip(from_a.iter().zip(&from_b)) {
                    for (near, beyond) in [(to_a, &from_b), (to_b, &from_a)] {
                        for (distance, &far) in row.iter_mut().zip(beyond) {
                            let through = near.saturating_add(far).min(APART - 2) + 1;
                            *distance =
                                if near.max(far) == APART { *distance } else { through.min(*distance) };
                        }
                    }
                }
            },
        );
    }
}

/// A positive definite start for `complete`, which is `matrix` with this `value` on the edge between `a` and
/// `b`. The rest of the row of `a` follows its regression on its neighbors; `None` if that leaves it nothing.
fn with_entry(
    mut matrix: Array2<f64>,
    neighbors: &[Vec<usize>],
    (a, b): Pair,
    value: f64,
    control: &Control,
) -> Result<Option<Array2<f64>>> {
    (matrix[[a, b]], matrix[[b, a]]) = (value, value);
    let family = [&neighbors[a][..], &[a]].concat();
    let (mut regressions, mut slopes) = (Regressions::default(), Vec::new());
    regressions.factor(family.len(), |i, j| matrix[[family[i], family[j]]], control)?;
    if regressions.determined(0).is_some() {
        return Ok(None);
    }
    regressions.coefficients(neighbors[a].len(), &mut slopes);
    for v in (0..neighbors.len()).filter(|v| !family.contains(v)) {
        let implied = family.iter().zip(&slopes).map(|(&u, slope)| slope * matrix[[u, v]]).sum();
        (matrix[[a, v]], matrix[[v, a]]) = (implied, implied);
    }
    Ok(Some(matrix))
}
