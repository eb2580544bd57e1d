//! Independence read off a graph by m-separation.

use std::cell::RefCell;

use smallvec::SmallVec;

use super::test::{Outcome, PairTest};
use crate::graph::Graph;
use crate::separation::{Scratch, Separation};
use crate::{Result, Vertex};

pub struct Oracle {
    separation: Separation,
    /// The graph's vertex for each variable.
    observed: Vec<Vertex>,
}

impl Oracle {
    pub fn new(graph: &Graph, observed: Vec<Vertex>, selected: &[Vertex]) -> Result<Self> {
        Ok(Self { separation: Separation::new(graph, selected)?, observed })
    }
}

impl PairTest for Oracle {
    fn vertex_count(&self) -> usize {
        self.observed.len()
    }

    fn test(&self, x: Vertex, y: Vertex, given: &[Vertex]) -> Result<Option<Outcome>> {
        thread_local!(static SCRATCH: RefCell<Scratch> = RefCell::default());
        let given: SmallVec<[Vertex; 16]> = given.iter().map(|&v| self.observed[v]).collect();
        let (x, y) = ([self.observed[x]], [self.observed[y]]);
        let separated =
            SCRATCH.with_borrow_mut(|scratch| self.separation.separated(scratch, &x, &y, &given))?;
        Ok(Some(Outcome::of_p_value(f64::from(separated))))
    }

    fn cost(&self) -> f64 {
        200.0 + 10.0 * self.observed.len() as f64
    }

    fn obeys_t_set_rule(&self) -> bool {
        true
    }
}
