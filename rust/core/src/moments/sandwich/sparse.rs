//! Sparse columns, whose residuals are taken to be their departures from their means.

use super::{Estimate, Meat, tails};
use crate::Vertex;
use crate::moments::SparseColumns;

pub struct SparseResiduals {
    row_count: f64,
    /// For each variable, the rows and values of its entries, scaled to give it unit variance.
    entries: Vec<Box<[(u32, f32)]>>,
    means: Vec<f64>,
}

impl SparseResiduals {
    pub fn new<T: Copy + Into<f64> + Sync>(columns: SparseColumns<T>, chosen: &[Vertex]) -> Self {
        let n = columns.row_count as f64;
        let scaled = |&v: &Vertex| {
            let (sum, squares) = columns.column(v).fold((0.0, 0.0), |(s, q), (_, x)| (s + x, q + x * x));
            let scale = (squares / n - (sum / n).powi(2)).sqrt().recip();
            (columns.column(v).map(|(row, x)| (row as u32, (x * scale) as f32)).collect(), sum / n * scale)
        };
        let (entries, means) = chosen.iter().map(scaled).unzip();
        Self { row_count: n, entries, means }
    }

    /// With means m and k, (x − m)² is m² plus a term that is 0 where x is. So only shared rows are summed.
    pub(super) fn meat(&self, a: Vertex, b: Vertex) -> Meat {
        let ([first, second], [m, k]) =
            ([&self.entries[a], &self.entries[b]], [self.means[a], self.means[b]]);
        let (mut i, mut j, mut products, mut fourth) = (0, 0, 0.0, 0.0);
        while i < first.len() && j < second.len() {
            let ((row, x), (other, y)) = (first[i], second[j]);
            let (x, y) = (f64::from(x), if row == other { f64::from(y) } else { 0.0 });
            products += x * y;
            fourth += x * (x - 2.0 * m) * y * (y - 2.0 * k);
            (i, j) = (i + usize::from(row <= other), j + usize::from(other <= row));
        }
        let n = self.row_count;
        let tails = tails(fourth / n + m * m + k * k - (m * k).powi(2), products / n - m * k, n);
        Meat { tails, serial: Estimate::NONE, observed: [1.0; 2] }
    }
}
