//! How much testing the engine may do, and what the next order is likely to take.
//!
//! The unit of work is one Fisher test in a vector kernel, about half a nanosecond. An order that would pass
//! the budget is not begun, and one that passes it unexpectedly is dropped whole. The work of an order does
//! not depend on the threads that share it, so neither does the order at which the engine stops.

use crate::independence::Test;
use crate::{Control, Error, Result};

/// The work that any problem may take.
const BASE_WORK: f64 = 2e10;
/// And the tests that it may run for each pair, so that size alone never exhausts the budget.
const TESTS_A_PAIR: f64 = 200.0;
/// The exhaustive procedure knows its tests beforehand, and is refused beyond this many.
const MOST_EXHAUSTIVE_TESTS: f64 = 1e11;

/// The work that `budget=1` allows, in the unit of `Test::cost`.
pub fn default_work(test: &dyn Test) -> f64 {
    BASE_WORK + TESTS_A_PAIR * test.cost() * binomial(test.vertex_count(), 2)
}

/// The number of ways to choose `chosen` of `count`.
pub fn binomial(count: usize, chosen: usize) -> f64 {
    (0..chosen).map(|i| count.saturating_sub(i) as f64 / (i + 1) as f64).product()
}

pub(super) struct Budget {
    left: f64,
    /// The last order's work over the tests that it planned. Tests of an edge end when the edge goes.
    work_a_planned_test: f64,
}

impl Budget {
    pub(super) fn new(work: f64) -> Self {
        Self { left: work, work_a_planned_test: 0.0 }
    }

    /// Runs an order of at most `planned` tests; `None` if it does not fit.
    pub(super) fn attempt<T>(
        &mut self,
        order: usize,
        planned: f64,
        control: &Control,
        run: impl FnOnce() -> Result<T>,
    ) -> Result<Option<T>> {
        if planned * self.work_a_planned_test > self.left {
            return Ok(None);
        }
        control.begin(format!("order {order}"), planned as usize);
        let Some((found, work)) = control.within(self.left, run)? else { return Ok(None) };
        self.left -= work;
        // Order 1 has kernels of its own, whose cost says little about the next order's.
        self.work_a_planned_test = if order == 1 { (work / planned).min(1.0) } else { work / planned };
        Ok(Some(found))
    }
}

/// Refuses to test every pair given every set of up to `last` others, if the tests are too many.
pub(super) fn check_exhaustive(vertices: usize, last: usize, control: &Control) -> Result<()> {
    let (others, limit) = (vertices.saturating_sub(2), control.budget(MOST_EXHAUSTIVE_TESTS));
    let mut total = binomial(vertices, 2);
    for order in 1..=last.min(others) {
        total += binomial(vertices, 2) * binomial(others, order);
        if total > limit {
            let text = format!(
                "exhaustive testing of {vertices} variables through order {order} takes {total:.1e} tests, and \
                 the budget is {limit:.0e}; pass max_order={}, or a larger budget",
                order - 1
            );
            return Err(Error::data(text, []));
        }
    }
    Ok(())
}
