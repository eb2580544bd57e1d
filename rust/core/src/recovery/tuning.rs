//! Every number of `recover` that is a choice, with its source.
//!
//! "Ablation" means that `benches/ablation.py` shows what the number buys, and can try other values.

use crate::{Error, Result};

macro_rules! tuning {
    ($($(#[$doc:meta])* $name:ident = $value:expr,)*) => {
        #[derive(Clone, Copy, Debug)]
        pub struct Tuning { $($(#[$doc])* pub $name: f64,)* }

        impl Default for Tuning {
            fn default() -> Self {
                Self { $($name: $value,)* }
            }
        }

        impl Tuning {
            pub fn set(&mut self, name: &str, value: f64) -> Result<()> {
                match name {
                    $(stringify!($name) => self.$name = value,)*
                    _ => return Err(Error::data(format!("recover has no number called {name}"), [])),
                }
                Ok(())
            }
        }
    };
}

tuning! {
    // The model.

    /// The smallest mean of an edge's z. Weaker edges cannot be told from none. Ablation.
    weakest_z = 2.0,
    /// Edges with a smaller z are seldom candidates, so their number is inferred from the others. Ablation.
    counted_z = 2.375,
    /// The weight, in edges, of the even mixture toward which the effect sizes are shrunk. Ablation.
    even_edges = 2.0,
    /// The prior standard deviation of the log odds of a distant pair, around one edge a variable. Weak.
    density_deviation = 2.0,
    /// The same for each term for degree, around 0. Ablation.
    degree_deviation = 2.0,
    /// The same for closeness.
    closeness_deviation = 2.0,
    /// The prior chance that the plain correlation speaks for an edge that has no other route. Ablation.
    marginal_chance = 0.5,
    /// The most predictors of a regression, which also gets at most half the rows. Limits the cost.
    most_given = 64.0,
    /// The most edges that a search for another route follows. Limits the cost.
    search_width = 96.0,

    // The candidates.

    /// How many pairs a variable may propose in each screen of correlations or residuals. Ablation.
    screened = 10.0,
    /// A screened pair is as strong as the best this many of a variable's are by chance. Ablation.
    by_chance = 4.0,
    /// The z from which a pair with a common neighbor is proposed: the 5% level. Ablation.
    two_step_z = 2.0,
    /// A candidate that is less probable after a round is dropped, until it is proposed again. Ablation.
    negligible = 0.002,
    /// Rounds end once one finds less than this share of the edges. Ablation.
    settled = 0.02,

    // The sampler.

    /// Independent chains, which run side by side. Two show what one chain's mode would hide; ablation.
    chains = 2.0,
    /// Sweeps of the doubtful pairs in each round, between its two full sweeps. Ablation.
    round_sweeps = 1.0,
    /// The last stage makes this many visits for each candidate. Ablation.
    visits = 8.0,
    /// A small problem admits this many pairs by chance, and gets the visits of this many: milliseconds.
    least_candidates = 2400.0,
    /// A pair is in doubt once its probability is this far from 0 and 1. Ablation.
    doubt = 0.03,
    /// Pairs that are not in doubt are visited in one sweep of this many. Ablation.
    rest = 8.0,
    /// Two candidates are rivals if their squared t, given the other neighbors, is over this. Ablation.
    rival_overlap = 5.0,
    /// A rival whose log likelihood is this far under the edge's is passed over: odds of 1 to 400.
    rival_deficit = 6.0,

    // The cut.

    /// By default no less probable edge is kept, however little else is found. Keeps noise quiet.
    least_probable = 1.0 / 3.0,
    /// For `fdr`, each chance of being false is raised to this power: a margin for the estimated prior
    /// and the short chains. `benches/accuracy.py` checks the rates.
    margin = 0.8,
}
