//! The core's graph as a Python object.

use ancestral_core::graph::{Edge, Graph, Mark};
use ancestral_core::{Error, Vertex};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString, PyTuple};

use crate::moments::{index_array, indices};
use crate::runtime::{GraphError, Job, exception, inline};

use Mark::{Arrow, Circle, Tail};

const MARKS: [Mark; 3] = [Tail, Arrow, Circle];

/// The six symbols that are written, then the mirror images that are only read.
const SYMBOLS: [(&str, Mark, Mark); 9] = [
    ("->", Tail, Arrow),
    ("<->", Arrow, Arrow),
    ("--", Tail, Tail),
    ("o->", Circle, Arrow),
    ("o-o", Circle, Circle),
    ("--o", Tail, Circle),
    ("<-", Arrow, Tail),
    ("<-o", Arrow, Circle),
    ("o--", Circle, Tail),
];
const WRITTEN: usize = 6;

#[pyclass(frozen, eq, hash, module = "ancestral._core.calculus")]
#[derive(PartialEq, Hash)]
pub struct NativeGraph {
    pub graph: Graph,
}

impl From<Graph> for NativeGraph {
    fn from(graph: Graph) -> Self {
        Self { graph }
    }
}

type Array<'py, T> = Bound<'py, PyArray1<T>>;

#[pymethods]
impl NativeGraph {
    /// Reads labelled triples. `index` maps labels to vertices, and gains the labels that it lacks.
    #[staticmethod]
    fn from_triples(triples: &Bound<'_, PyAny>, index: &Bound<'_, PyDict>) -> PyResult<Self> {
        let mut edges = Vec::new();
        for triple in triples.try_iter()? {
            let triple = triple?;
            edges.push(read_edge(&triple, index).ok_or_else(|| {
                GraphError::new_err(format!(
                    "{triple:?} is not an edge; write a triple such as ('a', '->', 'b'), with one of \
                     ->, <->, --, o->, o-o, --o in the middle"
                ))
            })?);
            triple.py().check_signals()?;
        }
        let vertices = index.len();
        let graph = index.py().detach(|| Graph::from_edges(vertices, edges));
        graph.map(Self::from).map_err(|error| exception(error, &index.keys()))
    }

    #[staticmethod]
    fn from_arrays(
        a: PyReadonlyArray1<'_, i64>,
        b: PyReadonlyArray1<'_, i64>,
        at_a: PyReadonlyArray1<'_, u8>,
        at_b: PyReadonlyArray1<'_, u8>,
        job: Job,
    ) -> PyResult<Self> {
        let (a, b, at_a, at_b) = (a.as_array(), b.as_array(), at_a.as_array(), at_b.as_array());
        let vertices = job.labels.len()?;
        let vertex = |&v: &i64| Vertex::try_from(v).ok().filter(|&v| v < vertices);
        let mark = |&code: &u8| MARKS.get(usize::from(code)).copied();
        let edge = |i| {
            Some(Edge::new(vertex(a.get(i)?)?, mark(at_a.get(i)?)?, mark(at_b.get(i)?)?, vertex(b.get(i)?)?))
        };
        job.run_unless(a.len() < 1_000_000, |control| {
            let mut is_whole = true;
            let edges = (0..a.len()).map(|i| edge(i).filter(|_| control.check().is_ok()));
            let graph = Graph::from_edges(
                vertices,
                edges.inspect(|edge| is_whole = edge.is_some()).map_while(|edge| edge),
            );
            control.check()?;
            if is_whole {
                graph.map(Self::from)
            } else {
                Err(Error::graph("the arrays do not describe edges", []))
            }
        })
    }

    fn arrays<'py>(
        &self,
        py: Python<'py>,
    ) -> (Array<'py, i64>, Array<'py, i64>, Array<'py, u8>, Array<'py, u8>) {
        let (a, b, at_a, at_b): (Vec<_>, Vec<_>, Vec<_>, Vec<_>) =
            self.graph.edges().map(|e| (e.a as i64, e.b as i64, e.at_a as u8, e.at_b as u8)).collect();
        (a.into_pyarray(py), b.into_pyarray(py), at_a.into_pyarray(py), at_b.into_pyarray(py))
    }

    fn triples<'py>(&self, labels: &Bound<'py, PyTuple>) -> PyResult<Bound<'py, PyTuple>> {
        let symbols = SYMBOLS.map(|(symbol, ..)| PyString::intern(labels.py(), symbol));
        let triple = |edge| {
            let (a, symbol, b) = written(edge);
            (labels.get_borrowed_item(a)?, &symbols[symbol], labels.get_borrowed_item(b)?)
                .into_pyobject(labels.py())
        };
        let mut triples = Vec::with_capacity(self.graph.edge_count());
        for edge in self.graph.edges() {
            triples.push(triple(edge)?);
            if triples.len().is_multiple_of(1 << 14) {
                labels.py().check_signals()?;
            }
        }
        PyTuple::new(labels.py(), triples)
    }

    /// The first edge with each symbol that occurs.
    fn examples(&self) -> Vec<(Vertex, &'static str, Vertex)> {
        let mut first = [None; WRITTEN];
        for (a, symbol, b) in self.graph.edges().map(written) {
            first[symbol].get_or_insert((a, SYMBOLS[symbol].0, b));
        }
        first.into_iter().flatten().collect()
    }

    fn edge_count(&self) -> usize {
        self.graph.edge_count()
    }

    fn subgraph(&self, py: Python<'_>, kept: Vec<Vertex>) -> Self {
        py.detach(|| self.graph.subgraph(&kept).into())
    }

    fn anterior<'py>(&self, of: PyReadonlyArray1<'py, i64>) -> Array<'py, i64> {
        index_array(of.py(), self.graph.anterior(indices(&of)).ones())
    }

    fn districts(&self, py: Python<'_>) -> Vec<Vec<Vertex>> {
        py.detach(|| self.graph.districts())
    }

    fn topological_order(&self, labels: &Bound<'_, PyAny>) -> PyResult<Vec<Vertex>> {
        inline(labels, || self.graph.topological_order())
    }
}

/// The edge's ends in the order of its written symbol, and that symbol's place in `SYMBOLS`.
fn written(Edge { a, b, at_a, at_b }: Edge) -> (Vertex, usize, Vertex) {
    let place = |marks| SYMBOLS[..WRITTEN].iter().position(|&(_, left, right)| (left, right) == marks);
    match place((at_a, at_b)) {
        Some(symbol) => (a, symbol, b),
        None => (b, place((at_b, at_a)).expect("an edge or its mirror image is written"), a),
    }
}

fn read_edge(triple: &Bound<'_, PyAny>, index: &Bound<'_, PyDict>) -> Option<Edge> {
    let (a, symbol, b) =
        triple.extract::<(Bound<'_, PyAny>, Bound<'_, PyAny>, Bound<'_, PyAny>)>().ok().or_else(|| {
            let [a, symbol, b] = triple.extract::<[Bound<'_, PyAny>; 3]>().ok()?;
            Some((a, symbol, b))
        })?;
    let symbol = symbol.cast::<PyString>().ok()?.to_str().ok()?;
    let &(_, at_a, at_b) = SYMBOLS.iter().find(|entry| entry.0 == symbol)?;
    let vertex = |label: Bound<'_, PyAny>| match index.get_item(&label).ok()? {
        Some(known) => known.extract().ok(),
        None => index.set_item(label, index.len()).ok().map(|()| index.len() - 1),
    };
    Some(Edge::new(vertex(a)?, at_a, at_b, vertex(b)?))
}
