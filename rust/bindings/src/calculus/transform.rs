//! The conditions on MAGs and PAGs, and the maps between them.

use ancestral_core::graph::Mark;
use ancestral_core::separation;
use ancestral_core::transform::{self, Class, Marked, Members, Orientation, Rules};
use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;

use super::separation::{HiddenSets, hidden};
use super::{NativeGraph, run};
use crate::runtime::Job;

#[pyfunction]
fn check_ancestral(native: &NativeGraph, job: Job) -> PyResult<()> {
    run(&native.graph, &job, |control| native.graph.check_ancestral(control))
}

#[pyfunction]
fn check_mag(native: &NativeGraph, job: Job) -> PyResult<()> {
    run(&native.graph, &job, |control| separation::check_mag(&native.graph, control))
}

#[pyfunction]
fn check_pag(native: &NativeGraph, job: Job) -> PyResult<()> {
    run(&native.graph, &job, |control| transform::check_pag(&native.graph, control))
}

#[pyfunction]
fn to_mag(native: &NativeGraph, sets: HiddenSets, job: Job) -> PyResult<NativeGraph> {
    run(&native.graph, &job, |control| {
        transform::to_mag(&native.graph, hidden(&sets), control).map(Into::into)
    })
}

#[pyfunction]
fn to_pag(mag: &NativeGraph, job: Job) -> PyResult<NativeGraph> {
    run(&mag.graph, &job, |control| transform::to_pag(&mag.graph, control).map(Into::into))
}

#[pyfunction]
fn to_cpdag(dag: &NativeGraph, job: Job) -> PyResult<NativeGraph> {
    run(&dag.graph, &job, |control| transform::to_cpdag(&dag.graph, control).map(Into::into))
}

#[pyfunction]
fn meek_closure(cpdag: &NativeGraph, job: Job) -> PyResult<NativeGraph> {
    run(&cpdag.graph, &job, |control| transform::meek_closure(cpdag.graph.clone(), control).map(Into::into))
}

#[pyfunction]
fn dag_extension(cpdag: &NativeGraph, job: Job) -> PyResult<NativeGraph> {
    run(&cpdag.graph, &job, |control| transform::dag_extension(&cpdag.graph, control).map(Into::into))
}

/// Two smaller classes, or none for a DAG.
#[pyfunction]
fn split_class(cpdag: &NativeGraph, job: Job) -> PyResult<Vec<NativeGraph>> {
    let parts = run(&cpdag.graph, &job, |control| transform::split_class(&cpdag.graph, control))?;
    Ok(parts.into_iter().flatten().map(Into::into).collect())
}

/// The graph with `o-o` for each `--`.
#[pyfunction]
fn with_circles(cpdag: &NativeGraph) -> NativeGraph {
    cpdag.graph.with_marks(|_, link| if link.is_neighbor() { Mark::Circle } else { link.near }).into()
}

#[pyfunction]
fn completed(native: &NativeGraph, job: Job) -> PyResult<NativeGraph> {
    run(&native.graph, &job, |control| transform::completed(&native.graph, control).map(Into::into))
}

#[pyfunction]
fn equivalent(first: &NativeGraph, second: &NativeGraph, job: Job) -> PyResult<bool> {
    run(&first.graph, &job, |control| transform::equivalent(&first.graph, &second.graph, control))
}

/// Any MAG with the separations of a graph with circles.
#[pyfunction]
fn class_member(pag: &NativeGraph, job: Job) -> PyResult<NativeGraph> {
    run(&pag.graph, &job, |control| Ok(Class::of(&pag.graph, control)?.member.into()))
}

#[pyfunction]
fn ancestral_facts<'py>(
    pag: &NativeGraph,
    selection: bool,
    job: Job<'py>,
) -> PyResult<Bound<'py, PyArray1<u8>>> {
    let facts = run(&pag.graph, &job, |control| transform::ancestral_facts(&pag.graph, selection, control))?;
    Ok(facts.into_iter().map(|fact| fact as u8).collect::<Vec<_>>().into_pyarray(job.labels.py()))
}

/// The marks after one of Zhang's rules from 5 to 10, which need no evidence.
#[pyfunction]
fn apply_rule(native: &NativeGraph, number: u8, job: Job) -> PyResult<NativeGraph> {
    run(&native.graph, &job, |control| {
        let mut evidence = Marked(&native.graph);
        let mut orientation =
            Orientation::new(native.graph.clone(), &mut evidence, Rules::of(&[number]), control);
        orientation.close().map(|()| orientation.into_graph().into())
    })
}

#[pyclass(name = "Members", module = "ancestral._core.calculus")]
struct NativeMembers(Members);

#[pymethods]
impl NativeMembers {
    #[new]
    fn new(pag: &NativeGraph, selection: bool, effort: usize, job: Job) -> PyResult<Self> {
        run(&pag.graph, &job, |control| Members::new(&pag.graph, selection, effort, control).map(Self))
    }

    /// Up to `count` more members; fewer means that there are no more.
    fn take(&mut self, count: usize, job: Job) -> PyResult<Vec<NativeGraph>> {
        job.run(|control| {
            let members = std::iter::from_fn(|| self.0.next(control).transpose());
            members.take(count).map(|member| member.map(Into::into)).collect()
        })
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(check_ancestral, module)?)?;
    module.add_function(wrap_pyfunction!(check_mag, module)?)?;
    module.add_function(wrap_pyfunction!(check_pag, module)?)?;
    module.add_function(wrap_pyfunction!(to_mag, module)?)?;
    module.add_function(wrap_pyfunction!(to_pag, module)?)?;
    module.add_function(wrap_pyfunction!(to_cpdag, module)?)?;
    module.add_function(wrap_pyfunction!(meek_closure, module)?)?;
    module.add_function(wrap_pyfunction!(dag_extension, module)?)?;
    module.add_function(wrap_pyfunction!(split_class, module)?)?;
    module.add_function(wrap_pyfunction!(with_circles, module)?)?;
    module.add_function(wrap_pyfunction!(completed, module)?)?;
    module.add_function(wrap_pyfunction!(equivalent, module)?)?;
    module.add_function(wrap_pyfunction!(class_member, module)?)?;
    module.add_function(wrap_pyfunction!(ancestral_facts, module)?)?;
    module.add_function(wrap_pyfunction!(apply_rule, module)?)?;
    module.add_class::<NativeMembers>()
}
