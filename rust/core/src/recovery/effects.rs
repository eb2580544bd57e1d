//! The distribution of an edge's z: a mixture of normals, whose weights are estimated.
//!
//! The Bayes factor depends on z alone, so it is tabulated.

use super::tuning::Tuning;
use crate::numeric::inline_dot;

/// The table has z from −LIMIT to LIMIT in this many steps. Beyond it an edge is certain anyway.
const LIMIT: f64 = 16.0;
const STEPS: usize = 128;
/// The means rise evenly in their logarithms, from the weakest z to three quarters of the limit.
const SIZES: usize = 16;

/// A number for each component: the positive means, and then the negative ones.
type Components = [f64; 2 * SIZES];

fn shares(counts: Components) -> Components {
    let total: f64 = counts.iter().sum();
    counts.map(|count| count / total)
}

/// Where `z` lies in the table, in steps.
#[inline]
fn place(z: f64) -> f64 {
    ((z / LIMIT + 1.0) * (STEPS / 2) as f64).clamp(0.0, (STEPS as f64).next_down())
}

/// The expected number of edges at each z of the table.
#[derive(Clone)]
pub(super) struct Histogram(pub [f64; STEPS + 1]);

impl Default for Histogram {
    fn default() -> Self {
        Self([0.0; STEPS + 1])
    }
}

impl Histogram {
    #[inline]
    pub(super) fn add(&mut self, z: f64, edges: f64) {
        self.0[(place(z) + 0.5) as usize] += edges;
    }
}

#[derive(Clone)]
pub(super) struct Effects {
    /// Each component's density at each z of the table, times √2π.
    densities: Vec<Components>,
    weights: Components,
    /// The weights to start from and to shrink toward.
    expected: Components,
    /// The logarithm of the mixture's.
    log_densities: Vec<f64>,
}

impl Effects {
    pub(super) fn new(tuning: &Tuning, rows: f64) -> Self {
        let log_ratio = (0.75 * LIMIT / tuning.weakest_z).ln() / (SIZES - 1) as f64;
        let sizes: [f64; SIZES] =
            std::array::from_fn(|size| tuning.weakest_z * (log_ratio * size as f64).exp());
        let density = |z: f64, component: usize| {
            let mean = if component < SIZES { sizes[component] } else { -sizes[component - SIZES] };
            // A component's mean is spread by about the step to the next.
            let variance = 1.0 + (mean * log_ratio).powi(2);
            (-0.5 * (z - mean).powi(2) / variance).exp() / variance.sqrt()
        };
        let z = |step: usize| LIMIT * (2.0 * step as f64 / STEPS as f64 - 1.0);
        let densities = (0..=STEPS).map(|step| std::array::from_fn(|c| density(z(step), c))).collect();
        // The more rows there are, the fewer edges have a correlation that is barely detectable.
        let usual = tuning.usual_correlation * rows.sqrt();
        let expected = shares(std::array::from_fn(|c| (sizes[c % SIZES] / usual).min(1.0).powi(2)));
        let mut effects = Self { densities, weights: expected, expected, log_densities: Vec::new() };
        effects.set_weights(expected);
        effects
    }

    fn set_weights(&mut self, counts: Components) {
        self.weights = shares(counts);
        self.log_densities = self.densities.iter().map(|row| inline_dot(row, &self.weights).ln()).collect();
    }

    /// The log Bayes factor for an edge.
    #[inline]
    pub(super) fn log_factor(&self, z: f64) -> f64 {
        let place = place(z);
        let step = place as usize;
        let (below, above) = (self.log_densities[step], self.log_densities[step + 1]);
        0.5 * z * z + below + (above - below) * (place - step as f64)
    }

    /// One step of EM from the `edges` whose z is counted. The others are imputed from the mixture.
    /// Returns how many edges there are for each one that is counted.
    pub(super) fn estimate(&mut self, edges: &Histogram, tuning: &Tuning) -> f64 {
        let half = (place(tuning.counted_z) + 0.5) as usize - STEPS / 2;
        let unseen = STEPS / 2 + 1 - half..STEPS / 2 + half;
        let mixture: Vec<f64> = self.densities.iter().map(|row| inline_dot(row, &self.weights)).collect();
        let all: f64 = mixture.iter().sum();
        let seen = all - unseen.clone().map(|step| mixture[step]).sum::<f64>();
        let imputed = edges.0.iter().sum::<f64>() / seen;
        let mut counts = self.expected.map(|share| tuning.expected_edges * share);
        for (step, densities) in self.densities.iter().enumerate() {
            let scale = if unseen.contains(&step) { imputed } else { edges.0[step] / mixture[step] };
            for ((count, density), weight) in counts.iter_mut().zip(densities).zip(self.weights) {
                *count += scale * weight * density;
            }
        }
        self.set_weights(counts);
        all / seen
    }
}
