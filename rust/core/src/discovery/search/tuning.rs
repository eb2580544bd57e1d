//! The tuned numbers of `search`, each with its source.
//!
//! "Simulation" means that a few values were tried on random DAGs with hidden variables, of the kind that
//! `benches/designs.py` makes. "Timing" means that it sets or estimates the time spent, and "Bound" that it
//! only keeps a rare case from taking long. The mix of proposals is in `sampler/proposals.rs`, beside the
//! proposals.

use super::annealing::Schedule;

// The candidate pairs.

/// Up to this many variables, every pair is a candidate. Timing.
pub const UNSCREENED: usize = 32;
/// A pair is a candidate if it would pay this share of an edge's penalty, and a forward regression goes on
/// while a step pays that share. Simulation.
pub const LENIENCE: f64 = 0.6;
pub const STEP_LENIENCE: f64 = 0.8;
/// How many of the best each regression puts forward, since the very best may stand in for another.
/// Simulation.
pub const NOMINEES: usize = 3;
/// Vertices with more parents than this don't make them all candidates of each other and of their children.
/// Bound.
pub const LARGEST_FAMILY: usize = 12;

// The sampler's prior.

/// The degrees of freedom that the weights between observed variables may have. Real data often have many
/// small effects and a few huge ones. The data choose among them.
pub const DEGREES: [i32; 3] = [2, 4, 8];
/// Weights at a hidden variable have light tails, and each pair of its children is charged for. Otherwise a
/// hidden near-copy of an observed variable is cheap, and it projects to a clique of false edges. Simulation.
pub const HIDDEN_DEGREES: i32 = 8;
pub const SIBLING_COST: f64 = 0.15;
/// The squared scale of the weights: in the first fits, and as a guess that counts as one weight. Simulation.
pub const FIRST_SPREAD: f64 = 0.5;
pub const GUESSED_SPREAD: f64 = 0.15;
/// It is at least this many squared standard errors. Laplace's approximation needs a wider prior than those.
pub const LEAST_SPREAD_IN_ERRORS: f64 = 8.0;
/// Weights at a hidden variable are taken to be like the others, or of this spread, as if so many had been
/// seen. Simulation.
pub const LEAST_HIDDEN_SPREAD: f64 = 0.15;
pub const BORROWED: f64 = 6.0;
/// A confounder of one pair needs two weights of 1 to correlate the errors by one half. With less, a DAG with
/// one more edge often wins over a true `<->`. Simulation, on other seeds than the benchmarks.
pub const LEAST_PAIR_SPREAD: f64 = 1.2;
/// The rate of edges is estimated as if so many more were absent. Among a few variables it would otherwise
/// rise with the edges that stand in for a confounder, until those were cheaper than the confounder.
/// Simulation.
pub const ABSENT_EDGES: f64 = 36.0;
/// The rates of hidden variables and of confounders of single pairs are estimated as if there were so many
/// more: for each observed variable, and in all. Simulation.
pub const EXTRA_HIDDEN_A_VARIABLE: f64 = 0.03;
pub const EXTRA_CONFOUNDERS: f64 = 0.75;
/// A hidden variable is charged for lacking the usual number of children of a vertex, up to this. Simulation.
pub const MOST_USUAL_CHILDREN: f64 = 2.0;

// The sampler's chains.

/// Timing.
pub const CHAINS: usize = 4;
pub const COOLING_STAGES: usize = 12;
pub const DRAWING_STAGES: usize = 10;
/// The last cooling stages are at the last temperature already. Simulation.
pub const SETTLING_STAGES: usize = 4;
/// A chain gives up to so many draws in a stage, and fewer where they would hold more variables than that.
/// Timing.
pub const MOST_DRAWS: usize = 5;
pub const DRAWN_VARIABLES: usize = 2500;
/// The steps of each chain: so many for each variable up to a total, and never under a few for each.
/// Simulation.
pub const STEPS_A_VARIABLE: f64 = 3000.0;
pub const MOST_STEPS: f64 = 3e5;
pub const FEWEST_STEPS_A_VARIABLE: f64 = 50.0;
/// The draws are taken a little warm, which helps the chains to cross between rival explanations, and the
/// chains start so much warmer. Simulation.
pub const LAST_TEMPERATURE: f64 = 1.2;
pub const HEAT: f64 = 1.0;
/// A chain is compared with the others of a team of so many. With one team, a wrong graph of the light tunnel
/// was sure for three seeds in eight; with two, for one. Simulations did not tell them apart.
pub const TEAM: usize = 2;
/// How far in log posterior a cooling chain may fall behind the best. Simulation.
pub const ALLOWED_LAG: f64 = 5.0;
pub const ALLOWED_LAG_A_VARIABLE: f64 = 0.15;
/// None is replaced after a stage in which the budget allowed less than this share of the steps. On simulated
/// markets and the light tunnel, 0.15 and 0.9 did alike.
pub const COMPARABLE_SHARE: f64 = 0.5;
/// An edit that was this far under the threshold before is rejected unfitted, but for one time in `RETRY`.
/// Simulation.
pub const MARGIN: f64 = 1.5;
pub const RETRY: u32 = 100;
/// An edit that elimination took back whole is remembered as losing this much, so that it is seldom fitted
/// again. Timing.
pub const FRUITLESS_LOSS: f64 = 5.0;
/// A pair whose edit lost less than this is listed for so many stages, and such pairs get this ratio of the
/// edits of single pairs. Simulation.
pub const PROMISING_LOSS: f64 = 6.5;
pub const PROMISING_STAGES: u8 = 3;
pub const PROMISING_RATIO: (u32, u32) = (5, 7);
/// With regimes, one in so many of the other pairs is a regime and a variable. Not tuned.
pub const PAIRS_A_TARGET: u32 = 4;
/// The most children that a new hidden variable takes from a neighborhood. Bound.
pub const MOST_CHILDREN: usize = 100;

// The sampler's fits.

/// A fit takes time in proportion to the cube of its parameters, so larger districts are not built. Bound.
pub const MOST_PARAMETERS: usize = 240;
/// A new hidden variable starts with this weight on each child. Simulation.
pub const FIRST_LOADING: f64 = 0.7;
/// Fisher scoring takes at most so many steps, and tries these shares of each. Bound.
pub const MOST_ITERATIONS: usize = 14;
pub const STEP_LENGTHS: [f64; 4] = [1.0, 0.35, 0.1, 0.02];
/// It stops if a step should gain less log posterior than the first; and after one that should have gained
/// less than the second, or did gain less than the third. All are small beside a Metropolis threshold.
pub const AT_THE_MODE: f64 = 0.05;
pub const LAST_STEP: f64 = 0.25;
pub const LEAST_PROGRESS: f64 = 0.02;
/// A fit is given up if so many times its predicted gain, plus so much, would not do: before its first step,
/// and later. Simulation.
pub const FIRST_SLACK: (f64, f64) = (4.0, 3.0);
pub const LATER_SLACK: (f64, f64) = (2.5, 2.0);
/// An edit has weakened an edge if less than this share of its weight is left. Simulation.
pub const WEAKENED: f64 = 0.6;
/// Wald's approximation is not used above this statistic, nor for a loading of less precision. Simulation.
pub const MOST_WALD: f64 = 50.0;
pub const LEAST_LOADING_PRECISION: f64 = 1.0 / 0.06;

// The sampler's budget, in about nanoseconds.

/// The work of a step apart from its fits, of a vertex in a search for paths, and of a vertex's prior.
/// Timing.
pub const STEP_WORK: f64 = 250.0;
pub const WALK_WORK: f64 = 8.0;
pub const PRIOR_WORK: f64 = 40.0;
/// The budget of each chain: so much for each planned step, and at least a total. Timing.
pub const STEP_ALLOWANCE: f64 = 2500.0;
pub const LEAST_WORK: f64 = 7e8;
/// With up to so many variables the budget is this, and beyond them it falls in proportion. Many hidden
/// variables among few observed ones form one district, in which steps cost the most and good ones are
/// rarest. Simulation.
pub const FEW_VARIABLES: f64 = 40.0;
pub const FEW_VARIABLES_WORK: f64 = 1.8e9;
/// The budget is said to have cut the search short if it left less than this share of the steps. A few costly
/// stages lose some steps in most searches. Simulation.
pub const NEARLY_ALL: f64 = 0.9;

// Selection.

/// Selection is believed if it gains this share of an edge's penalty. Simulation.
pub const SELECTION_GAIN: f64 = 0.4;
/// The effort of the look for an alternative explanation by hidden variables, and one in how many draws is
/// scored. Timing.
pub const ALTERNATIVE_EFFORT: f64 = 0.2;
pub const ALTERNATIVE_THINNING: usize = 17;
/// The most vertices that one move makes undirected. Bound.
pub const LARGEST_SELECTION: usize = 24;

// The consensus of the draws.

/// The rounds of edits times the edges stay under this, and the rounds between the bounds. Timing.
pub const CONSENSUS_EDGE_ROUNDS: usize = 100_000;
pub const CONSENSUS_ROUNDS: (usize, usize) = (12, 400);
/// A mark is worth stating if it is this probable. Half the F1 that one expects is the best choice for F1.
pub const MARK_PRICE: f64 = 0.45;
/// The same for both marks together. Simulation.
pub const EDGE_PRICE: f64 = 0.3;
/// How much an edit may worsen the fit, in units of deviance. Simulation.
pub const MOST_MISFIT: f64 = 8.0;

// The search by BIC.

/// Timing.
pub const BIC_CHAINS: usize = 2;
/// Simulation.
pub const OVER_ORDERS: Schedule = Schedule::Cooling { heat: 1.0, sweeps: 15 };
pub const OVER_MAGS: Schedule = Schedule::Cooling { heat: 0.35, sweeps: 4 };
/// Sweeps at temperature zero stop after so many, or once one gains under this share of an edge's penalty for
/// each variable. Timing.
pub const MOST_COLD_SWEEPS: usize = 8;
pub const LEAST_COLD_GAIN: f64 = 0.002;
/// The chance that a step which leaves the cost unchanged is taken. Simulation.
pub const DRIFT: f64 = 0.7;
/// Rounds in a row that must find nothing better. Simulation.
pub const PATIENCE: f64 = 3.0;
/// Up to so many variables every step is fitted, and there are so many times the rounds, since the user
/// expects the very optimum. Timing.
pub const TINY: usize = 7;
pub const TINY_EFFORT: f64 = 3.0;
/// With this many variables one round is usual; with half as many, four. Timing.
pub const ONE_ROUND: f64 = 70.0;
/// The rounds times the edges stay under this, and the rounds under `MOST_ROUNDS`. Timing.
pub const EDGE_ROUNDS: f64 = 1500.0;
pub const MOST_ROUNDS: f64 = 10.0;
/// Chains disagree if they end further apart than the penalty of an edge, and one more for this many
/// variables. Simulation.
pub const VARIABLES_AN_EDGE: f64 = 30.0;
/// Least squares understates what an edge is worth in a district, and may overstate it. So an edge is tried
/// at this share of its penalty, and its removal at this multiple. Simulation.
pub const TRIED_GAIN: f64 = 0.4;
pub const TRIED_LOSS: f64 = 2.0;
/// After a refit, a bidirected edge goes if it gains under this share of its penalty. Simulation.
pub const KEPT_SPOUSE_GAIN: f64 = 0.7;
/// Bidirected edges that meet may gain this share more together than apart. Simulation.
pub const INTERACTION: f64 = 0.3;
/// The most vertices that one move refits. Bound.
pub const MOST_REFITS: usize = 4;
/// A quick scorer judges a larger district by so many vertices around the change. Timing.
pub const REACH: usize = 24;
/// Over budget: that reach, the size past which a district doesn't grow, and the margin of an estimate in
/// edges. Timing.
pub const COARSE_REACH: usize = 6;
pub const COARSE_DISTRICT: usize = 12;
pub const COARSE_MARGIN: f64 = 0.2;

// Its list of the best classes.

/// The list reaches so many edges' penalties from the best, and so many more for each class that it holds for
/// a variable. Simulation.
pub const WINDOW: (f64, f64) = (0.25, 0.7);
/// The returns to listed models times the variables are about this, and the returns between the bounds.
/// Timing.
pub const RETURNS_TIMES_VARIABLES: f64 = 1000.0;
pub const RETURNS: (f64, f64) = (10.0, 200.0);
/// How many vertices are visited on each return. Timing.
pub const RETURN_VISITS: usize = 5;
/// This many classes are scored exactly, whatever that takes. Bound.
pub const FEWEST_CLASSES: usize = 3;
/// A list that reaches this distance in BIC from the best holds nearly all the weight. Kass and Raftery
/// (1995).
pub const ENOUGH_REACH: f64 = 2.0;

// Its budget. The unit is one member's update in a small district.

/// The work of making and judging a step, fits apart. Timing.
pub const STEP: f64 = 4.0;
/// In a district of this size a member's update takes twice as long. Timing.
pub const COSTLY_DISTRICT: f64 = 14.0;
/// A visit to a vertex usually takes under this much, times the square of the edges for each vertex. Timing.
pub const VISIT: f64 = 35.0;
/// The visits to each vertex that a chain, and the exact score of a listed model, may take. Timing.
pub const CHAIN_VISITS: f64 = 6.0;
pub const MODEL_VISITS: f64 = 0.1;
/// The limit on the work of a chain; in a large graph, on that of a visit. Timing.
pub const CHAIN_WORK: f64 = 5e5;
pub const LEAST_VISIT: f64 = 1000.0;
/// The share of those limits that goes to looking for selection before sampling. Timing.
pub const SELECTION_SHARE: f64 = 0.1;
/// Visits differ, so the work of this many may be spent in advance. Timing.
pub const ADVANCE: f64 = 20.0;
/// Visits are passed over while this many times their grants has been spent. Timing.
pub const OVERDRAFT: f64 = 2.0;
