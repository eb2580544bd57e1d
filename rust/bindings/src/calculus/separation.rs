//! Witness paths, separators and adjustment. Python has checked that the sets do not overlap.

use ancestral_core::Vertex;
use ancestral_core::separation::{self, Adjustment, Hidden, Separators};
use pyo3::prelude::*;

use super::{NativeGraph, SMALL, run};
use crate::runtime::Job;

type Set = Vec<Vertex>;

/// The latent and the selected vertices.
pub type HiddenSets = (Set, Set);

pub fn hidden((latent, selected): &HiddenSets) -> Hidden<'_> {
    Hidden { latent, selected }
}

#[pyfunction]
fn connecting_path(py: Python<'_>, native: &NativeGraph, x: Set, y: Set, given: Set) -> Option<Set> {
    py.detach(|| separation::connecting_path(&native.graph, &x, &y, &given))
}

#[pyfunction]
fn inducing_path(
    py: Python<'_>,
    native: &NativeGraph,
    x: Vertex,
    y: Vertex,
    sets: HiddenSets,
) -> Option<Set> {
    py.detach(|| separation::inducing_path(&native.graph, x, y, hidden(&sets)))
}

#[pyfunction]
fn separator(
    native: &NativeGraph,
    x: Set,
    y: Set,
    sets: HiddenSets,
    smallest: bool,
    job: Job,
) -> PyResult<Option<Set>> {
    let (graph, (latent, selected)) = (&native.graph, sets);
    run(graph, &job, |control| Separators::new(graph, latent, &selected).find(&x, &y, smallest, control))
}

#[pyfunction]
fn independences(mag: &NativeGraph, job: Job) -> PyResult<Vec<(Vertex, Vertex, Set)>> {
    run(&mag.graph, &job, |control| separation::independences(&mag.graph, control))
}

#[pyfunction]
fn is_visible(py: Python<'_>, native: &NativeGraph, a: Vertex, b: Vertex) -> bool {
    py.detach(|| separation::is_visible(&native.graph, a, b))
}

/// The graph, a member of its class, whether its arrows are unconfounded, x, y, and the hidden vertices.
#[derive(FromPyObject)]
struct Effect(Py<NativeGraph>, Py<NativeGraph>, bool, Set, Set, HiddenSets);

impl Effect {
    fn adjustment(&self) -> Option<Adjustment<'_>> {
        let Self(graph, member, unconfounded, x, y, sets) = self;
        Adjustment::new(&graph.get().graph, &member.get().graph, *unconfounded, x, y, hidden(sets))
    }
}

#[pyfunction]
fn is_adjustment_set(py: Python<'_>, effect: Effect, set: Set) -> bool {
    py.detach(|| effect.adjustment().is_some_and(|adjustment| adjustment.accepts(&set)))
}

#[pyfunction]
fn adjustment_set(effect: Effect, smallest: bool, job: Job) -> PyResult<Option<Set>> {
    run(&effect.0.get().graph, &job, |control| {
        effect.adjustment().map_or(Ok(None), |adjustment| adjustment.find(smallest, control))
    })
}

#[pyfunction]
fn adjustment_sets(effect: Effect, limit: usize, job: Job) -> PyResult<Option<Vec<Set>>> {
    job.run(|control| {
        effect.adjustment().map_or(Ok(Some(Vec::new())), |adjustment| adjustment.all_minimal(limit, control))
    })
}

#[pyfunction]
fn optimal_adjustment_set(py: Python<'_>, effect: Effect) -> Option<Set> {
    py.detach(|| effect.adjustment()?.optimal())
}

#[pyfunction]
fn instruments(effect: Effect, job: Job) -> PyResult<Vec<(Vertex, Set)>> {
    run(&effect.0.get().graph, &job, |control| {
        effect.adjustment().map_or(Ok(Vec::new()), |adjustment| adjustment.instruments(control))
    })
}

/// For each class, given with a member, whether it identifies the effect, and its readings.
#[pyfunction]
fn possible_effects(
    classes: Vec<(Py<NativeGraph>, Py<NativeGraph>)>,
    unconfounded: bool,
    x: Vertex,
    y: Vertex,
    job: Job,
) -> PyResult<Vec<(bool, Vec<Option<Set>>)>> {
    job.run_unless(job.labels.len()? <= SMALL, |control| {
        let one = |(class, member): &(Py<NativeGraph>, Py<NativeGraph>)| {
            let (class, member) = (&class.get().graph, &member.get().graph);
            let found = separation::possible_effects(class, member, unconfounded, x, y, control)?;
            control.check().map(|()| (found.is_identified, found.readings))
        };
        classes.iter().map(one).collect()
    })
}

#[pyfunction]
fn other_causes(py: Python<'_>, native: &NativeGraph, x: Vertex, y: Vertex) -> Set {
    py.detach(|| separation::other_causes(&native.graph, x, y))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(connecting_path, module)?)?;
    module.add_function(wrap_pyfunction!(inducing_path, module)?)?;
    module.add_function(wrap_pyfunction!(separator, module)?)?;
    module.add_function(wrap_pyfunction!(independences, module)?)?;
    module.add_function(wrap_pyfunction!(is_visible, module)?)?;
    module.add_function(wrap_pyfunction!(is_adjustment_set, module)?)?;
    module.add_function(wrap_pyfunction!(adjustment_sets, module)?)?;
    module.add_function(wrap_pyfunction!(optimal_adjustment_set, module)?)?;
    module.add_function(wrap_pyfunction!(instruments, module)?)?;
    module.add_function(wrap_pyfunction!(possible_effects, module)?)?;
    module.add_function(wrap_pyfunction!(other_causes, module)?)?;
    module.add_function(wrap_pyfunction!(adjustment_set, module)?)
}
