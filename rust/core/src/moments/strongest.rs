//! Each variable's strongest correlations, in memory linear in the number of variables.

use std::sync::Mutex;

use rayon::prelude::*;

use super::correlations::Correlations;
use super::tiles::{Cutoff, Suspect, Tiles};
use crate::numeric::{Buffer, DETERMINED, add_multiple, dot, vectorized};
use crate::{Control, Result, Vertex};

/// A weighted sum of variables.
pub type Sum = Vec<(Vertex, f64)>;

/// Which pairs to look for.
#[derive(Clone, Copy)]
pub struct Screen<'a> {
    /// How many pairs each variable keeps.
    pub count: usize,
    /// The least size of correlation.
    pub floor: f64,
    /// If given, sorted vertices, of which each pair must have one.
    pub among: Option<&'a [Vertex]>,
    /// If given, a sum for each variable, which stands in for it.
    pub sums: Option<&'a [Sum]>,
}

impl Correlations {
    /// The pairs `(a, b, correlation)`, with `a < b` and in order, that are among the strongest of either
    /// end, of those that are `wanted`. Ties go to the earlier vertex.
    pub fn strongest_pairs(
        &self,
        screen: Screen,
        wanted: impl Fn(Vertex, Vertex) -> bool + Sync,
        stage: &str,
        control: &Control,
    ) -> Result<Vec<(u32, u32, f64)>> {
        let (p, among) = (self.vertex_count(), screen.among.unwrap_or_default());
        let others = (0..p).filter(|v| among.binary_search(v).is_err());
        let order: Vec<Vertex> = among.iter().copied().chain(others).collect();
        let (leading, lists) = (screen.among.map_or(p, <[Vertex]>::len), Lists::new(p, screen));
        if self.is_matrix {
            control.begin(stage, leading);
            self.scan_matrix(&order, leading, screen.sums, control, |a, b, correlation| {
                if lists.may_take(a, b, size(correlation)) && wanted(a.min(b), a.max(b)) {
                    lists.offer(a, b, correlation);
                }
            })?;
        } else {
            let summed = screen.sums.map(|sums| self.summed_columns(sums, control)).transpose()?;
            let source = summed.as_ref().unwrap_or(self);
            let visit = |(): &mut (), Suspect { a, b, most, .. }| {
                if lists.may_take(a, b, most) && wanted(a.min(b), a.max(b)) {
                    lists.offer(a, b, source.get(a, b));
                }
            };
            let tiles = Tiles::new(source, order, screen.floor, control)?;
            tiles.scan(leading, &lists.cutoffs, || (), visit, stage, control)?;
        }
        Ok(lists.into_pairs())
    }

    /// The standardized columns of the sums.
    fn summed_columns(&self, sums: &[Sum], control: &Control) -> Result<Self> {
        let mut values = Buffer::zeroed_in_parallel(self.values.len())?;
        values.par_chunks_mut(self.stride).zip(sums).try_for_each(|(out, terms)| {
            self.add_rows(terms, out);
            let scale = standardizing(dot(out, out));
            out.iter_mut().for_each(|entry| *entry *= scale);
            control.check()
        })?;
        Ok(Self::of_columns(values, self.stride, self.deviations.clone(), self.rows))
    }

    /// Visits the correlation of each of the first `leading` in `order` with each later one. Those of sums
    /// are made a row at a time, since a second matrix might not fit.
    fn scan_matrix(
        &self,
        order: &[Vertex],
        leading: usize,
        sums: Option<&[Sum]>,
        control: &Control,
        visit: impl Fn(Vertex, Vertex, f64) + Sync,
    ) -> Result<()> {
        let weigh = |terms: &Sum, row: &[f64]| terms.iter().map(|&(v, weight)| weight * row[v]).sum::<f64>();
        let variance =
            |terms: &Sum| terms.iter().map(|&(v, weight)| weight * weigh(terms, self.row(v))).sum();
        let scales: Vec<f64> = sums.unwrap_or_default().par_iter().map(variance).map(standardizing).collect();
        (0..leading).into_par_iter().with_max_len(16).try_for_each(|place| {
            let (a, later) = (order[place], &order[place + 1..]);
            if let Some(sums) = sums {
                let mut covariances = vec![0.0; self.stride];
                self.add_rows(&sums[a], &mut covariances);
                later
                    .iter()
                    .for_each(|&b| visit(a, b, weigh(&sums[b], &covariances) * scales[a] * scales[b]));
            } else {
                let row = self.row(a);
                later.iter().for_each(|&b| visit(a, b, row[b]));
            }
            control.advance(1)
        })
    }

    fn add_rows(&self, terms: &Sum, out: &mut [f64]) {
        vectorized(
            #[inline(always)]
            || {
                for &(v, weight) in terms {
                    add_multiple(out, weight, self.row(v));
                }
            },
        );
    }
}

/// The factor that gives a sum unit variance; zero if its terms cancel.
fn standardizing(variance: f64) -> f64 {
    if variance > DETERMINED { variance.sqrt().recip() } else { 0.0 }
}

/// Sizes are rounded so that ties stay ties when the data are rescaled.
#[inline(always)]
fn size(correlation: f64) -> f32 {
    correlation.abs() as f32
}

/// For each vertex, the best correlations offered so far with their other ends, strongest first.
struct Lists {
    count: usize,
    best: Vec<Mutex<Vec<(f64, u32)>>>,
    cutoffs: Vec<Cutoff>,
}

impl Lists {
    fn new(vertices: usize, Screen { count, floor, .. }: Screen) -> Self {
        let best = (0..vertices).map(|_| Mutex::default()).collect();
        Self { count, best, cutoffs: (0..vertices).map(|_| Cutoff::new(floor)).collect() }
    }

    #[inline(always)]
    fn may_take(&self, a: Vertex, b: Vertex, size: f32) -> bool {
        size >= self.cutoffs[a].get() || size >= self.cutoffs[b].get()
    }

    fn offer(&self, a: Vertex, b: Vertex, correlation: f64) {
        let offered = size(correlation);
        for (v, other) in [(a, b as u32), (b, a as u32)] {
            if offered < self.cutoffs[v].get() {
                continue;
            }
            let mut list = self.best[v].lock().expect("nothing panics under this lock");
            let place = list
                .partition_point(|&(held, w)| size(held) > offered || (size(held) == offered && w < other));
            list.insert(place, (correlation, other));
            list.truncate(self.count);
            if let Some(&(weakest, _)) = list.last().filter(|_| list.len() == self.count) {
                self.cutoffs[v].raise(weakest.abs());
            }
        }
    }

    fn into_pairs(self) -> Vec<(u32, u32, f64)> {
        let of_vertex = |(v, list): (usize, Mutex<Vec<(f64, u32)>>)| {
            let (v, list) = (v as u32, list.into_inner().expect("nothing panicked"));
            list.into_iter().map(move |(correlation, w)| (w.min(v), w.max(v), correlation))
        };
        let mut pairs: Vec<_> = self.best.into_par_iter().enumerate().flat_map_iter(of_vertex).collect();
        pairs.par_sort_unstable_by_key(|&(a, b, _)| (a, b));
        pairs.dedup_by_key(|&mut (a, b, _)| (a, b));
        pairs
    }
}
