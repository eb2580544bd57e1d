//! Each variable's strongest correlations, in memory linear in the number of variables.

use std::sync::Mutex;

use super::correlations::Correlations;
use super::tiles::{Cutoff, Suspect, Tiles};
use crate::{Control, Result, Vertex};

impl Correlations {
    /// The pairs `(a, b, correlation)`, with `a < b` and in order, whose correlation is beyond `floor` and among
    /// the `count` largest of either end, of those that are `wanted`. Ties go to the earlier vertex.
    ///
    /// With `among`, which is sorted, only the pairs that have an end in it are looked at.
    pub fn strongest_pairs(
        &self,
        count: usize,
        floor: f64,
        among: Option<&[Vertex]>,
        wanted: impl Fn(Vertex, Vertex) -> bool + Sync,
        stage: &str,
        control: &Control,
    ) -> Result<Vec<(u32, u32, f64)>> {
        let p = self.vertex_count();
        let leading = among.unwrap_or_default();
        let others = (0..p).filter(|v| leading.binary_search(v).is_err());
        let tiles = Tiles::new(self, leading.iter().copied().chain(others).collect(), floor, control)?;
        let cutoffs: Vec<Cutoff> = (0..p).map(|_| Cutoff::new(floor)).collect();
        // Sizes are rounded so that ties stay ties when the data are rescaled. Lists are strongest first.
        let best: Vec<Mutex<Vec<(f64, u32)>>> = (0..p).map(|_| Mutex::default()).collect();
        let size = |correlation: f64| correlation.abs() as f32;
        let offer = |v: Vertex, other: Vertex, correlation: f64| {
            let offered = size(correlation);
            if offered < cutoffs[v].get() {
                return;
            }
            let mut list = best[v].lock().expect("nothing panics under this lock");
            let place = list.partition_point(|&(held, w)| {
                size(held) > offered || (size(held) == offered && (w as Vertex) < other)
            });
            list.insert(place, (correlation, other as u32));
            list.truncate(count);
            if let Some(&(weakest, _)) = list.last().filter(|_| list.len() == count) {
                cutoffs[v].raise(weakest.abs());
            }
        };
        let visit = |(): &mut (), Suspect { a, b, most, .. }| {
            let (a, b) = (a.min(b), a.max(b));
            if most >= cutoffs[a].get().min(cutoffs[b].get()) && wanted(a, b) {
                let correlation = self.get(a, b);
                offer(a, b, correlation);
                offer(b, a, correlation);
            }
        };
        tiles.scan(among.map_or(p, <[Vertex]>::len), &cutoffs, || (), visit, stage, control)?;
        let mut pairs = Vec::new();
        for (list, v) in best.into_iter().zip(0..) {
            let list = list.into_inner().expect("nothing panicked");
            pairs.extend(list.into_iter().map(|(correlation, w)| (w.min(v), w.max(v), correlation)));
        }
        pairs.sort_unstable_by_key(|&(a, b, _)| (a, b));
        pairs.dedup_by_key(|&mut (a, b, _)| (a, b));
        Ok(pairs)
    }
}
