//! Order 0: screen all pairs in small integers, and decide the close ones in float64.

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::Gaussian;
use super::dense::Table;
use crate::independence::test::{Adjacency, symmetric};
use crate::moments::tiles::{BAND, Cutoff, Suspect, Tiles};
use crate::{Control, Result};

/// From this share of dependent pairs on, a table of all correlations repays its cost at order 1.
const DENSE: f64 = 0.05;
/// Up to this many variables it never does.
const FEW: usize = 256;

pub(super) fn covariance_graph(test: &Gaussian, control: &Control) -> Result<Adjacency> {
    let (correlations, critical) = (test.correlations, test.critical(0));
    let p = correlations.vertex_count();
    let density = if p > FEW { sampled_density(test) } else { 0.0 };
    let bytes_per_entry = 8.0 * density + if density > DENSE { 2.0 } else { 2.0 * density };
    let work = format!("the graph of {p} variables with {:.1}% of all pairs correlated", 100.0 * density);
    control.afford(bytes_per_entry * (p * p) as f64, &work, "lower alpha, pass factors=, or use recover")?;
    if density > DENSE && critical > 0.01 {
        let (table, adjacency) = Table::new(correlations, critical, control)?;
        test.table.get_or_init(|| table);
        return Ok(adjacency);
    }
    let tiles = Tiles::new(correlations, (0..p).collect(), critical, control)?;
    let cutoffs: Vec<Cutoff> = (0..p).map(|_| Cutoff::new(critical)).collect();
    let visit = |band: &mut Vec<Vec<u32>>, Suspect { a, b, least, .. }| {
        if f64::from(least) > critical || correlations.get(a, b).abs() > critical {
            band[a % BAND].push(b as u32);
        }
    };
    let bands = tiles.scan(p, &cutoffs, || vec![Vec::new(); BAND.min(p)], visit, "order 0", control)?;
    Ok(symmetric(&bands.into_iter().flatten().take(p).collect::<Vec<_>>()))
}

fn sampled_density(test: &Gaussian) -> f64 {
    let p = test.correlations.vertex_count();
    let (draws, mut random) = (500 + p / 8, Pcg64Mcg::seed_from_u64(0));
    let dependent = (0..draws).filter(|_| {
        let (a, b) = (random.random_range(0..p), random.random_range(0..p));
        a != b && test.correlations.get(a, b).abs() > test.critical(0)
    });
    dependent.count() as f64 / draws as f64
}
