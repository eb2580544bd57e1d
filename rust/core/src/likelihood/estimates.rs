//! The maximum likelihood estimates of a whole ancestral graph, put together from its parts.

use itertools::Itertools;

use super::decomposition::{Part, decompose};
use super::district::{District, Outcome};
use super::modes::fit_best_mode;
use super::regression::Regressions;
use super::undirected::{complete, concentration_row, neighbors_among};
use crate::graph::Graph;
use crate::moments::Correlations;
use crate::numeric::{Cholesky, DETERMINED, add_multiple, each};
use crate::{Control, Error, Result, Vertex};

/// The squared error, for each vertex, that is left in the estimates when an iteration stops.
const TOLERANCE: f64 = 1e-18;
/// Districts that one task fits with the same storage.
const DISTRICTS_A_TASK: usize = 64;

/// Estimates for variables of unit variance.
#[derive(Clone, Debug, Default)]
pub struct Estimates {
    /// The concentration of a vertex that has an undirected edge, or else its error variance.
    pub vertices: Vec<f64>,
    /// The coefficient, error covariance or concentration of each edge, in the order of `Graph::edges`.
    pub edges: Vec<f64>,
    /// −2 log L / n − p (1 + log 2π): at a maximum, the log determinant of the implied matrix.
    pub objective: f64,
    /// The most sweeps that any part took.
    pub sweeps: usize,
    /// The vertices of the parts that did not converge, and of those that have several local maxima.
    pub unconverged: Vec<Vertex>,
    pub multimodal: Vec<Vertex>,
}

/// What some parts add to the estimates. An entry is a pair of vertices, or one vertex twice, and a value.
#[derive(Default)]
struct Share {
    entries: Vec<(Vertex, Vertex, f64)>,
    totals: Estimates,
}

impl Share {
    fn record(&mut self, outcome: Outcome, vertices: &[Vertex]) {
        self.totals.objective += outcome.objective;
        self.totals.sweeps = self.totals.sweeps.max(outcome.sweeps);
        if !outcome.converged {
            self.totals.unconverged.extend(vertices);
        }
    }
}

/// A graph whose vertex `v` is the variable `columns[v]` of the data.
#[derive(Clone, Copy)]
pub struct Fitting<'a> {
    pub graph: &'a Graph,
    pub correlations: &'a Correlations,
    pub columns: &'a [Vertex],
    pub most_sweeps: usize,
}

impl Fitting<'_> {
    /// The graph must be ancestral. Runs on the current thread pool, or without one on this thread.
    pub fn estimates(self, control: &Control) -> Result<Estimates> {
        let mut districts = self.graph.districts();
        districts.retain(|district| self.graph.neighbors(district[0]).next().is_none());
        control.begin("fitting", self.graph.vertex_count());
        let mut shares = each(decompose(self.graph, control)?, |part| {
            let share = if part.complete { self.clique(&part, control) } else { self.block(&part, control) };
            control.advance(part.vertices.len() - part.shared).and(share)
        })?;
        shares.extend(each(districts.chunks(DISTRICTS_A_TASK).collect(), |some| {
            self.districts(some, control)
        })?);

        let pairs = self.graph.edges().map(|edge| (edge.a, edge.b)).collect_vec();
        let (vertices, edges) = (vec![0.0; self.graph.vertex_count()], vec![0.0; pairs.len()]);
        let mut all = Estimates { vertices, edges, ..Estimates::default() };
        for Share { entries, totals } in shares {
            for (a, b, value) in entries {
                match pairs.binary_search(&(a.min(b), a.max(b))) {
                    Ok(edge) => all.edges[edge] += value,
                    Err(_) => all.vertices[a] += value,
                }
            }
            all.objective += totals.objective;
            all.sweeps = all.sweeps.max(totals.sweeps);
            all.unconverged.extend(totals.unconverged);
            all.multimodal.extend(totals.multimodal);
        }
        Ok(all)
    }

    fn correlation(self, a: Vertex, b: Vertex) -> f64 {
        self.correlations.get(self.columns[a], self.columns[b])
    }

    fn districts(self, districts: &[Vec<Vertex>], control: &Control) -> Result<Share> {
        let (mut share, mut district) = (Share::default(), District::default());
        for members in districts {
            let variables = members.iter().flat_map(|&v| self.graph.parents(v).chain([v])).unique().count();
            control.afford(
                80.0 * (variables as f64).powi(2),
                "the largest district",
                "fit a sparser graph",
            )?;
            district.load(
                members,
                |v| self.graph.parents(v),
                |v| self.graph.spouses(v),
                |a, b| self.correlation(a, b),
                control,
            )?;
            let saturated =
                district.saturated_objective(control)?.map_err(|dependent| self.no_estimate(dependent))?;
            let (rows, tolerance) = (self.correlations.rows(), TOLERANCE * members.len() as f64);
            let (outcome, several) =
                fit_best_mode(&mut district, saturated, rows, tolerance, self.most_sweeps, control)?;
            if outcome.objective.is_infinite() {
                return Err(self.no_estimate(members.clone()));
            }
            share.record(outcome, members);
            if several {
                share.totals.multimodal.extend(members);
            }
            for (member, &v) in members.iter().enumerate() {
                share.entries.push((v, v, district.variance(member)));
                let once = |&(u, _): &(Vertex, f64)| u < v || !self.graph.spouses(v).contains(&u);
                share.entries.extend(district.estimates(member).filter(once).map(|(u, value)| (u, v, value)));
            }
            control.advance(members.len())?;
        }
        Ok(share)
    }

    /// The closed form: each unshared vertex is regressed on those before it.
    fn clique(self, part: &Part, control: &Control) -> Result<Share> {
        let (vertices, size) = (&part.vertices, part.vertices.len());
        let mut regressions = Regressions::default();
        regressions.factor(size, |a, b| self.correlation(vertices[a], vertices[b]), control)?;
        if let Some(column) = regressions.determined(0) {
            return Err(
                self.no_estimate(regressions.dependence(column).iter().map(|&c| vertices[c]).collect())
            );
        }
        let (mut share, mut weights) = (Share::default(), Vec::new());
        let mut concentration = vec![0.0; size * size];
        for column in part.shared..size {
            control.check()?;
            let variance = regressions.residual_variance(column);
            share.totals.objective += variance.ln();
            regressions.coefficients(column, &mut weights);
            weights.push(-1.0);
            for (a, row) in concentration.chunks_exact_mut(size).take(column + 1).enumerate() {
                add_multiple(row, weights[a] / variance, &weights[..=a]);
            }
        }
        let lower = (0..size).flat_map(|a| (0..=a).map(move |b| (a, b)));
        share.entries.extend(lower.map(|(a, b)| (vertices[a], vertices[b], concentration[a * size + b])));
        Ok(share)
    }

    fn block(self, part: &Part, control: &Control) -> Result<Share> {
        let vertices = part.vertices.iter().copied().sorted().collect_vec();
        let around = neighbors_among(self.graph, &vertices);
        let columns = vertices.iter().map(|&v| self.columns[v]).collect_vec();
        let what = format!("fitting a block of {} variables", vertices.len());
        control.afford(16.0 * (vertices.len() as f64).powi(2), &what, "fit a sparser graph")?;
        let sample = self.correlations.table(&columns, control)?;
        let fitted =
            complete(sample, &around, TOLERANCE * vertices.len().pow(2) as f64, self.most_sweeps, control)?
                .map_err(|dependent| self.no_estimate(dependent.iter().map(|&c| vertices[c]).collect()))?;
        let mut share = Share::default();
        share.record(fitted.outcome, &vertices);
        for (position, &v) in vertices.iter().enumerate() {
            let row = concentration_row(&fitted.matrix, position, around[position].iter().copied(), control)?;
            share.entries.push((v, v, row[row.len() - 1]));
            share
                .entries
                .extend(around[position].iter().zip(row).map(|(&u, entry)| (v, vertices[u], entry / 2.0)));
        }
        share.entries.extend(part.vertices[..part.shared].iter().map(|&cut| (cut, cut, -1.0)));
        Ok(share)
    }

    fn no_estimate(self, dependent: Vec<Vertex>) -> Error {
        let rows = self.correlations.rows();
        let text = if dependent.len() as f64 >= rows {
            format!(
                "{rows} rows are too few for this graph, which ties {} or more variables together ({{all}}); \
                 remove some of their edges or collect more rows",
                dependent.len()
            )
        } else {
            "{all} are linearly dependent in the data and the graph joins them, so the likelihood has no \
             maximum; drop one of them"
                .to_string()
        };
        Error::data(text, dependent.into_iter().sorted())
    }
}

/// The log determinant of the correlations among `columns`; `None` if they are linearly dependent.
pub fn saturated_objective(
    correlations: &Correlations,
    columns: &[Vertex],
    control: &Control,
) -> Result<Option<f64>> {
    if columns.len() as f64 >= correlations.rows() {
        return Ok(None);
    }
    let factor = Cholesky::new(correlations.table(columns, control)?, DETERMINED, control)?;
    Ok(factor.ok().map(|factor| factor.log_determinant))
}
