//! Background knowledge.

use ancestral_core::Vertex;
use ancestral_core::discovery::knowledge::{Knowledge, Pair, Statements};
use pyo3::prelude::*;

use crate::runtime::Job;

#[pyclass(frozen, module = "ancestral._core.search")]
pub struct NativeKnowledge {
    pub knowledge: Knowledge,
}

#[pymethods]
impl NativeKnowledge {
    #[new]
    fn new(
        tiers: Vec<Vec<Vertex>>,
        not_causes: Vec<Pair>,
        causes: Vec<Pair>,
        not_adjacent: Vec<Pair>,
        adjacent: Vec<Pair>,
        exogenous: Vec<Vertex>,
        job: Job,
    ) -> PyResult<Self> {
        let vertices = job.labels.len()?;
        let statements = Statements { tiers, not_causes, causes, not_adjacent, adjacent, exogenous };
        let knowledge = job.run_unless(statements.causes.len() < 1000, |control| {
            Knowledge::new(vertices, &statements, control)
        })?;
        Ok(Self { knowledge })
    }

    fn cause_forbidden(&self, a: Vertex, b: Vertex) -> bool {
        self.knowledge.cause_forbidden(a, b)
    }
}
