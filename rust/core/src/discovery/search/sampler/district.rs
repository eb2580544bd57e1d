//! The marginal likelihood of one district of a DAG with hidden variables, by Laplace's method.
//!
//! Let z be the observed members and their observed parents, and u the hidden members. The members' errors
//! are e = A z + C u, and are standard normal. Given z, u has the covariance V = (CᵀC)⁻¹ and the mean
//! û = −V CᵀA z. With ê = A z + C û, and up to a constant,
//!
//! ```text
//! −log likelihood / n = ½ log det CᵀC − Σ log scale + ½ Σ var ê.
//! ```
//!
//! Steps of EM come near the mode, and Fisher scoring finds it. The prior's precision is added to the
//! information, so that a direction which the data do not identify keeps the prior's variance.

use std::f64::consts::LN_2;
use std::ops::Range;

use smallvec::SmallVec;

use super::super::problem::Problem;
use super::dag::Dag;
use super::matrix::Matrix;
use super::prior::Prior;
use crate::Vertex;
use crate::numeric::inline_dot;

/// A fit takes time in proportion to the cube of its parameters, so larger districts are not built.
const MOST_PARAMETERS: usize = 240;
const MOST_ITERATIONS: usize = 14;
/// A variable with less than this share of its variance left is determined by the others.
const LEAST_VARIANCE: f64 = 2e-9;
/// A new hidden variable starts with this weight on each child.
const FIRST_LOADING: f64 = 0.7;
/// An edit has weakened an edge if less than this share of its weight is left.
const WEAKENED: f64 = 0.6;

type Numbers = SmallVec<[f64; 16]>;

/// A fit was given up. Its evidence would have been under this bound, which may be −∞.
pub struct Abandoned(pub f64);

const IMPOSSIBLE: Abandoned = Abandoned(f64::NEG_INFINITY);

/// A nonzero entry of the matrix (A, C).
#[derive(Clone, Copy)]
struct Entry {
    member: usize,
    column: usize,
    value: f64,
    /// Of the prior; zero for a scale.
    precision: f64,
}

/// Room for fitting one district after another.
#[derive(Clone, Default)]
pub struct DistrictFit {
    rows: f64,
    members: Vec<Vertex>,
    /// The vertex of each column: z, then u from `observed` on. `columns` is the inverse.
    variables: Vec<Vertex>,
    observed: usize,
    columns: Vec<usize>,
    /// Each member has a span of entries: its scale, then minus the weights of its terms.
    entries: Vec<Entry>,
    spans: Vec<Range<usize>>,
    /// The entries that are estimated: all but the scales of hidden members.
    free: Vec<usize>,
    /// The covariance of (z, û), that of ê with (z, û), that of ê, and V.
    moments: Matrix,
    cross: Matrix,
    errors: Matrix,
    uncertainty: Matrix,
    /// −CᵀA, its product with the covariance of z, and the coefficients of û on z.
    pull: Matrix,
    pulled: Matrix,
    means: Matrix,
    /// The Cholesky factor of the information about the `free` entries.
    information: Matrix,
    scratch: Matrix,
    /// In about nanoseconds.
    pub work: f64,
}

impl DistrictFit {
    /// Fits the district and writes its equations and evidence to the DAG, unless the evidence is out of
    /// reach of `needed`.
    pub fn fit(
        &mut self,
        problem: &Problem,
        prior: &Prior,
        dag: &mut Dag,
        members: &[Vertex],
        needed: f64,
    ) -> Result<(), Abandoned> {
        self.members.clear();
        self.members.extend(members);
        if let &[v] = members {
            return self.regress(problem, dag, v).ok_or(IMPOSSIBLE);
        }
        let is_new = members.iter().any(|v| dag.unfitted.contains(v));
        if is_new {
            self.guess_loadings(problem, dag).ok_or(IMPOSSIBLE)?;
        }
        let steps = if is_new { 3 } else { 1 };
        let objective = self.approach(problem, prior, dag, steps).ok_or(IMPOSSIBLE)?;
        let evidence = self.score(objective, needed)?;
        // The MAG of a district whose variables are linearly dependent has no fit.
        self.scratch.fill(self.observed, |a, b| self.moments[a][b]);
        self.scratch.factor(LEAST_VARIANCE).ok_or(IMPOSSIBLE)?;
        self.store(dag);
        dag.edit(members[0]).evidence = evidence;
        Ok(())
    }

    /// Writes the equations to the DAG.
    fn store(&self, dag: &mut Dag) {
        for (&v, span) in self.members.iter().zip(&self.spans) {
            let (node, entries) = (dag.edit(v), &self.entries[span.clone()]);
            (node.scale, node.evidence) = (entries[0].value, 0.0);
            node.terms.iter_mut().zip(&entries[1..]).for_each(|(term, entry)| term.weight = -entry.value);
        }
    }

    /// Reads the equations and takes steps of EM, the first for the stale members only. Returns the objective.
    fn approach(&mut self, problem: &Problem, prior: &Prior, dag: &Dag, steps: usize) -> Option<f64> {
        self.load(problem, prior, dag)?;
        let mut objective = self.evaluate()?;
        for step in 0..steps {
            self.maximize(|v| step > 0 || dag.stale.contains(&v));
            for entry in self.entries.iter_mut().filter(|entry| entry.precision > 0.0) {
                let (parent, child) = (self.variables[entry.column], self.members[entry.member]);
                entry.precision = prior.precision(dag, parent, child, entry.value);
            }
            objective = self.evaluate()?;
        }
        Some(objective)
    }

    /// Least squares on the observed parents of `v`: the whole fit, if it has no hidden one.
    fn regress(&mut self, problem: &Problem, dag: &mut Dag, v: Vertex) -> Option<()> {
        let (rows, observed) = (problem.rows, dag.observed);
        self.variables.clear();
        self.variables.extend(dag.nodes[v].parents().filter(|&u| u < observed));
        let parents = &self.variables;
        self.work += 100.0 + 4.0 * parents.len().pow(2) as f64;
        self.information.fill(parents.len(), |a, b| rows * problem.correlation(parents[a], parents[b]));
        let log_determinant = self.information.factor(rows * LEAST_VARIANCE)?;
        let targets: Numbers = parents.iter().map(|&u| problem.correlation(v, u)).collect();
        let mut slopes: Numbers = targets.iter().map(|target| rows * target).collect();
        self.information.solve(&mut slopes);
        let variance = Some(1.0 - inline_dot(&slopes, &targets)).filter(|&left| left > LEAST_VARIANCE)?;
        let node = dag.edit(v);
        node.scale = variance.sqrt().recip();
        node.evidence = -(rows * (variance.ln() + 1.0) + log_determinant) / 2.0;
        for (term, slope) in node.terms.iter_mut().filter(|term| term.parent < observed).zip(slopes) {
            term.weight = slope * node.scale;
        }
        Some(())
    }

    /// Starts each new hidden variable with the signs of its children's residual covariances.
    fn guess_loadings(&mut self, problem: &Problem, dag: &mut Dag) -> Option<()> {
        let observed = dag.observed;
        for hidden in dag.unfitted.clone() {
            if !self.members.contains(&hidden) {
                continue;
            }
            let mut first = SmallVec::<[(Vertex, f64); 16]>::new();
            for child in dag.children(hidden).into_iter().filter(|&child| child < observed) {
                self.regress(problem, dag, child)?;
                let node = dag.edit(child);
                let terms = node.terms.iter().filter(|term| term.parent < observed);
                let residual = terms.map(|term| (term.parent, -term.weight)).chain([(child, node.scale)]);
                if first.is_empty() {
                    first.extend(residual.clone());
                }
                let with_first = |(u, factor): (Vertex, f64)| {
                    factor * first.iter().map(|&(w, other)| other * problem.correlation(u, w)).sum::<f64>()
                };
                // The residuals are uncorrelated if one child is a parent of the other. The correlation then
                // decides, so that neither rounding error nor the sign of a column does.
                let covariance = residual.map(with_first).sum::<f64>()
                    + 1e-6 * problem.correlation(child, first[first.len() - 1].0);
                let stretch = FIRST_LOADING.hypot(1.0);
                node.scale *= stretch;
                for term in &mut node.terms {
                    if term.parent == hidden {
                        term.weight = FIRST_LOADING.copysign(covariance);
                    } else if term.parent < observed {
                        term.weight *= stretch;
                    }
                }
            }
        }
        Some(())
    }

    /// Reads the equations of the members, unless the district is too large.
    fn load(&mut self, problem: &Problem, prior: &Prior, dag: &Dag) -> Option<()> {
        let Self { members, variables, columns, entries, spans, free, .. } = self;
        variables.clear();
        variables.extend(members.iter().flat_map(|&v| dag.nodes[v].parents().chain([v])));
        if variables.len() > MOST_PARAMETERS {
            return None;
        }
        variables.sort_unstable();
        variables.dedup();
        let observed = variables.partition_point(|&v| !dag.is_hidden(v));
        if observed > problem.most_parents() + 1 {
            return None;
        }
        columns.resize(dag.nodes.len(), 0);
        variables.iter().enumerate().for_each(|(column, &v)| columns[v] = column);
        entries.clear();
        spans.clear();
        free.clear();
        for (member, &v) in members.iter().enumerate() {
            let (node, start) = (&dag.nodes[v], entries.len());
            entries.push(Entry { member, column: columns[v], value: node.scale, precision: 0.0 });
            entries.extend(node.terms.iter().map(|term| Entry {
                member,
                column: columns[term.parent],
                value: -term.weight,
                precision: prior.precision(dag, term.parent, v, term.weight),
            }));
            spans.push(start..entries.len());
            free.extend(start + usize::from(dag.is_hidden(v))..entries.len());
        }
        let (width, hidden) = (variables.len(), variables.len() - observed);
        self.moments.reset(width, width);
        for (a, &v) in variables[..observed].iter().enumerate() {
            let row = problem.row(v);
            self.moments[a].iter_mut().zip(&variables[..observed]).for_each(|(slot, &u)| *slot = row[u]);
        }
        self.cross.reset(members.len(), width);
        self.pulled.reset(hidden, width);
        self.means.reset(hidden, width);
        (self.rows, self.observed) = (problem.rows, observed);
        Some(())
    }

    /// Brings the moments up to date, and returns minus the log of the likelihood times the normal prior.
    fn evaluate(&mut self) -> Option<f64> {
        let Self { entries, spans, moments, cross, uncertainty, pull, pulled, means, scratch, .. } = self;
        let (observed, width) = (self.observed, self.variables.len());
        let hidden = width - observed;
        self.work += 300.0 + (2 * entries.len() + 2 * hidden * hidden) as f64 * (6.0 + 0.3 * width as f64);
        scratch.reset(hidden, hidden);
        pull.reset(hidden, width);
        let mut log_scales = 0.0;
        for spans in spans.chunks(16) {
            let mut scales = 1.0;
            for span in spans {
                let row = &entries[span.clone()];
                scales *= Some(row[0].value).filter(|&scale| scale > 0.0)?;
                for loading in row.iter().filter(|entry| entry.column >= observed) {
                    let a = loading.column - observed;
                    for entry in row {
                        match entry.column.checked_sub(observed) {
                            Some(b) => scratch[a][b] += loading.value * entry.value,
                            None => pull[a][entry.column] -= loading.value * entry.value,
                        }
                    }
                }
            }
            log_scales += f64::ln(scales);
        }
        let mut total = scratch.factor(1e-12)? / 2.0 - log_scales;
        uncertainty.reset(hidden, hidden);
        for a in 0..hidden {
            uncertainty[a][a] = 1.0;
            scratch.solve(&mut uncertainty[a][..hidden]);
            let terms = pull[a][..observed].iter().copied().enumerate().filter(|&(_, factor)| factor != 0.0);
            moments.combine(terms, &mut pulled[a]);
        }
        for a in 0..hidden {
            let terms = uncertainty[a][..hidden].iter().copied().enumerate();
            pull.combine(terms.clone(), &mut means[a]);
            pulled.combine(terms, &mut moments[observed + a]);
            for z in 0..observed {
                moments[z][observed + a] = moments[observed + a][z];
            }
            for b in 0..=a {
                let covariance = inline_dot(&moments[observed + a][..observed], &means[b][..observed]);
                moments[observed + a][observed + b] = covariance;
                moments[observed + b][observed + a] = covariance;
            }
        }
        for (member, span) in spans.iter().enumerate() {
            let row = &entries[span.clone()];
            moments.combine(row.iter().map(|entry| (entry.column, entry.value)), &mut cross[member]);
            total += weighted(row, &cross[member]) / 2.0;
        }
        Some(self.rows * total + self.penalty()).filter(|objective| objective.is_finite())
    }

    fn penalty(&self) -> f64 {
        self.entries.iter().map(|entry| entry.precision * entry.value * entry.value / 2.0).sum()
    }

    /// The M step of EM, for the members that are `chosen`. It estimates the error variances of the hidden
    /// members too and then rescales them to 1, which converges much faster (Liu, Rubin and Wu 1998).
    fn maximize(&mut self, chosen: impl Fn(Vertex) -> bool) {
        let Self { members, spans, entries, moments, uncertainty, scratch, observed, rows, work, .. } = self;
        let moment = |a: usize, b: usize| match (a.checked_sub(*observed), b.checked_sub(*observed)) {
            (Some(first), Some(second)) => moments[a][b] + uncertainty[first][second],
            _ => moments[a][b],
        };
        let mut deviations = Numbers::from_elem(1.0, self.variables.len() - *observed);
        for (_, span) in members.iter().zip(spans.iter()).filter(|&(&v, _)| chosen(v)) {
            let (own, terms) = entries[span.clone()].split_first_mut().expect("a span starts with the scale");
            *work += 80.0 + 4.0 * terms.len().pow(2) as f64;
            let ridge = |a: usize, b: usize| if a == b { terms[a].precision / *rows } else { 0.0 };
            scratch.fill(terms.len(), |a, b| moment(terms[a].column, terms[b].column) + ridge(a, b));
            if scratch.factor(1e-12).is_none() {
                continue;
            }
            let targets: Numbers = terms.iter().map(|term| moment(own.column, term.column)).collect();
            let mut slopes = targets.clone();
            scratch.solve(&mut slopes);
            let variance = moment(own.column, own.column) - inline_dot(&slopes, &targets);
            let deviation = variance.max(LEAST_VARIANCE).sqrt();
            let scale = deviation.recip();
            match own.column.checked_sub(*observed) {
                Some(hidden) => deviations[hidden] = deviation,
                None => own.value = scale,
            }
            terms.iter_mut().zip(slopes).for_each(|(term, slope)| term.value = -slope * scale);
        }
        for entry in entries.iter_mut().filter(|entry| entry.column >= *observed && entry.precision > 0.0) {
            entry.value *= deviations[entry.column - *observed];
        }
    }

    /// Fisher scoring from a point with this objective. Returns the evidence at the mode.
    fn score(&mut self, mut objective: f64, needed: f64) -> Result<f64, Abandoned> {
        let mut log_determinant = 0.0;
        for iteration in 0..MOST_ITERATIONS {
            let gradient = self.gradient();
            log_determinant = self.factor_information().ok_or(IMPOSSIBLE)?;
            let mut step = gradient.clone();
            self.information.solve(&mut step);
            let predicted = inline_dot(&step, &gradient) / 2.0;
            let slack = if iteration == 0 { 4.0 * predicted + 3.0 } else { 2.5 * predicted + 2.0 };
            let bound = self.evidence(objective, log_determinant) + slack;
            if bound < needed {
                return Err(Abandoned(bound));
            }
            if predicted < 0.05 {
                break;
            }
            let before = objective;
            objective = self.descend(&step, objective).ok_or(IMPOSSIBLE)?;
            if predicted < 0.25 || before - objective < 0.02 {
                break;
            }
        }
        Ok(self.evidence(objective, log_determinant))
    }

    /// A scale has a prior that is flat in its logarithm, whose factor is left out here as in `regress`. Each
    /// hidden variable has two modes, which differ in sign.
    fn evidence(&self, objective: f64, log_determinant: f64) -> f64 {
        let of_member = |span: &Range<usize>| match self.entries[span.start] {
            own if own.column < self.observed => ((2.0 * self.rows).sqrt() / own.value).ln(),
            _ => LN_2,
        };
        self.penalty() - objective - log_determinant / 2.0 + self.spans.iter().map(of_member).sum::<f64>()
    }

    fn gradient(&self) -> Vec<f64> {
        let slope = |&index: &usize| {
            let Entry { member, column, value, precision } = self.entries[index];
            let (span, mut slope) = (self.spans[member].clone(), self.cross[member][column]);
            if index == span.start {
                slope -= 1.0 / value;
            } else if let Some(a) = column.checked_sub(self.observed) {
                for entry in self.entries[span].iter().filter(|entry| entry.column >= self.observed) {
                    slope += entry.value * self.uncertainty[a][entry.column - self.observed];
                }
            }
            self.rows * slope + precision * value
        };
        self.free.iter().map(slope).collect()
    }

    /// The information is the covariance of the products of ê with (z, û), by Isserlis' theorem.
    fn factor_information(&mut self) -> Option<f64> {
        let Self { entries, spans, moments, cross, errors, information, rows, .. } = self;
        let free: Vec<Entry> = self.free.iter().map(|&index| entries[index]).collect();
        let size = free.len();
        self.work += 300.0 + (size * size) as f64 * (1.5 + size as f64 / 80.0);
        errors.fill(spans.len(), |a, b| weighted(&entries[spans[b].clone()], &cross[a]));
        information.reset(size, size);
        for (a, first) in free.iter().enumerate() {
            let (errors, own, moments) =
                (&errors[first.member], &cross[first.member], &moments[first.column]);
            let row = &mut information[a][a..size];
            for (slot, second) in row.iter_mut().zip(&free[a..]) {
                let crossed = own[second.column] * cross[second.member][first.column];
                *slot = *rows * (errors[second.member] * moments[second.column] + crossed);
            }
            row[0] += first.precision;
        }
        information.factor(1e-12)
    }

    /// Takes as much of the step as lowers the objective, and returns the new one.
    fn descend(&mut self, step: &[f64], objective: f64) -> Option<f64> {
        let start: Vec<f64> = self.free.iter().map(|&index| self.entries[index].value).collect();
        for length in [1.0, 0.35, 0.1, 0.02] {
            for ((&index, start), step) in self.free.iter().zip(&start).zip(step) {
                self.entries[index].value = start - length * step;
            }
            if let Some(lower) = self.evaluate().filter(|&value| value < objective) {
                return Some(lower);
            }
        }
        self.free.iter().zip(start).for_each(|(&index, start)| self.entries[index].value = start);
        self.evaluate()
    }

    /// Backward elimination among the edges into the vertices `among`, by Wald's approximation from the last
    /// fit. Edges go while their log odds are under `least`. Returns what the log posterior should gain.
    pub fn eliminate(
        &mut self,
        prior: &Prior,
        dag: &Dag,
        among: &[Vertex],
        least: f64,
        removed: &mut Vec<(Vertex, Vertex)>,
    ) -> f64 {
        // Each candidate edge, with its position among the parameters and the bound on its weight.
        let (mut edges, mut weights, mut size) = (SmallVec::<[_; 16]>::new(), Numbers::new(), 0);
        for &v in &self.members {
            size += usize::from(self.members.len() > 1 && !dag.is_hidden(v));
            for term in &dag.nodes[v].terms {
                let is_essential = dag.is_hidden(term.parent) && dag.nodes[term.parent].children.len() < 3;
                if among.contains(&v) && !is_essential {
                    edges.push((size, term.parent, v, needless_below(dag, term.parent, v)));
                    weights.push(term.weight);
                }
                size += 1;
            }
        }
        let (roots, covariance) = (&mut self.errors, &mut self.scratch);
        self.work += (edges.len() * (size + edges.len()) * size) as f64 / 6.0;
        roots.reset(edges.len(), size);
        covariance.reset(edges.len(), edges.len());
        for (a, &(position, ..)) in edges.iter().enumerate() {
            roots[a][position] = 1.0;
            self.information.forward(&mut roots[a][..size], position);
            for b in 0..=a {
                covariance[a][b] = inline_dot(&roots[a][position..size], &roots[b][position..size]);
                covariance[b][a] = covariance[a][b];
            }
        }
        let (mut left, mut gain) = ((0..edges.len()).collect::<SmallVec<[usize; 16]>>(), 0.0);
        loop {
            let odds = left.iter().filter_map(|&a| {
                let ((_, parent, child, bound), variance) = (edges[a], covariance[a][a]);
                // Wald's approximation fails for a loading that the data hardly identify.
                let is_weak = weights[a].powi(2) < (50.0 * variance).min(bound * bound)
                    && (!dag.is_hidden(parent) || variance < 0.06);
                is_weak.then(|| (prior.log_odds(dag, (parent, child), weights[a], variance), a))
            });
            let Some((odds, gone)) =
                odds.min_by(|a, b| a.0.total_cmp(&b.0)).filter(|&(odds, _)| odds < least)
            else {
                return gain;
            };
            gain -= odds;
            removed.push((edges[gone].1, edges[gone].2));
            left.retain(|&mut a| a != gone);
            for &a in &left {
                let slope = covariance[a][gone] / covariance[gone][gone];
                weights[a] -= slope * weights[gone];
                left.iter().for_each(|&b| covariance[a][b] -= slope * covariance[gone][b]);
            }
        }
    }
}

/// An edge may be eliminated only while its weight is under this bound. One that was there before the edits
/// must have been weakened by them. Otherwise every edit nearby would be a chance to lose a doubtful edge, with
/// no matching chance to gain it, and the draws would be too sparse.
fn needless_below(dag: &Dag, parent: Vertex, child: Vertex) -> f64 {
    let earlier = |parent, child| dag.original(child).terms.iter().find(|term| term.parent == parent);
    let term = earlier(parent, child).or_else(|| earlier(child, parent));
    term.map_or(f64::INFINITY, |term| WEAKENED * term.weight.abs())
}

fn weighted(row: &[Entry], values: &[f64]) -> f64 {
    row.iter().map(|entry| entry.value * values[entry.column]).sum()
}
