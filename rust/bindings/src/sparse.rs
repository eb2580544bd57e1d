//! Sparse columns to correlations.

use ancestral_core::moments::{Correlations, SparseColumns};
use numpy::{IntoPyArray, PyArray1, PyArray2, PyReadonlyArray1, PyReadonlyArray2, ToPyArray};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::moments::{NativeCorrelations, index_array, indices};
use crate::runtime::Job;

#[derive(FromPyObject)]
enum Entries<'py> {
    Double(PyReadonlyArray1<'py, f64>),
    Single(PyReadonlyArray1<'py, f32>),
}

/// Correlations that nothing else holds yet, so that factors and variables can be removed in place: two
/// copies of the matrix might not fit.
#[pyclass]
struct Draft(Option<Correlations>);

fn finished() -> PyErr {
    PyValueError::new_err("the draft has been finished, or was interrupted")
}

impl Draft {
    fn correlations(&self) -> PyResult<&Correlations> {
        self.0.as_ref().ok_or_else(finished)
    }
}

#[pymethods]
impl Draft {
    /// The first three are the `indptr`, `indices` and `data` of a SciPy array of compressed columns.
    #[new]
    fn new(
        starts: PyReadonlyArray1<i64>,
        rows: PyReadonlyArray1<i32>,
        values: Entries,
        row_count: usize,
        basis: PyReadonlyArray2<f64>,
        job: Job,
    ) -> PyResult<Self> {
        let (starts, rows, basis) = (starts.as_slice()?, rows.as_slice()?, basis.as_array());
        let correlations = match &values {
            Entries::Double(values) => {
                let columns = SparseColumns { starts, rows, values: values.as_slice()?, row_count };
                job.run(|control| Correlations::from_sparse(columns, basis, control))
            }
            Entries::Single(values) => {
                let columns = SparseColumns { starts, rows, values: values.as_slice()?, row_count };
                job.run(|control| Correlations::from_sparse(columns, basis, control))
            }
        };
        Ok(Self(Some(correlations?)))
    }

    #[getter]
    fn rows(&self) -> PyResult<f64> {
        Ok(self.correlations()?.rows())
    }

    #[setter]
    fn set_rows(&mut self, rows: f64) -> PyResult<()> {
        self.0 = Some(self.0.take().ok_or_else(finished)?.with_rows(rows));
        Ok(())
    }

    #[getter]
    fn deviations<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray1<f64>>> {
        Ok(self.correlations()?.deviations().to_pyarray(py))
    }

    /// The weights of the first `count` principal components; with `None`, of those that look hidden.
    fn factors<'py>(&self, count: Option<usize>, job: Job<'py>) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let correlations = self.correlations()?;
        let weights = job.run(|control| match count {
            Some(count) => correlations.principal_components(count, control),
            None => correlations.hidden_factors(control),
        })?;
        Ok(weights.into_pyarray(job.labels.py()))
    }

    /// As the method of `Correlations`, but it changes this draft and returns it.
    fn without<'py>(
        mut this: PyRefMut<'py, Self>,
        weights: PyReadonlyArray2<f64>,
        shares: Option<Vec<f64>>,
        job: Job,
    ) -> PyResult<PyRefMut<'py, Self>> {
        let (correlations, weights) = (this.0.take().ok_or_else(finished)?, weights.as_array());
        this.0 = Some(job.run(|control| correlations.into_residuals(weights, shares.as_deref(), control))?);
        Ok(this)
    }

    /// Keeps the variables `chosen`, which must be increasing, and returns this draft.
    fn select<'py>(
        mut this: PyRefMut<'py, Self>,
        chosen: PyReadonlyArray1<i64>,
        job: Job,
    ) -> PyResult<PyRefMut<'py, Self>> {
        let (correlations, chosen) = (this.0.take().ok_or_else(finished)?, indices(&chosen));
        this.0 = Some(job.run(|control| correlations.into_selection(&chosen, control))?);
        Ok(this)
    }

    fn originals<'py>(&self, job: Job<'py>) -> PyResult<Bound<'py, PyArray1<i64>>> {
        let correlations = self.correlations()?;
        Ok(index_array(job.labels.py(), job.run(|control| correlations.originals(control))?))
    }

    fn pairs<'py>(
        &self,
        a: PyReadonlyArray1<'py, i64>,
        b: PyReadonlyArray1<i64>,
    ) -> PyResult<Bound<'py, PyArray1<f64>>> {
        let (correlations, pairs) = (self.correlations()?, indices(&a).into_iter().zip(indices(&b)));
        Ok(PyArray1::from_iter(a.py(), pairs.map(|(a, b)| correlations.get(a, b))))
    }

    fn finish(&mut self) -> PyResult<NativeCorrelations> {
        Ok(NativeCorrelations { correlations: self.0.take().ok_or_else(finished)? })
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Draft>()
}
