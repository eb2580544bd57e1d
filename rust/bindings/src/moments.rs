//! Arrays to correlations.

use ancestral_core::Vertex;
use ancestral_core::moments::{self, Column, Correlations, Screen};
use ancestral_core::numeric::each;
use numpy::{
    IntoPyArray, PyArray1, PyArray2, PyReadonlyArray1, PyReadonlyArray2, PyReadwriteArray2, ToPyArray,
};
use pyo3::prelude::*;

use crate::numeric::SMALL;
use crate::runtime::Job;

#[derive(FromPyObject)]
pub enum Values<'py> {
    Double(PyReadonlyArray2<'py, f64>),
    Single(PyReadonlyArray2<'py, f32>),
}

impl Values<'_> {
    pub fn columns(&self) -> Vec<Column<'_>> {
        match self {
            Self::Double(array) => {
                let view = array.as_array();
                (0..view.ncols()).map(|j| Column::Double(view.index_axis_move(ndarray::Axis(1), j))).collect()
            }
            Self::Single(array) => {
                let view = array.as_array();
                (0..view.ncols()).map(|j| Column::Single(view.index_axis_move(ndarray::Axis(1), j))).collect()
            }
        }
    }
}

/// `chosen` counts the columns of all the `arrays`, side by side.
pub fn chosen_columns<'a>(arrays: &'a [Values], chosen: &PyReadonlyArray1<i64>) -> Vec<Column<'a>> {
    let all: Vec<Column> = arrays.iter().flat_map(Values::columns).collect();
    indices(chosen).into_iter().map(|j| all[j]).collect()
}

pub fn indices(array: &PyReadonlyArray1<i64>) -> Vec<Vertex> {
    array.as_array().iter().map(|&v| v as Vertex).collect()
}

pub fn index_array(py: Python<'_>, vertices: impl IntoIterator<Item = Vertex>) -> Bound<'_, PyArray1<i64>> {
    PyArray1::from_iter(py, vertices.into_iter().map(|v| v as i64))
}

type Strongest<'py> = (Bound<'py, PyArray1<i64>>, Bound<'py, PyArray1<i64>>, Bound<'py, PyArray1<f64>>);

#[pyclass(name = "Correlations", frozen)]
pub struct NativeCorrelations {
    pub correlations: Correlations,
}

#[pymethods]
impl NativeCorrelations {
    #[staticmethod]
    fn from_columns(
        arrays: Vec<Values>,
        chosen: PyReadonlyArray1<i64>,
        on_demand: bool,
        rows: f64,
        job: Job,
    ) -> PyResult<Self> {
        let columns = chosen_columns(&arrays, &chosen);
        let short =
            columns.len() * (columns.len() + 50) * columns.first().map_or(0, Column::rows) < 15_000_000;
        Ok(Self {
            correlations: job
                .run_unless(short, |control| Correlations::from_columns(&columns, on_demand, control))?
                .with_rows(rows),
        })
    }

    #[staticmethod]
    fn from_covariance(
        matrix: PyReadonlyArray2<f64>,
        chosen: PyReadonlyArray1<i64>,
        rows: f64,
        job: Job,
    ) -> PyResult<Self> {
        let (matrix, chosen) = (matrix.as_array(), indices(&chosen));
        Ok(Self {
            correlations: job.run_unless(chosen.len() <= 2 * SMALL, |control| {
                Correlations::from_covariance(matrix, &chosen, rows, control)
            })?,
        })
    }

    #[getter]
    fn rows(&self) -> f64 {
        self.correlations.rows()
    }

    #[getter]
    fn deviations<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<f64>> {
        self.correlations.deviations().to_pyarray(py)
    }

    fn table<'py>(
        &self,
        vertices: PyReadonlyArray1<i64>,
        job: Job<'py>,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let vertices = indices(&vertices);
        let table =
            job.run_unless(vertices.len() <= SMALL, |control| self.correlations.table(&vertices, control))?;
        Ok(table.into_pyarray(job.labels.py()))
    }

    fn pairs<'py>(
        &self,
        a: PyReadonlyArray1<'py, i64>,
        b: PyReadonlyArray1<i64>,
    ) -> Bound<'py, PyArray1<f64>> {
        let pairs = indices(&a).into_iter().zip(indices(&b));
        a.py()
            .detach(|| pairs.map(|(a, b)| self.correlations.get(a, b)).collect::<Vec<_>>())
            .into_pyarray(a.py())
    }

    /// The effective sample size of each pair.
    fn pair_rows<'py>(
        &self,
        a: PyReadonlyArray1<i64>,
        b: PyReadonlyArray1<i64>,
        job: Job<'py>,
    ) -> PyResult<Bound<'py, PyArray1<f64>>> {
        let (a, b) = (indices(&a), indices(&b));
        let rows = job.run_unless(a.len() <= SMALL, |control| {
            let some = |(a, b): (&[Vertex], &[Vertex])| {
                control.check().map(|()| {
                    Vec::from_iter(a.iter().zip(b).map(|(&a, &b)| self.correlations.pair_rows(a, b)))
                })
            };
            each(a.chunks(64).zip(b.chunks(64)).collect(), some)
        })?;
        Ok(rows.concat().into_pyarray(job.labels.py()))
    }

    /// The pairs that are among the `count` strongest of either end, with a size of at least `floor`, and
    /// their correlations. With `among`, which are sorted, each pair has one of those.
    fn strongest<'py>(
        &self,
        count: usize,
        floor: f64,
        among: Option<Vec<Vertex>>,
        job: Job<'py>,
    ) -> PyResult<Strongest<'py>> {
        let (py, screen) = (job.labels.py(), Screen { count, floor, among: among.as_deref(), sums: None });
        let pairs = job.run(|control| {
            self.correlations.strongest_pairs(screen, |_, _| true, "nearest partners", control)
        })?;
        Ok((
            index_array(py, pairs.iter().map(|pair| pair.0 as Vertex)),
            index_array(py, pairs.iter().map(|pair| pair.1 as Vertex)),
            PyArray1::from_iter(py, pairs.iter().map(|pair| pair.2)),
        ))
    }

    fn select(&self, chosen: PyReadonlyArray1<i64>, job: Job) -> PyResult<Self> {
        let chosen = indices(&chosen);
        Ok(Self { correlations: job.run(|control| self.correlations.select(&chosen, control))? })
    }

    fn without(&self, weights: PyReadonlyArray2<f64>, shares: Option<Vec<f64>>, job: Job) -> PyResult<Self> {
        let weights = weights.as_array();
        Ok(Self {
            correlations: job
                .run(|control| self.correlations.without(weights, shares.as_deref(), control))?,
        })
    }

    /// The weights of the first `count` principal components; with `None`, of those that look hidden.
    fn factors<'py>(&self, count: Option<usize>, job: Job<'py>) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let short = count.is_none() && self.correlations.entries() <= (2 * SMALL).pow(2);
        let weights = job.run_unless(short, |control| match count {
            Some(count) => self.correlations.principal_components(count, control),
            None => self.correlations.hidden_factors(control),
        })?;
        Ok(weights.into_pyarray(job.labels.py()))
    }

    fn originals<'py>(&self, job: Job<'py>) -> PyResult<Bound<'py, PyArray1<i64>>> {
        let short = self.correlations.vertex_count() <= 2 * SMALL;
        Ok(index_array(
            job.labels.py(),
            job.run_unless(short, |control| self.correlations.originals(control))?,
        ))
    }
}

#[pyfunction]
fn checked_covariance<'py>(
    matrix: PyReadonlyArray2<f64>,
    job: Job<'py>,
) -> PyResult<Bound<'py, PyArray2<f64>>> {
    let matrix = matrix.as_array();
    let checked =
        job.run_unless(matrix.nrows() <= SMALL, |control| moments::checked_covariance(matrix, control))?;
    Ok(checked.into_pyarray(job.labels.py()))
}

/// A row for each column, with the fields of `Summary` in their order.
#[pyfunction]
fn survey<'py>(values: Values, job: Job<'py>) -> PyResult<Bound<'py, PyArray2<f64>>> {
    let columns = values.columns();
    let short = columns.len() * columns.first().map_or(0, Column::rows) < 150_000;
    let fields = |column: moments::Summary| {
        [
            column.present as f64,
            column.mean,
            column.deviation,
            column.skewness,
            column.kurtosis,
            column.least,
            column.greatest,
            column.at_least,
            column.is_whole.into(),
            column.levels as f64,
            column.autocorrelation,
        ]
    };
    let summaries = job.run_unless(short, |control| moments::survey(&columns, control))?;
    Ok(ndarray::Array2::from(Vec::from_iter(summaries.into_iter().map(fields))).into_pyarray(job.labels.py()))
}

/// Fills a row of `out` for each chosen column.
#[pyfunction]
fn normal_scores(
    arrays: Vec<Values>,
    chosen: PyReadonlyArray1<i64>,
    mut out: PyReadwriteArray2<f64>,
    job: Job,
) -> PyResult<()> {
    let (columns, out) = (chosen_columns(&arrays, &chosen), out.as_slice_mut()?);
    job.run(|control| moments::normal_scores(&columns, out, control))
}

#[pyfunction]
fn fill_gaps<'py>(
    mut rows: PyReadwriteArray2<f64>,
    precision: PyReadonlyArray2<f64>,
    job: Job<'py>,
) -> PyResult<Bound<'py, PyArray2<f64>>> {
    let (rows, precision) = (rows.as_array_mut(), precision.as_array());
    Ok(job.run(|control| moments::fill_gaps(rows, precision, control))?.into_pyarray(job.labels.py()))
}

#[pyfunction]
fn instruction_set() -> &'static str {
    ancestral_core::numeric::instruction_set()
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<NativeCorrelations>()?;
    module.add_function(wrap_pyfunction!(checked_covariance, module)?)?;
    module.add_function(wrap_pyfunction!(survey, module)?)?;
    module.add_function(wrap_pyfunction!(fill_gaps, module)?)?;
    module.add_function(wrap_pyfunction!(normal_scores, module)?)?;
    module.add_function(wrap_pyfunction!(instruction_set, module)?)
}
