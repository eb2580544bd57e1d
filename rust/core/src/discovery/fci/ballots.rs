//! Counts the subsets of some vertices that separate a pair.

use smallvec::{SmallVec, smallvec};

use super::budget::largest_size;
use crate::independence::{Test, critical_correlation};
use crate::moments::Correlations;
use crate::numeric::DETERMINED;
use crate::{Control, Result, Vertex};

/// Up to this many voters use all their subsets. More use the sizes that keep to as many subsets.
const FULL: usize = 10;
pub(super) const MOST_SUBSETS: f64 = (1 << FULL) as f64;

/// How many sets separate a pair, and how many of them hold each vertex. A vertex may be listed twice.
#[derive(Default)]
pub(super) struct Votes {
    pub total: usize,
    pub holding: SmallVec<[(Vertex, usize); 16]>,
}

pub(super) struct Ballots<'a> {
    test: &'a dyn Test,
    max_order: usize,
    /// For Fisher's z: the correlations, and the square of the critical one at each order with all the rows.
    gaussian: Option<(&'a Correlations, Vec<f64>)>,
}

impl<'a> Ballots<'a> {
    pub fn new(test: &'a dyn Test, correlations: Option<&'a Correlations>, max_order: usize) -> Self {
        let limits = |rows| limits(test.alpha(), FULL.min(max_order), |_| rows);
        Self { test, max_order, gaussian: correlations.map(|all| (all, limits(all.most_rows()))) }
    }

    /// Adds the subsets of `voters` that separate `a` and `c` to `votes`.
    pub fn count(
        &self,
        a: Vertex,
        c: Vertex,
        voters: &[Vertex],
        votes: &mut Votes,
        control: &Control,
    ) -> Result<()> {
        let first = votes.holding.len();
        votes.holding.extend(voters.iter().map(|&v| (v, 0)));
        let holding = &mut votes.holding[first..];
        votes.total += match &self.gaussian {
            Some((correlations, usual)) if voters.len() <= FULL => {
                let order: SmallVec<[Vertex; FULL + 2]> = [a, c].iter().chain(voters).copied().collect();
                let mut stack: SmallVec<[f64; 256]> = smallvec![0.0; (2..=order.len()).map(triangle).sum()];
                for (i, &v) in order.iter().enumerate() {
                    let row = stack[triangle(i)..].iter_mut().zip(&order[..=i]);
                    row.for_each(|(entry, &w)| *entry = correlations.get(v, w));
                }
                let fewest = correlations.pair_rows(a, c).min(correlations.test_rows(a, c, 0));
                let own = (fewest < correlations.most_rows()).then(|| {
                    let last = voters.len().min(usual.len() - 1);
                    limits(self.test.alpha(), last, |order| correlations.test_rows(a, c, order))
                });
                eliminate(&mut stack, own.as_ref().unwrap_or(usual), holding)
            }
            _ => {
                let mut separates =
                    |set: &[Vertex]| control.check().and_then(|()| self.test.independent(a, c, set));
                one_by_one(
                    &mut Vec::new(),
                    largest_size(voters.len(), MOST_SUBSETS).min(self.max_order),
                    holding,
                    &mut separates,
                )?
            }
        };
        control.check()
    }
}

/// The square of the critical correlation at each order up to the `last`.
fn limits(alpha: f64, last: usize, rows: impl Fn(usize) -> f64) -> Vec<f64> {
    (0..=last).map(|order| critical_correlation(alpha, rows(order), order).powi(2)).collect()
}

fn triangle(rows: usize) -> usize {
    rows * (rows + 1) / 2
}

/// `stack` starts with the lower triangle of the covariances that remain among the pair and the voters of
/// `holding`. Each subset costs one small rank-one update of the subset before it.
fn eliminate(stack: &mut [f64], limits: &[f64], holding: &mut [(Vertex, usize)]) -> usize {
    let (matrix, deeper) = stack.split_at_mut(triangle(holding.len() + 2));
    let (xx, xy, yy) = (matrix[0], matrix[1], matrix[2]);
    let mut total = usize::from((xx > DETERMINED) & (yy > DETERMINED) & (xy * xy <= limits[0] * xx * yy));
    for voter in 0..if limits.len() > 1 { holding.len() } else { 0 } {
        let (column, pivot) = matrix[triangle(voter + 2)..].split_at(voter + 2);
        let scale = if pivot[0] > DETERMINED { pivot[0].recip() } else { 0.0 };
        let mut entries = deeper.iter_mut().zip(&*matrix);
        for (i, &left) in column.iter().enumerate() {
            column[..=i]
                .iter()
                .zip(&mut entries)
                .for_each(|(right, (new, old))| *new = old - left * scale * right);
        }
        let found = eliminate(deeper, &limits[1..], &mut holding[..voter]);
        holding[voter].1 += found;
        total += found;
    }
    total
}

/// Tests `set` joined with each subset of at most `more` of the voters of `holding`.
fn one_by_one(
    set: &mut Vec<Vertex>,
    more: usize,
    holding: &mut [(Vertex, usize)],
    separates: &mut impl FnMut(&[Vertex]) -> Result<bool>,
) -> Result<usize> {
    let mut total = usize::from(separates(set)?);
    for voter in 0..if more > 0 { holding.len() } else { 0 } {
        set.push(holding[voter].0);
        let found = one_by_one(set, more - 1, &mut holding[..voter], separates)?;
        set.pop();
        holding[voter].1 += found;
        total += found;
    }
    Ok(total)
}
