//! What the level-wise engine found.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::plan::CHEAP;
use crate::independence::{Adjacency, Outcome, Test};
use crate::{Control, Result, Vertex};

/// The edges that tests from one vertex removed at one order.
#[derive(Clone, Debug, Default)]
pub struct Separations {
    pub targets: Vec<u32>,
    /// The separating sets, one after another.
    pub sets: Vec<u32>,
}

#[derive(Clone, Debug, Default)]
pub struct Level {
    pub tests: u64,
    /// By the vertex whose neighbors held the set. Empty at order 0, where the set is empty too.
    pub separations: Vec<Separations>,
}

#[derive(Clone, Debug, Default)]
pub struct Levels {
    /// The graph after the last order.
    pub adjacency: Adjacency,
    /// One for each order from 0.
    pub levels: Vec<Level>,
    /// For an edge `(a, b)` with `a < b`, its weakest test above order 0.
    pub weakest: FxHashMap<(u32, u32), Outcome>,
    /// G_0 if each order tested every pair afresh. Otherwise the graphs are nested, and it can be rebuilt.
    pub afresh_from: Option<Adjacency>,
    /// Whether a limit left tests undone.
    pub cut_short: bool,
    /// Whether that limit was the budget of work.
    pub over_budget: bool,
    /// The most tests that the first order not run would have taken.
    pub next_tests: f64,
}

impl Levels {
    /// The set that separated `x` and `y`; `None` if they are adjacent.
    pub fn separator(&self, x: Vertex, y: Vertex) -> Option<Vec<Vertex>> {
        if self.adjacency[x].binary_search(&(y as u32)).is_ok() {
            return None;
        }
        let found = self.levels.iter().enumerate().skip(1).rev().find_map(|(order, level)| {
            [(x.min(y), x.max(y)), (x.max(y), x.min(y))].into_iter().find_map(|(from, to)| {
                let Separations { targets, sets } = &level.separations[from];
                targets.iter().position(|&target| target as Vertex == to).map(|i| &sets[i * order..][..order])
            })
        });
        Some(found.unwrap_or_default().iter().map(|&w| w as Vertex).collect())
    }

    /// For each edge of the last graph, in order, the test with the largest p-value.
    pub fn weakest_tests(&self, test: &dyn Test, control: &Control) -> Result<Vec<Option<Outcome>>> {
        let nested = self.afresh_from.is_none();
        let weakest = |(a, b): (u32, u32)| {
            control.check()?;
            let marginal = if nested { test.test(a as Vertex, b as Vertex, &[])? } else { None };
            Ok(Outcome::weaker(marginal, self.weakest.get(&(a, b)).copied()))
        };
        let (mut edges, mut all) = (edges(&self.adjacency).peekable(), Vec::new());
        while edges.peek().is_some() {
            let some: Vec<_> = edges.by_ref().take(1 << 20).collect();
            all.extend(some.into_par_iter().with_min_len(CHEAP).map(weakest).collect::<Result<Vec<_>>>()?);
        }
        Ok(all)
    }

    /// The edges `(a, b)`, with `a < b`, of the graph after `order`.
    pub fn edges_after(&self, order: usize) -> Vec<(u32, u32)> {
        let removed = |level: &Level| -> Vec<(u32, u32)> {
            let rows = level.separations.iter().zip(0..);
            rows.flat_map(|(row, x)| row.targets.iter().map(move |&y| (y.min(x), y.max(x)))).collect()
        };
        match (&self.afresh_from, self.levels.get(order)) {
            (Some(first), _) if order == 0 => edges(first).collect(),
            (Some(_), Some(level)) => {
                let (p, mut removed) = (self.adjacency.len() as u32, removed(level));
                removed.sort_unstable();
                let pairs = (0..p).flat_map(|a| (a + 1..p).map(move |b| (a, b)));
                pairs.filter(|pair| removed.binary_search(pair).is_err()).collect()
            }
            _ => {
                let later = self.levels.iter().skip(order.saturating_add(1)).flat_map(removed);
                let mut edges: Vec<_> = edges(&self.adjacency).chain(later).collect();
                edges.sort_unstable();
                edges.dedup();
                edges
            }
        }
    }
}

fn edges(adjacency: &Adjacency) -> impl Iterator<Item = (u32, u32)> + '_ {
    adjacency.iter().zip(0..).flat_map(|(row, a)| row.iter().filter(move |&&b| b > a).map(move |&b| (a, b)))
}
