//! The extension module `ancestral._core`: it converts arguments, releases the GIL and maps errors.

mod calculus;
mod data;
mod fci;
mod learning;
mod likelihood;
mod numeric;
mod runtime;
mod search;
mod tables;

use pyo3::prelude::*;

/// The engine makes many small lists on several threads, on which the system's allocator spends a fifth
/// of the time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Register = fn(&Bound<'_, PyModule>) -> PyResult<()>;

#[pymodule]
fn _core(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    let parts: [(&str, Register); 8] = [
        ("calculus", calculus::register),
        ("data", data::register),
        ("fci", fci::register),
        ("learning", learning::register),
        ("likelihood", likelihood::register),
        ("numeric", numeric::register),
        ("search", search::register),
        ("tables", tables::register),
    ];
    for (name, register) in parts {
        let part = PyModule::new(module.py(), name)?;
        register(&part)?;
        module.add_submodule(&part)?;
    }
    Ok(())
}
