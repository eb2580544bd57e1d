//! How large real edges' z-statistics are, and of which sign, estimated from the data.

/// Statistics are tabulated in steps of this, up to `LARGEST`.
const STEP: f64 = 0.1;
const LARGEST: f64 = 12.0;
const BINS: usize = (LARGEST / STEP) as usize + 1;
const SIZES: usize = 7;
const WEAKEST: f64 = 2.5;

/// An edge's z is normal around one of a few sizes. Weaker edges could not be told from none, so the
/// prior does not count them.
pub(super) struct Effects {
    /// For each size, the ratio of its density at each tabulated z to the standard normal's.
    ratios: Vec<[f64; SIZES]>,
    shares: [f64; SIZES],
    /// For negative and positive edges, the log of their share over one half.
    log_signs: [f64; 2],
    log_ratios: Vec<f64>,
}

impl Effects {
    pub(super) fn new() -> Self {
        let ratio = |bin: usize, size: usize| {
            let (z, mean) = (bin as f64 * STEP, WEAKEST * 1.3f64.powi(size as i32));
            let variance = 1.0 + (0.12 * mean).powi(2);
            let density = |centre: f64| (z * z / 2.0 - (z - centre).powi(2) / (2.0 * variance)).exp();
            (density(mean) + density(-mean)) / (2.0 * variance.sqrt())
        };
        let ratios = (0..BINS).map(|bin| std::array::from_fn(|size| ratio(bin, size))).collect();
        let mut effects =
            Self { ratios, shares: [1.0 / SIZES as f64; SIZES], log_signs: [0.0; 2], log_ratios: Vec::new() };
        effects.tabulate();
        effects
    }

    /// The log of the Bayes factor for an edge.
    pub(super) fn log_ratio(&self, z: f64) -> f64 {
        let position = z.abs().min(LARGEST - STEP / 2.0) / STEP;
        let (below, above) = (self.log_ratios[position as usize], self.log_ratios[position as usize + 1]);
        let beyond = (z * z - LARGEST * LARGEST).max(0.0) / 2.0;
        below + position.fract() * (above - below) + beyond + self.log_signs[usize::from(z > 0.0)]
    }

    /// A few steps of EM, from each pair's z and probability.
    pub(super) fn update(&mut self, pairs: impl Iterator<Item = (f64, f64)>) {
        let (mut masses, mut signs) = ([0.0; BINS], [5.0; 2]);
        for (z, probability) in pairs {
            masses[(z.abs().min(LARGEST) / STEP).round() as usize] += probability;
            signs[usize::from(z > 0.0)] += probability;
        }
        for _ in 0..3 {
            let mut counts = [0.5; SIZES];
            for (mass, ratios) in masses.iter().zip(&self.ratios) {
                let scale = mass / self.mixed(ratios);
                (0..SIZES).for_each(|size| counts[size] += scale * self.shares[size] * ratios[size]);
            }
            self.shares = counts.map(|count| count / counts.iter().sum::<f64>());
        }
        self.log_signs = signs.map(|count| (2.0 * count / (signs[0] + signs[1])).max(0.04).ln());
        self.tabulate();
    }

    fn mixed(&self, ratios: &[f64; SIZES]) -> f64 {
        self.shares.iter().zip(ratios).map(|(share, ratio)| share * ratio).sum()
    }

    fn tabulate(&mut self) {
        self.log_ratios = self.ratios.iter().map(|ratios| self.mixed(ratios).ln()).collect();
    }
}
