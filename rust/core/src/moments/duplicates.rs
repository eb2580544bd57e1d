//! Finds variables that repeat another, up to scale and sign.

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::correlations::Correlations;
use crate::numeric::{dot, each};
use crate::{Control, Result, Vertex};

/// Variables whose correlation is beyond this are one variable.
const DUPLICATE: f64 = 0.99999;
const SKETCH: usize = 4;
/// Variables that one task sketches.
const BAND: usize = 512;

impl Correlations {
    /// For each variable the first one that it duplicates, or else itself.
    pub fn originals(&self, control: &Control) -> Result<Vec<Vertex>> {
        let p = self.vertex_count();
        let mut originals: Vec<Vertex> = (0..p).collect();
        let sketches = (!self.is_matrix).then(|| Sketches::new(self)).transpose()?;
        for a in (0..p).filter(|&a| self.deviations[a] > 0.0) {
            control.check()?;
            if originals[a] != a {
                continue;
            }
            let claim = |b: Vertex| {
                if b > a && self.get(a, b).abs() > DUPLICATE && originals[b] == b {
                    originals[b] = a;
                }
            };
            match &sketches {
                Some(sketches) => sketches.near(a).for_each(claim),
                None => {
                    let close = |r: &f64| r.abs() > DUPLICATE;
                    if self.row(a)[a + 1..].iter().fold(false, |any, r| any | close(r)) {
                        (a + 1..p).for_each(claim);
                    }
                }
            }
        }
        Ok(originals)
    }
}

/// The sizes of each column's projections on a few orthonormal directions. Projecting shortens distances,
/// so duplicates have close sketches, and a grid on the first two coordinates leaves few pairs to look at.
struct Sketches {
    of: Vec<[f32; SKETCH]>,
    sorted: Vec<(Cell, [f32; SKETCH], u32)>,
}

type Cell = [i32; 2];

/// How far apart the sketches of duplicates can be, which is also the side of a cell.
fn reach() -> f32 {
    1.01 * (2.0 * (1.0 - DUPLICATE)).sqrt() as f32
}

fn cell(sketch: &[f32; SKETCH]) -> Cell {
    [sketch[0], sketch[1]].map(|size| (size / reach()) as i32)
}

impl Sketches {
    fn new(correlations: &Correlations) -> Result<Self> {
        let mut random = Pcg64Mcg::seed_from_u64(0);
        let part = correlations.stride / SKETCH;
        let size = (part as f64).sqrt().recip();
        let signs: Vec<f64> = (0..part).map(|_| if random.random() { size } else { -size }).collect();
        let sketch =
            |v| std::array::from_fn(|k| dot(&correlations.row(v)[k * part..][..part], &signs).abs() as f32);
        let tasks = (0..correlations.vertex_count()).step_by(BAND).collect();
        let band = |first: Vertex| {
            Ok((first..correlations.vertex_count().min(first + BAND)).map(sketch).collect::<Vec<_>>())
        };
        let of: Vec<[f32; SKETCH]> = each(tasks, band)?.concat();
        let mut sorted: Vec<_> = of.iter().zip(0..).map(|(sketch, v)| (cell(sketch), *sketch, v)).collect();
        sorted.sort_unstable_by_key(|&(cell, ..)| cell);
        Ok(Self { of, sorted })
    }

    fn near(&self, v: Vertex) -> impl Iterator<Item = Vertex> {
        let (own, [row, column]) = (self.of[v], cell(&self.of[v]));
        let three_cells = move |row: i32| {
            let first = self.sorted.partition_point(|&(cell, ..)| cell < [row, column - 1]);
            self.sorted[first..].iter().take_while(move |&&(cell, ..)| cell <= [row, column + 1])
        };
        let distance =
            move |other: &[f32; SKETCH]| (0..SKETCH).map(|k| (other[k] - own[k]).powi(2)).sum::<f32>();
        (row - 1..=row + 1)
            .flat_map(three_cells)
            .filter(move |(_, other, _)| distance(other) <= reach().powi(2))
            .map(|&(.., w)| w as Vertex)
    }
}
