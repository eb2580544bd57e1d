//! m-separation straight from labels.

use std::sync::Mutex;

use ancestral_core::separation::{Scratch, Separation};
use ancestral_core::{Result, Vertex};
use pyo3::prelude::*;
use pyo3::types::{PyString, PyTuple};
use rayon::prelude::*;

use super::NativeGraph;
use super::labeled::Labeled;
use crate::runtime::{GraphError, Job, exception, inline};

/// A batch is shared among threads in runs of this many queries.
const RUN: usize = 256;

#[pyclass(frozen, module = "ancestral._core.calculus")]
pub struct Queries {
    separation: Separation,
    labeled: Py<Labeled>,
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
    fn new(native: &NativeGraph, labeled: Bound<'_, Labeled>, selected: Vec<Vertex>) -> PyResult<Self> {
        let separation =
            inline(labeled.get().labels.bind(labeled.py()), || Separation::new(&native.graph, &selected))?;
        Ok(Self { separation, labeled: labeled.unbind(), spare: Mutex::default() })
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
        answer.map_err(|error| exception(error, self.labeled.get().labels.bind(x.py())))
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

impl Queries {
    fn answer(&self, scratch: &mut Scratch, vertices: &[Vertex], [x, y, given, end]: Bounds) -> Result<bool> {
        self.separation.separated(scratch, &vertices[x..y], &vertices[y..given], &vertices[given..end])
    }

    fn read(&self, sets: [&Bound<'_, PyAny>; 3], vertices: &mut Vec<Vertex>) -> PyResult<Bounds> {
        let mut bounds = [vertices.len(); 4];
        for (i, set) in sets.into_iter().enumerate() {
            self.labeled.get().read(set, vertices)?;
            bounds[i + 1] = vertices.len();
        }
        Ok(bounds)
    }
}
