//! The level-wise engine and its findings.

use ancestral_core::independence::Adjacency;
use ancestral_core::levelwise::{self, Level, Levels, Procedure, Separations};
use ancestral_core::{Result, Vertex};
use numpy::{IntoPyArray, PyArray2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::independence::{NativeTest, evidence};
use crate::runtime::Job;

#[pyclass(name = "Levels", frozen)]
pub struct NativeLevels(Levels);

/// The fields of `Levels` as plain lists, for pickling.
type State = (Adjacency, Vec<(u64, Vec<(Vec<u32>, Vec<u32>)>)>, Option<Adjacency>, bool);

pub fn edge_rows(edges: impl IntoIterator<Item = (u32, u32)>) -> ndarray::Array2<i64> {
    let rows: Vec<[i64; 2]> = edges.into_iter().map(|(a, b)| [a.into(), b.into()]).collect();
    rows.into()
}

#[pymethods]
impl NativeLevels {
    #[new]
    fn new(state: State) -> Self {
        let (adjacency, levels, afresh_from, cut_short) = state;
        let level = |(tests, rows): (u64, Vec<_>)| Level {
            tests,
            separations: rows.into_iter().map(|(targets, sets)| Separations { targets, sets }).collect(),
        };
        Self(Levels {
            adjacency,
            levels: levels.into_iter().map(level).collect(),
            afresh_from,
            cut_short,
            ..Levels::default()
        })
    }

    fn state(&self) -> State {
        let row = |row: &Separations| (row.targets.clone(), row.sets.clone());
        let levels =
            self.0.levels.iter().map(|level| (level.tests, level.separations.iter().map(row).collect()));
        (self.0.adjacency.clone(), levels.collect(), self.0.afresh_from.clone(), self.0.cut_short)
    }

    #[getter]
    fn tests(&self) -> Vec<u64> {
        self.0.levels.iter().map(|level| level.tests).collect()
    }

    #[getter]
    fn cut_short(&self) -> bool {
        self.0.cut_short
    }

    #[getter]
    fn over_budget(&self) -> bool {
        self.0.over_budget
    }

    #[getter]
    fn next_tests(&self) -> f64 {
        self.0.next_tests
    }

    fn separator(&self, x: Vertex, y: Vertex) -> Option<Vec<Vertex>> {
        self.0.separator(x, y)
    }

    fn edges_after<'py>(&self, py: Python<'py>, order: usize) -> Bound<'py, PyArray2<i64>> {
        py.detach(|| edge_rows(self.0.edges_after(order))).into_pyarray(py)
    }
}

/// Returns the levels, and the weakest test of each edge of the last.
#[pyfunction]
pub fn learn<'py>(
    test: &NativeTest,
    procedure: &str,
    alpha: f64,
    max_order: Option<usize>,
    job: Job<'py>,
) -> PyResult<(NativeLevels, Bound<'py, PyArray2<f64>>)> {
    let procedure = match procedure {
        "pc" => Procedure::Pc,
        "upc" => Procedure::Upc,
        "exhaustive" => Procedure::Exhaustive,
        _ => return Err(PyValueError::new_err(format!("unknown procedure {procedure:?}"))),
    };
    let (levels, weakest) = job.run(|control| {
        let test = test.at(alpha);
        let levels = levelwise::learn(test.as_ref(), procedure, max_order, control)?;
        let weakest = levels.weakest_tests(test.as_ref(), control)?;
        let rows = weakest.into_iter().map(|outcome| control.check().map(|()| evidence(outcome)));
        Ok((levels, rows.collect::<Result<Vec<_>>>()?))
    })?;
    Ok((NativeLevels(levels), ndarray::Array2::from(weakest).into_pyarray(job.labels.py())))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<NativeLevels>()?;
    module.add_function(wrap_pyfunction!(learn, module)?)
}
