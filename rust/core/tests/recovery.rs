//! What must not steer `recover`: the threads, the order of the columns, and rounding.

use std::collections::BTreeSet;

use ancestral_core::Control;
use ancestral_core::moments::{Column, Correlations};
use ancestral_core::recovery::{Request, recover};
use itertools::Itertools;
use ndarray::{Array2, ArrayView2, s};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

/// A row for each variable, which has up to two earlier ones as parents, and the moral graph.
fn dag(p: usize, n: usize) -> (Array2<f64>, BTreeSet<(u32, u32)>) {
    let mut random = Pcg64Mcg::seed_from_u64(0);
    let mut values = Array2::from_shape_simple_fn((p, n), || (0..4).map(|_| random.random::<f64>()).sum());
    let mut edges = BTreeSet::new();
    for v in 1..p {
        let parents = (0..v % 3).map(|_| random.random_range(0..v)).sorted().dedup().collect_vec();
        for &parent in &parents {
            let earlier = values.row(parent).to_owned();
            values.row_mut(v).scaled_add(random.random_range(0.5..0.9), &earlier);
        }
        edges.extend(parents.into_iter().chain([v]).map(|v| v as u32).tuple_combinations::<(_, _)>());
    }
    (values, edges)
}

/// The chosen edges with their log odds and partial correlations.
fn edges(values: ArrayView2<f64>, threads: usize) -> Vec<((u32, u32), f64, f64)> {
    let (columns, control) =
        (values.rows().into_iter().map(Column::Double).collect_vec(), Control::default());
    let run =
        || recover(&Correlations::from_columns(&columns, false, &control)?, &Request::default(), &control);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
    let (posterior, partials) = pool.install(run).unwrap();
    posterior
        .pairs
        .iter()
        .zip(partials)
        .map(|(pair, partial)| ((pair.a, pair.b), pair.log_odds, partial))
        .collect()
}

fn graph(values: ArrayView2<f64>) -> BTreeSet<(u32, u32)> {
    edges(values, 2).into_iter().map(|(pair, ..)| pair).collect()
}

/// Large enough for colors of many tasks. With few rows several chains run to the end, and with many one.
#[test]
fn any_number_of_threads_gives_the_same_bits() {
    for n in [40, 200] {
        let values = dag(1500, n).0;
        let expected = edges(values.view(), 1);
        assert!(expected.len() > 500);
        for threads in [2, 7] {
            assert!(edges(values.view(), threads) == expected, "{threads} threads, {n} rows");
        }
    }
}

#[test]
fn a_wide_graph_is_found_in_either_order_of_the_columns() {
    let (values, truth) = dag(1500, 300);
    let found = graph(values.view());
    assert!(2.0 * found.intersection(&truth).count() as f64 > 0.9 * (found.len() + truth.len()) as f64);
    let reversed = graph(values.slice(s![..;-1, ..]));
    assert!(found == reversed.into_iter().map(|(a, b)| (1499 - b, 1499 - a)).collect());
}

/// Many correlations of signs tie, some of them at zero. Other units round them otherwise, as other vector
/// instructions do.
#[test]
fn rounding_breaks_no_ties() {
    let mut random = Pcg64Mcg::seed_from_u64(0);
    for n in [16, 17].repeat(4) {
        let signs = Array2::from_shape_simple_fn((513, n), || if random.random() { 1.0 } else { -1.0 });
        let units = Array2::from_shape_simple_fn((513, 1), || random.random_range(0.1..10.0));
        assert_eq!(graph(signs.view()), graph((&signs * &units + 0.3).view()));
    }
}
