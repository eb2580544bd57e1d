//! The vector kernels against one test at a time, and blocks against their definition.

use ancestral_core::graph::Blocks;
use ancestral_core::independence::{AtLevel, Gaussian, Outcome, PairTest, Test, symmetric};
use ancestral_core::levelwise::{Procedure, learn};
use ancestral_core::moments::{Column, Correlations};
use ancestral_core::{Control, Result, Vertex};
use ndarray::Array2;
use proptest::prelude::*;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

struct OneAtATime<'a>(&'a Correlations);

impl PairTest for OneAtATime<'_> {
    fn vertex_count(&self) -> usize {
        self.0.vertex_count()
    }

    fn test(&self, x: Vertex, y: Vertex, given: &[Vertex]) -> Result<Option<Outcome>> {
        Ok(self.0.fisher_test(x, y, given))
    }

    fn obeys_t_set_rule(&self) -> bool {
        true
    }
}

/// Each column is noise plus some of two earlier ones.
fn correlations(seed: u64, p: usize, on_demand: bool) -> Correlations {
    let mut random = Pcg64Mcg::seed_from_u64(seed);
    let mut values = Array2::from_shape_simple_fn((p, 400), || random.random::<f64>());
    for v in (1..p).flat_map(|v| [v, v]) {
        let parent = values.row(random.random_range(0..v)).to_owned();
        values.row_mut(v).scaled_add(random.random_range(-0.8..0.8), &parent);
    }
    let columns: Vec<Column> = values.rows().into_iter().map(Column::Double).collect();
    Correlations::from_columns(&columns, on_demand, &Control::default()).unwrap()
}

fn connected(graph: &[Vec<u32>], from: Vertex, to: Vertex, without: Vertex) -> bool {
    let mut reached = vec![from];
    for _ in graph {
        let next: Vec<Vertex> = reached.iter().flat_map(|&v| &graph[v]).map(|&w| w as Vertex).collect();
        reached.extend(next.into_iter().filter(|&w| w != without));
        reached.sort_unstable();
        reached.dedup();
    }
    reached.contains(&to)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: prop::test_runner::RngSeed::Fixed(0), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn kernels_find_what_single_tests_find(seed: u64, p in 2usize..18, on_demand: bool, upc: bool) {
        let (correlations, alpha, control) = (correlations(seed, p, on_demand), 0.2, Control::default());
        let procedure = if upc { Procedure::Upc } else { Procedure::Pc };
        let run = |test: &dyn Test| {
            let levels = learn(test, procedure, None, &control).unwrap();
            let graphs: Vec<_> = (0..p).map(|order| levels.edges_after(order)).collect();
            (graphs, levels.weakest_tests(test, &control).unwrap())
        };
        let fast = run(&Gaussian::new(&correlations, alpha));
        let plain = run(&AtLevel { source: &OneAtATime(&correlations), alpha });
        prop_assert_eq!(fast.0, plain.0);
        for (a, b) in fast.1.into_iter().zip(plain.1) {
            prop_assert!((a.unwrap().correlation - b.unwrap().correlation).abs() < 1e-10);
        }
    }

    #[test]
    fn two_edges_at_a_vertex_share_a_block_if_a_cycle_holds_both(joined in prop::collection::vec(prop::bool::weighted(0.25), 81)) {
        let later: Vec<Vec<u32>> = (0..9).map(|a| (a + 1..9).filter(|b| joined[(9 * a + b) as usize]).collect()).collect();
        let graph = symmetric(&later);
        let blocks = Blocks::new(9, |v| graph[v].iter().map(|&w| w as Vertex));
        for (v, around) in graph.iter().enumerate() {
            for (a, b) in around.iter().flat_map(|&a| around.iter().map(move |&b| (a as Vertex, b as Vertex))) {
                prop_assert_eq!(blocks.of(v, a) == blocks.of(b, v), connected(&graph, a, b, v));
            }
        }
    }
}
