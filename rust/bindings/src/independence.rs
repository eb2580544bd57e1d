//! The sources of independence tests.

use ancestral_core::independence::{
    AtLevel, Categorical, Gaussian, Oracle, Outcome, PairTest, Test, Testwise, Wilks,
};
use ancestral_core::{Error, Result, Vertex};
use numpy::{IntoPyArray, PyArray1, PyArray2, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use rayon::prelude::*;

use crate::calculus::NativeGraph;
use crate::moments::{NativeCorrelations, Values, chosen_columns, indices};
use crate::runtime::{Job, inline};

enum Source {
    Gaussian(Py<NativeCorrelations>),
    Other(Box<dyn PairTest + Send>),
}

#[pyclass(name = "Test", frozen)]
pub struct NativeTest(Source);

impl NativeTest {
    pub fn at(&self, alpha: f64) -> Box<dyn Test + '_> {
        match &self.0 {
            Source::Gaussian(native) => Box::new(Gaussian::new(&native.get().correlations, alpha)),
            Source::Other(source) => Box::new(AtLevel { source: source.as_ref(), alpha }),
        }
    }

    fn other(source: impl PairTest + Send + 'static) -> Self {
        Self(Source::Other(Box::new(source)))
    }
}

#[pymethods]
impl NativeTest {
    #[staticmethod]
    fn gaussian(correlations: Py<NativeCorrelations>) -> Self {
        Self(Source::Gaussian(correlations))
    }

    /// Each vertex is a block of the variables of `correlations`.
    #[staticmethod]
    fn blocks(correlations: Py<NativeCorrelations>, blocks: Vec<Vec<usize>>) -> Self {
        Self::other(Blocks { correlations, blocks })
    }

    #[staticmethod]
    fn testwise(
        py: Python<'_>,
        arrays: Vec<Values>,
        chosen: PyReadonlyArray1<i64>,
        covariates: usize,
    ) -> Self {
        let columns = chosen_columns(&arrays, &chosen);
        Self::other(py.detach(|| Testwise::new(&columns, covariates)))
    }

    /// `codes` has a row for each variable.
    #[staticmethod]
    fn categorical(codes: PyReadonlyArray2<u8>, covariates: usize) -> Self {
        let columns = codes.as_array().rows().into_iter().map(|row| row.to_vec()).collect();
        Self::other(Categorical::new(columns, covariates))
    }

    #[staticmethod]
    fn oracle(
        graph: &NativeGraph,
        observed: Vec<Vertex>,
        selected: Vec<Vertex>,
        labels: &Bound<PyAny>,
    ) -> PyResult<Self> {
        inline(labels, || Oracle::new(&graph.graph, observed, &selected)).map(Self::other)
    }

    #[staticmethod]
    fn callable(function: Py<PyAny>, vertices: usize) -> Self {
        Self::other(Callable { function, vertices })
    }

    /// A row of correlation and p-value for each query, NaN where there is no test. Query i is
    /// `vertices[ends[i - 1]..ends[i]]`: the two variables, then those given.
    fn run<'py>(
        &self,
        vertices: PyReadonlyArray1<i64>,
        ends: PyReadonlyArray1<i64>,
        job: Job<'py>,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let (vertices, ends) = (indices(&vertices), indices(&ends));
        let answers = job.run(|control| {
            let test = self.at(0.5);
            let answer = |query: &[Vertex]| {
                control.check()?;
                Ok(evidence(test.test(query[0], query[1], &query[2..])?))
            };
            queries(&vertices, &ends).into_par_iter().map(answer).collect::<Result<Vec<_>>>()
        })?;
        Ok(ndarray::Array2::from(answers).into_pyarray(job.labels.py()))
    }
}

fn queries<'a>(vertices: &'a [Vertex], ends: &[usize]) -> Vec<&'a [Vertex]> {
    std::iter::once(&0).chain(ends).zip(ends).map(|(&start, &end)| &vertices[start..end]).collect()
}

/// `Wilks::given_nominal`, for queries as `Test.run` takes them.
#[pyfunction]
fn given_nominal<'py>(
    correlations: &NativeCorrelations,
    blocks: Vec<Vec<usize>>,
    nominal: Vec<Vertex>,
    vertices: PyReadonlyArray1<i64>,
    ends: PyReadonlyArray1<i64>,
    job: Job<'py>,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    let (vertices, ends) = (indices(&vertices), indices(&ends));
    let wilks = Wilks { correlations: &correlations.correlations, blocks: &blocks };
    let sizes = job.run(|control| wilks.given_nominal(&nominal, &queries(&vertices, &ends), control))?;
    Ok(sizes.into_pyarray(job.labels.py()))
}

pub fn evidence(outcome: Option<Outcome>) -> [f64; 2] {
    outcome.map_or([f64::NAN; 2], |outcome| [outcome.correlation, outcome.p_value])
}

/// Keeps the correlations of Wilks' test alive.
struct Blocks {
    correlations: Py<NativeCorrelations>,
    blocks: Vec<Vec<usize>>,
}

impl Blocks {
    fn wilks(&self) -> Wilks<'_> {
        Wilks { correlations: &self.correlations.get().correlations, blocks: &self.blocks }
    }
}

impl PairTest for Blocks {
    fn vertex_count(&self) -> usize {
        self.blocks.len()
    }

    fn test(&self, x: Vertex, y: Vertex, given: &[Vertex]) -> Result<Option<Outcome>> {
        self.wilks().test(x, y, given)
    }

    fn max_order(&self) -> usize {
        self.wilks().max_order()
    }

    fn obeys_t_set_rule(&self) -> bool {
        self.wilks().obeys_t_set_rule()
    }
}

/// A Python function of two vertices and a list of vertices that returns a p-value or `None`.
struct Callable {
    function: Py<PyAny>,
    vertices: usize,
}

impl PairTest for Callable {
    fn vertex_count(&self) -> usize {
        self.vertices
    }

    fn test(&self, x: Vertex, y: Vertex, given: &[Vertex]) -> Result<Option<Outcome>> {
        let call = |py: Python<'_>| self.function.call1(py, (x, y, given))?.extract::<Option<f64>>(py);
        let p_value = Python::attach(call).map_err(|raised| Error::Foreign(Box::new(raised)))?;
        Ok(p_value.map(Outcome::of_p_value))
    }

    /// Ten microseconds, which few functions of data undercut.
    fn cost(&self) -> f64 {
        20_000.0
    }

    fn obeys_t_set_rule(&self) -> bool {
        false
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(given_nominal, module)?)?;
    module.add_class::<NativeTest>()
}
