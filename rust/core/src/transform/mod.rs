//! Form-MAG, completion, orientation rules and Markov equivalence.
