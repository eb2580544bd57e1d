//! Background knowledge, FCI and RFCI.

use ancestral_core::Vertex;
use ancestral_core::discovery::knowledge::{Knowledge, Pair, Statements};
use pyo3::prelude::*;

use crate::runtime::inline;

#[pyclass(frozen, module = "ancestral._core.fci")]
pub struct NativeKnowledge {
    pub knowledge: Knowledge,
}

#[pymethods]
impl NativeKnowledge {
    #[new]
    fn new(
        labels: &Bound<'_, PyAny>,
        tiers: Vec<Vec<Vertex>>,
        not_causes: Vec<Pair>,
        causes: Vec<Pair>,
        not_adjacent: Vec<Pair>,
    ) -> PyResult<Self> {
        let (vertices, statements) = (labels.len()?, Statements { tiers, not_causes, causes, not_adjacent });
        inline(labels, || Ok(Self { knowledge: Knowledge::new(vertices, &statements)? }))
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<NativeKnowledge>()
}
