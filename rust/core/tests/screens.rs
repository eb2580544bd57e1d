//! The screens in small integers against float64.

use ancestral_core::independence::{Gaussian, Test, critical_correlation};
use ancestral_core::moments::{Column, Correlations, Screen, Sum};
use ancestral_core::{Control, Vertex};
use itertools::Itertools;
use ndarray::Array2;
use proptest::prelude::*;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

/// Columns that strain the rounding: noise, signs, spikes, constants, and copies of either sign.
fn correlations(seed: u64, p: usize, n: usize, on_demand: bool) -> Correlations {
    let mut random = Pcg64Mcg::seed_from_u64(seed);
    let mut values = Array2::from_shape_simple_fn((p, n), || random.random::<f64>() - 0.5);
    for v in 1..p {
        let earlier = values.row(random.random_range(0..v)).to_owned();
        let mut column = values.row_mut(v);
        match random.random_range(0..12) {
            0 => column.mapv_inplace(f64::signum),
            1 => column[random.random_range(0..n)] = 50.0,
            2 => column.fill(1.0),
            3 => column.assign(&-earlier),
            4..8 => column.scaled_add(random.random_range(-1.5..1.5), &earlier),
            _ => {}
        }
    }
    let columns: Vec<Column> = values.rows().into_iter().map(Column::Double).collect();
    Correlations::from_columns(&columns, on_demand, &Control::default()).unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: prop::test_runner::RngSeed::Fixed(0), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn order_0_decides_as_float64(seed: u64, p in 2usize..420, n in 8usize..200, on_demand: bool, digits in 1..9) {
        let (correlations, alpha) = (correlations(seed, p, n, on_demand), 0.1f64.powi(digits));
        let critical = critical_correlation(alpha, n as f64, 0);
        let found = Gaussian::new(&correlations, alpha).marginal(&Control::default())?;
        for (a, around) in found.iter().enumerate() {
            let expected = (0..p).filter(|&b| b != a && correlations.get(a, b).abs() > critical);
            prop_assert_eq!(around, &expected.map(|b| b as u32).collect_vec());
        }
    }

    #[test]
    fn strongest_pairs_are_those_of_float64(
        seed: u64, p in 2usize..420, n in 8usize..200, on_demand: bool, errors in 1.0..5.0f64, every in 1usize..4
    ) {
        let (correlations, floor) = (correlations(seed, p, n, on_demand), errors / (n as f64).sqrt());
        let among = (every > 1).then(|| (1..p).step_by(every).collect_vec());
        let wanted = |a: Vertex, b: Vertex| !(a + b).is_multiple_of(5);
        let found = correlations.strongest_pairs(Screen { count: 3, floor, among: among.as_deref(), sums: None }, wanted, "", &Control::default())?;
        let size = |a: Vertex, b: Vertex| correlations.get(a.min(b), a.max(b)).abs() as f32;
        let leads = |v: Vertex| among.as_ref().is_none_or(|among| among.binary_search(&v).is_ok());
        let strongest = |a: Vertex| {
            let open = |&b: &Vertex| b != a && wanted(a, b) && (leads(a) || leads(b)) && size(a, b) >= floor as f32;
            let best = (0..p).filter(open).sorted_by(|&b, &c| size(a, c).total_cmp(&size(a, b))).take(3);
            best.map(move |b| (a.min(b), a.max(b)))
        };
        let expected = (0..p).flat_map(strongest).sorted().dedup();
        prop_assert_eq!(found, expected.map(|(a, b)| (a as u32, b as u32, correlations.get(a, b))).collect_vec());
    }

    #[test]
    fn sums_are_screened_alike_in_a_matrix_and_in_columns(seed: u64, p in 3usize..200) {
        let sums: Vec<Sum> = (0..p).map(|v| vec![(v, 1.0), ((v + 1) % p, -0.6), ((v + 2) % p, 0.01 * v as f64)]).collect();
        let screen = Screen { count: p, floor: 0.2, among: None, sums: Some(&sums) };
        let found = |on_demand| correlations(seed, p, 50, on_demand).strongest_pairs(screen, |_, _| true, "", &Control::default());
        let (stored, computed) = (found(false)?, found(true)?);
        prop_assert_eq!(stored.len(), computed.len());
        for (one, other) in stored.into_iter().zip(computed) {
            prop_assert!((one.0, one.1) == (other.0, other.1) && (one.2 - other.2).abs() < 1e-9);
        }
    }
}
