//! The Gaussian kernels by themselves, for tuning: `cargo bench -p ancestral-core`.

use ancestral_core::Control;
use ancestral_core::independence::Gaussian;
use ancestral_core::levelwise::{Procedure, learn};
use ancestral_core::moments::{Column, Correlations};
use ancestral_core::recovery::{Request, recover};
use criterion::{Criterion, criterion_group, criterion_main};
use ndarray::Array2;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

/// A random tree, with one common factor of the given strength.
fn correlations(p: usize, n: usize, strength: f64) -> Correlations {
    let mut random = Pcg64Mcg::seed_from_u64(0);
    let mut values = Array2::from_shape_simple_fn((p + 1, n), || random.random::<f64>());
    for v in 1..p {
        let parent = values.row(random.random_range(0..v)).to_owned();
        values.row_mut(v).scaled_add(0.6, &parent);
    }
    values += &(strength * &values.row(p));
    let columns: Vec<Column> = values.rows().into_iter().take(p).map(Column::Double).collect();
    Correlations::from_columns(&columns, false, &Control::default()).expect("the data fit in memory")
}

fn kernels(criterion: &mut Criterion) {
    let control = Control::default();
    let (sparse, dense, tall) =
        (correlations(4000, 200, 0.0), correlations(2000, 70, 1.0), correlations(100, 1000, 1.0));
    for (name, data, order) in [
        ("tiles", &sparse, 0),
        ("sparse order 1", &sparse, 1),
        ("dense order 1", &dense, 1),
        ("lattice", &tall, 4),
    ] {
        let run = || learn(&Gaussian::new(data, 0.01), Procedure::Pc, Some(order), &control);
        criterion.bench_function(name, |bencher| bencher.iter(run));
    }
    criterion.bench_function("recover", |bencher| {
        bencher.iter(|| recover(&sparse, &Request::default(), &control))
    });
}

criterion_group!(benches, kernels);
criterion_main!(benches);
