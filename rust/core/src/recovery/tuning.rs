//! The tuned numbers of `recover`, each with its source.
//!
//! "Simulation" means that a few values were tried on sparse graphs, dense DAGs and strongly correlated
//! trees. `benches/ablation.py name=value` tries another. The other files have only the sizes of their
//! tables, and the budget.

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

    /// The smallest mean of an edge's z. Weaker edges cannot be told from none. Simulation.
    weakest_z = 2.0,
    /// Edges with a smaller z are seldom candidates, so their number is inferred from the others. Simulation.
    counted_z = 2.375,
    /// Before the data, weaker correlations than this are expected to be rarer. Cohen's medium effect.
    usual_correlation = 0.3,
    /// The weight of that expectation, in edges. Simulation.
    expected_edges = 2.0,
    /// The prior standard deviation of each term for degree in the log odds. A weak prior.
    degree_deviation = 2.0,
    /// The same for closeness, and for the intercept.
    closeness_deviation = 2.0,
    /// The prior chance that the plain correlation speaks for an edge that has no other route. Simulation.
    marginal_chance = 0.5,
    /// The most predictors of a regression, which also gets at most half the rows. Limits the cost.
    most_given = 64.0,
    /// The most edges that a search for another route follows. Limits the cost.
    search_width = 32.0,

    // The candidates.

    /// How many pairs a variable may propose in each screen of correlations or residuals. Simulation.
    screened = 10.0,
    /// A screened pair is as strong as the best this many of a variable's are by chance. Simulation.
    by_chance = 4.0,
    /// The z from which a pair with a common neighbor is proposed: the 5% level.
    two_step_z = 2.0,
    /// A candidate that is less probable after a round is dropped, until it is proposed again. Simulation.
    negligible = 0.002,
    /// Rounds end once one finds less than this share of the edges. Simulation.
    settled = 0.02,
    /// Screens of residuals end once one alone finds less than this share of the edges. Simulation.
    fruitful = 0.005,

    // The sampler.

    /// Independent chains, which run side by side. Two show what one chain's mode would hide.
    chains = 2.0,
    /// One chain goes on alone once they differ on fewer pairs than this share of the edges. Simulation.
    contested = 0.005,
    /// The sweeps of a round, of which the last visits all pairs. Simulation.
    round_sweeps = 2.0,
    /// The last stage makes this many visits for each candidate. Simulation.
    visits = 3.0,
    /// Candidates past this many add half as many visits, which loses no accuracy there. Simulation.
    many_candidates = 10_000.0,
    /// A small problem admits this many pairs by chance, and gets the visits of this many: milliseconds.
    least_candidates = 2400.0,
    /// A pair whose chance changes by this much between visits is visited in every sweep, and one whose
    /// chance changes by half as much in every other. Simulation.
    precision = 0.1,
    /// Earlier changes count by this factor less with each visit. Simulation.
    memory = 0.7,
    /// A draw against the odds counts as a change, by this multiple of its distance from the chance. Simulation.
    surprise = 0.15,
    /// In the last stage, one sweep of this many visits all pairs. Limits the cost.
    rest = 8.0,
    /// Two candidates are rivals if their squared t, given the other neighbors, is over this: the 2% level.
    rival_overlap = 5.0,
    /// A rival whose log likelihood is this far under the edge's is passed over: odds of 1 to 400.
    rival_deficit = 6.0,

    // The cut.

    /// By default no less probable edge is kept, and the first few need more. Keeps noise quiet.
    least_probable = 0.4,
    /// For `fdr`, each chance of being false is raised to this power: a margin for the estimated prior
    /// and the short chains. `benches/accuracy.py` checks the rates.
    margin = 0.65,
    /// The default with regulators, where dependence among the targets passes for weak edges. The usual level.
    fdr_with_regulators = 0.05,
}
