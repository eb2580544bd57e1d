//! What one round hands to the next.

use rayon::prelude::*;

use super::candidates::{Candidates, Pair};
use super::chain::Chain;
use super::coloring::Coloring;
use super::problem::{GRAIN, Problem};
use super::record::Record;
use crate::{Control, Result};

/// What the last round made of a pair.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Standing {
    New,
    Unlikely,
    Likely,
}

pub(super) struct Carried {
    pairs: Vec<(Pair, Standing)>,
    /// For each chain, each pair's sign and record.
    chains: Vec<Vec<(i8, Record)>>,
}

impl Carried {
    pub(super) fn empty(chains: usize) -> Self {
        Self { pairs: Vec::new(), chains: vec![Vec::new(); chains] }
    }

    /// The candidates that are not negligible, or that a chain holds.
    pub(super) fn after_round(
        problem: &Problem,
        candidates: &Candidates,
        chains: &[Chain],
        probabilities: &[f64],
    ) -> Self {
        let is_kept = |&pair: &usize| {
            probabilities[pair] > problem.tuning.negligible
                || chains.iter().any(|chain| chain.state.signs[pair] != 0)
        };
        let kept: Vec<usize> =
            (0..probabilities.len()).into_par_iter().with_min_len(GRAIN).filter(is_kept).collect();
        let kept = || kept.par_iter().with_min_len(GRAIN);
        let standing =
            |pair: usize| if probabilities[pair] > 0.5 { Standing::Likely } else { Standing::Unlikely };
        Self {
            pairs: kept().map(|&pair| (candidates.pairs[pair], standing(pair))).collect(),
            chains: chains.iter().map(|chain| kept().map(|&pair| chain.carried(pair)).collect()).collect(),
        }
    }

    pub(super) fn pair_count(&self) -> usize {
        self.pairs.len()
    }

    pub(super) fn chain_count(&self) -> usize {
        self.chains.len()
    }

    /// Adds pairs, each with the sign of its edge or 0.
    pub(super) fn extend(&mut self, new: impl IndexedParallelIterator<Item = (Pair, i8)> + Clone) {
        self.pairs.par_extend(new.clone().map(|(pair, _)| (pair, Standing::New)));
        for own in &mut self.chains {
            own.par_extend(new.clone().map(|(_, sign)| (sign, Record::new())));
        }
    }

    /// The pairs by color, their standings, and the place that each has here.
    pub(super) fn candidates<'a>(&self, problem: &Problem<'a>) -> (Candidates<'a>, Vec<Standing>, Vec<u32>) {
        let Coloring { order, colors } =
            Coloring::new(problem.vertex_count(), self.pairs.iter().map(|(pair, _)| pair.vertices()));
        let (pairs, standings) =
            order.par_iter().with_min_len(GRAIN).map(|&place| self.pairs[place as usize]).unzip();
        (Candidates::new(problem.correlations, pairs, colors), standings, order)
    }

    /// The chains, where they left off.
    pub(super) fn into_chains<'a>(
        self,
        problem: &'a Problem<'a>,
        candidates: &'a Candidates<'a>,
        places: &[u32],
        seeds: Vec<u64>,
        control: &Control,
    ) -> Result<Vec<Chain<'a>>> {
        let start = |(own, seed): (Vec<(i8, Record)>, u64)| {
            let start = places.par_iter().with_min_len(GRAIN).map(|&place| own[place as usize]).unzip();
            drop(own);
            Chain::new(problem, candidates, start, seed, control)
        };
        self.chains.into_par_iter().zip(seeds).map(start).collect()
    }
}
