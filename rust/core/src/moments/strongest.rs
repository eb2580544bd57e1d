//! Each variable's strongest correlations, in memory linear in the number of variables.

use std::sync::Mutex;

use super::correlations::Correlations;
use super::tiles::{Cutoff, Tiles};
use crate::{Control, Result, Vertex};

impl Correlations {
    /// The pairs `(a, b)`, with `a < b` and in order, whose correlation is beyond `floor` and among the
    /// `count` largest of either end, of those that are `wanted`. Ties go to the earlier vertex.
    pub fn strongest_pairs(
        &self,
        count: usize,
        floor: f64,
        wanted: impl Fn(Vertex, Vertex) -> bool + Sync,
        stage: &str,
        control: &Control,
    ) -> Result<Vec<(u32, u32)>> {
        let (p, tiles) = (self.vertex_count(), Tiles::new(self)?);
        let cutoffs: Vec<Cutoff> = (0..p).map(|_| Cutoff::new(floor)).collect();
        // Sizes are rounded so that ties stay ties when the data are rescaled. Lists are strongest first.
        let best: Vec<Mutex<Vec<(f32, u32)>>> =
            (0..p).map(|_| Mutex::new(Vec::with_capacity(count + 1))).collect();
        let offer = |v: Vertex, other: Vertex, size: f32| {
            if size < cutoffs[v].get() {
                return;
            }
            let mut list = best[v].lock().expect("nothing panics under this lock");
            let place = list
                .iter()
                .filter(|&&(held, w)| held > size || (held == size && (w as Vertex) < other))
                .count();
            list.insert(place, (size, other as u32));
            list.truncate(count);
            if list.len() == count {
                cutoffs[v].raise(list[count - 1].0.into());
            }
        };
        let visit = |(): &mut (), a: Vertex, b: Vertex, rough: f32| {
            if rough.abs() + tiles.error() >= cutoffs[a].get().min(cutoffs[b].get()) && wanted(a, b) {
                let size = self.get(a, b).abs() as f32;
                offer(a, b, size);
                offer(b, a, size);
            }
        };
        control.begin(stage, tiles.count());
        tiles.scan(&cutoffs, || (), visit, control)?;
        let lists = best.into_iter().map(|list| list.into_inner().expect("nothing panicked")).zip(0..);
        let mut pairs: Vec<(u32, u32)> =
            lists.flat_map(|(list, v)| list.into_iter().map(move |(_, w)| (w.min(v), w.max(v)))).collect();
        pairs.sort_unstable();
        pairs.dedup();
        Ok(pairs)
    }
}
