//! Independence tests, the level-wise engine and `recover`.

mod levels;
mod recovery;
mod test;

use pyo3::prelude::*;

pub use test::{NativeTest, evidence};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<NativeTest>()?;
    module.add_class::<levels::NativeLevels>()?;
    module.add_function(wrap_pyfunction!(recovery::recover, module)?)?;
    module.add_function(wrap_pyfunction!(levels::learn, module)?)
}
