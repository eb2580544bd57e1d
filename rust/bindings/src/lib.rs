//! The extension module `ancestral._core`: it converts arguments, releases the GIL and maps errors.

mod calculus;
mod centrality;
mod discovery;
mod independence;
mod levelwise;
mod likelihood;
mod moments;
mod numeric;
mod recovery;
mod runtime;
mod sandwich;
mod sparse;
mod tables;

use pyo3::prelude::*;

/// The engine makes many small lists on several threads, on which the system's allocator spends a fifth
/// of the time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Register = fn(&Bound<'_, PyModule>) -> PyResult<()>;

/// The GIL keeps `fork` from copying a lock on the thread pools while another thread holds it.
#[pymodule(gil_used = true)]
fn _core(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    let parts: [(&str, Register); _] = [
        ("calculus", calculus::register),
        ("centrality", centrality::register),
        ("fci", discovery::fci::register),
        ("independence", independence::register),
        ("levelwise", levelwise::register),
        ("likelihood", likelihood::register),
        ("moments", moments::register),
        ("numeric", numeric::register),
        ("recovery", recovery::register),
        ("sandwich", sandwich::register),
        ("search", discovery::search::register),
        ("sparse", sparse::register),
        ("tables", tables::register),
    ];
    for (name, register) in parts {
        let part = PyModule::new(module.py(), name)?;
        part.gil_used(true)?;
        register(&part)?;
        module.add_submodule(&part)?;
    }
    Ok(())
}
