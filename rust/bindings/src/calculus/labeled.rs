//! A graph with its labels, for questions so short that looking labels up in Python would be most of the
//! work.

use ancestral_core::Vertex;
use ancestral_core::graph::Link;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::frozenset::PyFrozenSetBuilder;
use pyo3::types::{PyDict, PyFrozenSet, PyInt, PyList, PySet, PyString, PyTuple};

use super::NativeGraph;

/// Keeps the table of addresses within the processor's cache.
const MOST_SLOTS: usize = 4096;

#[pyclass(frozen, module = "ancestral._core.calculus")]
pub struct Labeled {
    native: Py<NativeGraph>,
    pub labels: Py<PyTuple>,
    /// Given the index, makes a list of vertices of anything else that stands for a set, or raises.
    resolve: Py<PyAny>,
    /// Made on first use.
    lookup: PyOnceLock<Lookup>,
}

struct Lookup {
    index: Py<PyDict>,
    /// A shortcut for the very objects in `labels`, which keeps them alive: (address, vertex) by `slot`.
    by_address: Vec<(usize, Vertex)>,
}

impl Lookup {
    #[cold]
    fn of(labels: &Bound<'_, PyTuple>) -> Self {
        let index = PyDict::new(labels.py());
        let mut by_address = vec![(0, 0); (4 * labels.len()).next_power_of_two().min(MOST_SLOTS)];
        for (v, label) in labels.iter_borrowed().enumerate() {
            index.set_item(label, v).expect("labels are strings or integers");
            let (address, place) = slot(&label, by_address.len());
            by_address[place] = (address, v);
        }
        Self { index: index.unbind(), by_address }
    }

    #[inline]
    fn vertex(&self, label: &Bound<'_, PyAny>) -> Option<Vertex> {
        let (address, place) = slot(label, self.by_address.len());
        let (known, v) = self.by_address[place];
        if known == address {
            Some(v)
        } else {
            self.index.bind(label.py()).get_item(label).ok()??.extract().ok()
        }
    }
}

#[pymethods]
impl Labeled {
    #[new]
    fn new(native: Py<NativeGraph>, labels: Py<PyTuple>, resolve: Py<PyAny>) -> Self {
        Self { native, labels, resolve, lookup: PyOnceLock::new() }
    }

    /// Each label's vertex.
    #[getter]
    fn index<'py>(&self, py: Python<'py>) -> &Bound<'py, PyDict> {
        self.lookup(py).index.bind(py)
    }

    /// The vertices one step from any of `of`.
    #[pyo3(signature = (of, relation, /))]
    fn related<'py>(&self, of: &Bound<'py, PyAny>, relation: &str) -> PyResult<Bound<'py, PyFrozenSet>> {
        let (graph, follow, mut starts) = (&self.native.get().graph, relation_named(relation), Vec::new());
        if let Some(v) = is_label(of).then(|| self.lookup(of.py()).vertex(of)).flatten() {
            return self.set_of(of.py(), graph.linked(v, follow));
        }
        self.read(of, &mut starts)?;
        self.set_of(of.py(), starts.into_iter().flat_map(|v| graph.linked(v, follow)))
    }

    /// The vertices any number of steps from any of `of`.
    #[pyo3(signature = (of, relation, /))]
    fn reached<'py>(&self, of: &Bound<'py, PyAny>, relation: &str) -> PyResult<Bound<'py, PyFrozenSet>> {
        let (graph, follow, mut starts) = (&self.native.get().graph, relation_named(relation), Vec::new());
        self.read(of, &mut starts)?;
        self.set_of(of.py(), of.py().detach(|| graph.reach(starts, follow)).ones())
    }

    /// The sets that a symmetric relation connects.
    fn components<'py>(&self, py: Python<'py>, relation: &str) -> PyResult<Vec<Bound<'py, PyFrozenSet>>> {
        let components = py.detach(|| self.native.get().graph.components(relation_named(relation)));
        components.into_iter().map(|members| self.set_of(py, members.into_iter())).collect()
    }
}

fn relation_named(name: &str) -> fn(Link) -> bool {
    match name {
        "parent" => Link::is_parent,
        "child" => Link::is_child,
        "spouse" => Link::is_spouse,
        "neighbor" => Link::is_neighbor,
        "anterior" => Link::is_anterior,
        "possible parent" => Link::is_possible_parent,
        "possible child" => Link::is_possible_child,
        _ => |_| true,
    }
}

#[inline]
fn is_label(object: &Bound<'_, PyAny>) -> bool {
    object.is_exact_instance_of::<PyString>() || object.is_exact_instance_of::<PyInt>()
}

/// An object's address, and its place in a table whose size is a power of two.
#[inline]
fn slot(label: &Bound<'_, PyAny>, size: usize) -> (usize, usize) {
    let address = label.as_ptr() as usize;
    (address, (address / 32) & (size - 1))
}

impl Labeled {
    fn set_of<'py>(
        &self,
        py: Python<'py>,
        mut vertices: impl Iterator<Item = Vertex>,
    ) -> PyResult<Bound<'py, PyFrozenSet>> {
        let (labels, mut set) = (self.labels.bind(py), PyFrozenSetBuilder::new(py)?);
        vertices.try_for_each(|v| set.add(labels.get_borrowed_item(v)?))?;
        Ok(set.finalize())
    }

    #[inline]
    fn lookup(&self, py: Python<'_>) -> &Lookup {
        self.lookup.get_or_init(py, || Lookup::of(self.labels.bind(py)))
    }

    /// Adds the vertices of one label or several.
    #[inline]
    pub fn read(&self, set: &Bound<'_, PyAny>, vertices: &mut Vec<Vertex>) -> PyResult<()> {
        let start = vertices.len();
        if self.read_plain(set, vertices).is_none() {
            vertices.truncate(start);
            vertices.extend(
                self.resolve
                    .call1(set.py(), (self.index(set.py()), set))?
                    .extract::<Vec<Vertex>>(set.py())?,
            );
        }
        Ok(())
    }

    /// Reads a known label, or a built-in collection of known labels.
    #[inline]
    fn read_plain(&self, set: &Bound<'_, PyAny>, vertices: &mut Vec<Vertex>) -> Option<()> {
        let lookup = self.lookup(set.py());
        let mut push = |label: &Bound<'_, PyAny>| {
            vertices.push(lookup.vertex(label)?);
            Some(())
        };
        if is_label(set) {
            push(set)
        } else if let Ok(list) = set.cast_exact::<PyList>() {
            list.iter().try_for_each(|label| push(&label))
        } else if let Ok(tuple) = set.cast_exact::<PyTuple>() {
            tuple.iter_borrowed().try_for_each(|label| push(&label))
        } else if set.is_exact_instance_of::<PySet>() || set.is_exact_instance_of::<PyFrozenSet>() {
            set.try_iter().ok()?.try_for_each(|label| push(&label.ok()?))
        } else {
            None
        }
    }
}
