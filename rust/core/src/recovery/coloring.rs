//! An edge coloring of the candidates. Pairs of one color share no end, so they can be visited at once.

use std::ops::Range;

use crate::Vertex;

pub(super) struct Coloring {
    /// The pairs' indices by color, and within a color as they were given.
    pub order: Vec<u32>,
    /// Where each color lies in `order`.
    pub colors: Vec<Range<usize>>,
}

impl Coloring {
    /// Each pair takes the first color after those of the earlier pairs at its ends. So every vertex meets
    /// its pairs in the order in which they are given.
    pub(super) fn new(vertices: usize, pairs: impl Iterator<Item = [Vertex; 2]>) -> Self {
        let (mut next, mut sizes) = (vec![0u32; vertices], Vec::new());
        let color = |[a, b]: [Vertex; 2]| {
            let color = next[a].max(next[b]);
            (next[a], next[b]) = (color + 1, color + 1);
            sizes.resize(sizes.len().max(color as usize + 1), 0);
            sizes[color as usize] += 1;
            color
        };
        let of_pairs: Vec<u32> = pairs.map(color).collect();
        let mut end = 0;
        let empty = |size: usize| {
            end += size;
            end - size..end - size
        };
        let (mut colors, mut order) = (Vec::from_iter(sizes.into_iter().map(empty)), vec![0; of_pairs.len()]);
        for (color, pair) in of_pairs.into_iter().zip(0..) {
            let range = &mut colors[color as usize];
            order[range.end] = pair;
            range.end += 1;
        }
        Self { order, colors }
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn colors_share_no_end_and_keep_each_vertex_s_order(pairs in prop::collection::vec([0..12usize, 0..12usize], 0..80)) {
            let pairs = pairs.into_iter().filter(|[a, b]| a != b).collect_vec();
            let Coloring { order, colors } = Coloring::new(12, pairs.iter().copied());
            prop_assert!(order.iter().copied().sorted().eq(0..pairs.len() as u32));
            prop_assert!(colors.iter().cloned().flatten().eq(0..pairs.len()));
            for color in colors {
                prop_assert!(order[color].iter().flat_map(|&pair| pairs[pair as usize]).all_unique());
            }
            for v in 0..12 {
                prop_assert!(order.iter().filter(|&&pair| pairs[pair as usize].contains(&v)).is_sorted());
            }
        }
    }
}
