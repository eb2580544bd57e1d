//! `recover`: low-order uPC, then a repair stage that adds and drops edges.
//!
//! Each candidate pair gets a log odds: the evidence of its test given the rest of the graph, plus a
//! prior term. That is an extended BIC whose penalty is estimated from the data. Sweeps update the pairs,
//! strongest first, and between sweeps the residuals are screened for pairs that are not candidates yet.

mod belief;
mod candidates;
mod conditioning;
mod effects;
mod evidence;
mod forest;
mod network;
mod prior;
mod routes;

use rayon::prelude::*;

use self::belief::{Belief, Pair, neighbors};
use self::evidence::Tester;
use crate::moments::Correlations;
use crate::{Control, Result, Vertex};

/// The residuals are screened at least and at most this often, with this many sweeps after each time.
const FEWEST_SCREENS: usize = 2;
const MOST_SCREENS: usize = 6;
const SWEEPS: usize = 3;
/// Screening ends once it adds less than this share to the edges.
const SETTLED: f64 = 0.04;
/// By default no less probable edge is kept, however little else is found.
const LEAST_PROBABLE: f64 = 1.0 / 3.0;

/// For `fdr`, each chance of being false is raised to this power, as a margin for the estimated prior.
const DOUBT: f64 = 0.8;

/// An edge with its evidence.
#[derive(Clone, Copy, Debug)]
pub struct Found {
    pub a: u32,
    pub b: u32,
    pub partial_correlation: f64,
    pub log_odds: f64,
}

/// The concentration graph. `factors` is how many principal components were removed from the data, and
/// `skewness` is each variable's or empty. Edges are chosen for a false discovery rate of `fdr`, or else
/// for the best expected F1.
pub fn recover(
    correlations: &Correlations,
    skewness: &[f64],
    factors: usize,
    fdr: Option<f64>,
    control: &Control,
) -> Result<Vec<Found>> {
    let p = correlations.vertex_count();
    if p < 2 {
        return Ok(Vec::new());
    }
    // Removing k components leaves all pairs slightly correlated, by about √k / p. That counts as noise.
    let rows = (correlations.rows().recip() + 4.0 * factors as f64 / (p * p) as f64).recip().max(4.0);
    let tester = Tester { correlations, rows, skewness, strict: fdr.is_some() };
    let mut belief = Belief::new(p, candidates::first(&tester, control)?);
    for screens in 0..=MOST_SCREENS {
        let before = belief.certain_edges();
        if screens > 0 {
            belief.add_rivals(candidates::at_hubs(&tester, &belief.pairs, control)?);
            belief.pairs.extend(candidates::residual(
                &tester,
                &belief.pairs,
                screens > FEWEST_SCREENS,
                control,
            )?);
        }
        for sweep in 0..SWEEPS + usize::from(screens == 0) {
            // A new pair's turn follows its screened strength at first, and then its test.
            if sweep < 2 {
                belief.put_strongest_first();
            }
            belief.sweep(&tester, sweep == 0 || (screens == 0 && sweep < SWEEPS), control)?;
            belief.estimate_prior();
        }
        if screens >= FEWEST_SCREENS && belief.certain_edges() as f64 <= (1.0 + SETTLED) * before as f64 {
            break;
        }
    }
    let chosen = choose(belief.pairs, fdr);
    let neighbors = neighbors(p, chosen.iter());
    let found = |&Pair { a, b, log_odds, .. }: &Pair| {
        let partial_correlation = tester.partial_correlation(&neighbors, a as Vertex, b as Vertex);
        control.check().map(|()| Found { a, b, partial_correlation, log_odds })
    };
    chosen.par_iter().map(found).collect()
}

fn choose(mut pairs: Vec<Pair>, fdr: Option<f64>) -> Vec<Pair> {
    pairs.par_sort_by(|x, y| y.log_odds.total_cmp(&x.log_odds));
    let all: f64 = pairs.iter().map(|pair| pair.probability).sum();
    let (mut count, mut real, mut unreal) = (0.0, 0.0, 0.0);
    let worthwhile = |pair: &Pair| {
        (count, real) = (count + 1.0, real + pair.probability);
        unreal += (1.0 - pair.probability).powf(DOUBT);
        match fdr {
            Some(rate) => unreal <= rate * count,
            // An edge raises the expected F1 if its probability is over half of that F1.
            None => pair.probability > (real / (count + all)).max(LEAST_PROBABLE),
        }
    };
    pairs.into_iter().take_while(worthwhile).collect()
}
