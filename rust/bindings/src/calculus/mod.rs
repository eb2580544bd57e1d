//! Graphs and the questions that are asked of them.

mod native;

use pyo3::prelude::*;

pub use native::NativeGraph;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<NativeGraph>()
}
