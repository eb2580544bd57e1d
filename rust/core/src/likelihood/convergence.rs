//! When a linearly converging iteration may stop, and how far it should overshoot meanwhile.

/// Sweeps over which the rate of convergence is measured.
const WINDOW: usize = 6;
/// Steps that have stopped shrinking are rounding error if their squared length is under this.
const ROUNDING: f64 = 1e-13;

/// Follows the squared lengths of the steps of successive sweeps.
///
/// Both fitting iterations minimize a quadratic at each step, so any multiple of that step between 0 and 2
/// still raises the likelihood. The multiple follows Young's rule for successive over-relaxation.
#[derive(Clone)]
pub struct Convergence {
    tolerance: f64,
    pub sweeps: usize,
    pub relaxation: f64,
    previous: f64,
    at_window_start: f64,
}

impl Convergence {
    /// `tolerance` bounds the squared distance that is left to the limit.
    pub fn new(tolerance: f64) -> Self {
        Self {
            tolerance,
            sweeps: 0,
            relaxation: 1.0,
            previous: f64::INFINITY,
            at_window_start: f64::INFINITY,
        }
    }

    /// For an iteration whose next steps cannot be compared with the last. It keeps the count and the
    /// relaxation.
    pub fn interrupted(self) -> Self {
        Self { previous: f64::INFINITY, at_window_start: f64::INFINITY, ..self }
    }

    /// Records a sweep, and says whether the iteration has converged.
    pub fn reached(&mut self, step: f64) -> bool {
        self.sweeps += 1;
        let rate = (step / self.previous).sqrt();
        self.previous = step;
        if rate < 1.0 && step <= self.tolerance * (1.0 - rate).powi(2) {
            return true;
        }
        if self.sweeps.is_multiple_of(WINDOW) {
            let rate = (step / self.at_window_start).powf(0.5 / WINDOW as f64);
            self.at_window_start = step;
            if rate >= 1.0 {
                return step < ROUNDING;
            }
            if rate > (self.relaxation - 1.0).powf(0.6) {
                let unrelaxed = (rate + self.relaxation - 1.0).powi(2) / (rate * self.relaxation.powi(2));
                self.relaxation = (2.0 / (1.0 + (1.0 - unrelaxed).max(0.0).sqrt())).min(1.95);
            }
        }
        false
    }
}
