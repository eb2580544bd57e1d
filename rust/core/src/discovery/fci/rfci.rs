//! RFCI's checks, which make each orientation sound without the Possible-D-SEP stage.

use itertools::Itertools;
use rayon::prelude::*;

use super::skeleton::{Searched, Set, Skeleton};
use crate::discovery::knowledge::Pair;
use crate::independence::Test;
use crate::{Control, Result, Vertex};

/// Removes each edge of an unshielded triple whose ends are independent given the triple's separator less its
/// middle, until there is none.
pub(super) fn check_triples(skeleton: &mut Skeleton, control: &Control) -> Result<()> {
    loop {
        let graph = &skeleton.graph;
        control.begin("triples", graph.vertex_count());
        let around = |b: Vertex| {
            let (mut removals, ends) = (Vec::new(), graph.linked(b, |_| true).collect_vec());
            for (&a, &c) in ends.iter().tuple_combinations().filter(|&(&a, &c)| !graph.adjacent(a, c)) {
                control.check()?;
                let Some(mut given) = skeleton.separator(a, c) else { continue };
                given.retain(|w| *w != b);
                for end in [a, c] {
                    if !given.is_empty() && skeleton.test.independent(end, b, &given)? {
                        removals.extend(removal(skeleton, (end, b), &given, control)?);
                    }
                }
            }
            control.advance(1).map(|()| removals)
        };
        let removals = graph.vertices().into_par_iter().map(around).collect::<Result<Vec<_>>>()?.concat();
        if removals.is_empty() {
            return Ok(());
        }
        skeleton.remove(removals);
    }
}

/// The first edge of a discriminating path that a subset of the separator of the path's ends removes.
pub(super) fn check_path(
    skeleton: &Skeleton,
    path: &[Vertex],
    control: &Control,
) -> Result<Option<(Pair, Set)>> {
    let given = skeleton.separator(path[0], path[path.len() - 1]).unwrap_or_default();
    path.iter()
        .copied()
        .tuple_windows()
        .find_map(|pair| removal(skeleton, pair, &given, control).transpose())
        .transpose()
}

fn removal(
    skeleton: &Skeleton,
    (a, b): Pair,
    within: &[Vertex],
    control: &Control,
) -> Result<Option<(Pair, Set)>> {
    let candidates = within.iter().copied().filter(|&w| w != a && w != b).collect_vec();
    Ok(match skeleton.search(a, b, &candidates, control)? {
        Searched::Separator(set) => Some(((a, b), set)),
        Searched::Kept(_) => None,
    })
}
