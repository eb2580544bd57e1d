//! m-separation straight from labels. A query is so short that looking them up in Python would double it.

use std::sync::Mutex;

use ancestral_core::separation::{Scratch, Separation};
use ancestral_core::{Result, Vertex};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFrozenSet, PyInt, PyList, PySet, PyString, PyTuple};
use rayon::prelude::*;

use super::NativeGraph;
use crate::runtime::{GraphError, Job, exception, inline};

/// A batch is shared among threads in runs of this many queries.
const RUN: usize = 256;

/// Keeps the table of addresses within the processor's cache.
const MOST_SLOTS: usize = 4096;

#[pyclass(frozen, module = "ancestral._core.calculus")]
pub struct Queries {
    separation: Separation,
    labels: Py<PyTuple>,
    index: Py<PyDict>,
    /// A shortcut for the very objects in `labels`, which keeps them alive: (address, vertex) by `slot`.
    by_address: Vec<(usize, Vertex)>,
    /// Makes a list of vertices of anything else that stands for a set, or raises.
    resolve: Py<PyAny>,
    /// Taken and put back under the GIL, so no fork happens while the lock is held.
    spare: Mutex<Option<Box<Workspace>>>,
}

#[derive(Default)]
struct Workspace {
    scratch: Scratch,
    vertices: Vec<Vertex>,
}

/// Where a query's x, y and given start and end in a list of vertices.
type Bounds = [usize; 4];

#[pymethods]
impl Queries {
    #[new]
    fn new(
        native: &NativeGraph,
        labels: Bound<'_, PyTuple>,
        index: Py<PyDict>,
        selected: Vec<Vertex>,
        resolve: Py<PyAny>,
    ) -> PyResult<Self> {
        let separation = inline(&labels, || Separation::new(&native.graph, &selected))?;
        let mut by_address = vec![(0, 0); (4 * labels.len()).next_power_of_two().min(MOST_SLOTS)];
        for (v, label) in labels.iter_borrowed().enumerate() {
            let (address, place) = slot(&label, by_address.len());
            by_address[place] = (address, v);
        }
        Ok(Self { separation, labels: labels.unbind(), index, by_address, resolve, spare: Mutex::default() })
    }

    #[pyo3(signature = (x, y, given, /))]
    fn separated(
        &self,
        x: &Bound<'_, PyAny>,
        y: &Bound<'_, PyAny>,
        given: &Bound<'_, PyAny>,
    ) -> PyResult<bool> {
        let spare = || self.spare.lock().expect("nothing panics under this lock");
        let mut workspace = spare().take().unwrap_or_default();
        let Workspace { scratch, vertices } = &mut *workspace;
        vertices.clear();
        let bounds = self.read([x, y, given], vertices)?;
        let answer = self.answer(scratch, vertices, bounds);
        *spare() = Some(workspace);
        answer.map_err(|error| exception(error, self.labels.bind(x.py())))
    }

    fn separated_many(&self, queries: &Bound<'_, PyAny>, job: Job) -> PyResult<Vec<bool>> {
        let (mut vertices, mut bounds) = (Vec::new(), Vec::new());
        let refuse = |item: &Bound<'_, PyAny>| {
            GraphError::new_err(format!("{item:?} is not a query; give a list of triples (x, y, given)"))
        };
        for query in queries.try_iter().map_err(|_| refuse(queries))? {
            let query = query?;
            let sets: [Bound<'_, PyAny>; 3] = match query.cast::<PyTuple>() {
                Ok(tuple) if tuple.len() == 3 => [tuple.get_item(0)?, tuple.get_item(1)?, tuple.get_item(2)?],
                _ => {
                    query.extract().ok().filter(|_| !query.is_instance_of::<PyString>()).ok_or_else(|| {
                        GraphError::new_err(format!("{query:?} is not a query; write a triple (x, y, given)"))
                    })?
                }
            };
            bounds.push(self.read(sets.each_ref(), &mut vertices)?);
            if bounds.len() % RUN == 0 {
                queries.py().check_signals()?;
            }
        }
        let mut answers = vec![false; bounds.len()];
        job.run(|control| {
            let runs = answers.par_chunks_mut(RUN).zip(bounds.par_chunks(RUN));
            let outcomes = runs.map_init(Scratch::default, |scratch, (answers, bounds)| {
                answers.iter_mut().zip(bounds).try_for_each(|(answer, &bounds)| {
                    *answer = self.answer(scratch, &vertices, bounds)?;
                    control.check()
                })
            });
            outcomes.find_first(Result::is_err).unwrap_or(Ok(()))
        })?;
        Ok(answers)
    }
}

/// An object's address, and its place in a table whose size is a power of two.
#[inline]
fn slot(label: &Bound<'_, PyAny>, size: usize) -> (usize, usize) {
    let address = label.as_ptr() as usize;
    (address, (address / 32) & (size - 1))
}

impl Queries {
    fn answer(&self, scratch: &mut Scratch, vertices: &[Vertex], [x, y, given, end]: Bounds) -> Result<bool> {
        self.separation.separated(scratch, &vertices[x..y], &vertices[y..given], &vertices[given..end])
    }

    fn read(&self, sets: [&Bound<'_, PyAny>; 3], vertices: &mut Vec<Vertex>) -> PyResult<Bounds> {
        let mut bounds = [vertices.len(); 4];
        for (i, set) in sets.into_iter().enumerate() {
            if self.read_plain(set, vertices).is_none() {
                vertices.truncate(bounds[i]);
                vertices.extend(self.resolve.call1(set.py(), (set,))?.extract::<Vec<Vertex>>(set.py())?);
            }
            bounds[i + 1] = vertices.len();
        }
        Ok(bounds)
    }

    /// Reads a known label, or a built-in collection of known labels.
    #[inline]
    fn read_plain(&self, set: &Bound<'_, PyAny>, vertices: &mut Vec<Vertex>) -> Option<()> {
        let index = self.index.bind(set.py());
        let mut push = |label: &Bound<'_, PyAny>| {
            let (address, place) = slot(label, self.by_address.len());
            let (known, v) = self.by_address[place];
            vertices.push(if known == address { v } else { index.get_item(label).ok()??.extract().ok()? });
            Some(())
        };
        if set.is_exact_instance_of::<PyString>() || set.is_exact_instance_of::<PyInt>() {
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
