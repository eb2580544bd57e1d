//! The marginal likelihood of one district of a DAG with hidden variables, by Laplace's method.
//!
//! Let z be the columns of the observed members and of their observed parents, and u the hidden members. The
//! members' errors are e = A z + C u, and are standard normal. Given z, u has the covariance V = (CᵀC)⁻¹ and
//! the mean û = −V CᵀA z. With ê = A z + C û, and up to a constant,
//!
//! ```text
//! −log likelihood / n = ½ log det CᵀC − Σ log scale + ½ Σ mean ê².
//! ```
//!
//! The rows fall into groups: one for each regime that targets a member, and one for the rest. Each group has
//! such a term, with the equations that hold in it.
//!
//! Steps of EM come near the mode, and Fisher scoring finds it. The prior's precision is added to the
//! information, so that a direction which the data do not identify keeps the prior's variance.

use std::f64::consts::LN_2;
use std::ops::Range;

use smallvec::SmallVec;

use super::super::data::Column;
use super::super::problem::Problem;
use super::super::score::Vertices;
use super::super::tuning::*;
use super::dag::Dag;
use super::equations::{Coefficient, SHARED, mean_scale};
use super::matrix::Matrix;
use super::prior::Prior;
use super::regression::{LEAST_VARIANCE, Numbers, regress};
use crate::Vertex;
use crate::numeric::inline_dot;

/// A fit was given up. Its evidence would have been under this bound, which may be −∞.
pub struct Abandoned(pub f64);

const IMPOSSIBLE: Abandoned = Abandoned(f64::NEG_INFINITY);

/// A nonzero entry of the matrix (A, C).
#[derive(Clone, Copy)]
struct Entry {
    row: usize,
    column: usize,
    value: f64,
    /// For a weight, its parent and the precision of its prior. Others have the precision 0.
    parent: Option<Vertex>,
    precision: f64,
    /// Its place among the parameters. The scale of a hidden member is none.
    place: Option<usize>,
}

#[derive(Clone)]
struct Equation {
    vertex: Vertex,
    /// Its entries, the scale first.
    span: Range<usize>,
    /// The groups in which it holds.
    groups: SmallVec<[usize; 2]>,
    rows: f64,
}

/// Rows in which the same equations hold.
#[derive(Clone, Default)]
struct Group {
    rows: f64,
    /// The entries of each row of (A, C).
    spans: Vec<Range<usize>>,
    /// The mean products of (z, û), those of ê with (z, û), and V.
    moments: Matrix,
    cross: Matrix,
    uncertainty: Matrix,
}

/// Room for `Group::evaluate`: −CᵀA, its product with the moments of z, the coefficients of û on z, and CᵀC.
#[derive(Clone, Default)]
struct Room {
    pull: Matrix,
    pulled: Matrix,
    means: Matrix,
    square: Matrix,
}

/// Room for fitting one district after another.
#[derive(Clone, Default)]
pub struct DistrictFit {
    members: Vec<Vertex>,
    /// The data's column for each of those of (A, C): z, then u from `observed` on. `places` is the inverse.
    columns: Vec<Column>,
    observed: usize,
    places: Vec<usize>,
    /// The column of the constant, if there is one.
    constant: Option<usize>,
    /// In the order of the members' coefficients.
    entries: Vec<Entry>,
    equations: Vec<Equation>,
    /// Only the first `group_count` are in use.
    groups: Vec<Group>,
    group_count: usize,
    parameters: usize,
    /// Cholesky factors of the information: one about all parameters, or what `regress` leaves.
    factors: Vec<Matrix>,
    room: Room,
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
            return regress(problem, dag, v, &mut self.factors, &mut self.work).ok_or(IMPOSSIBLE);
        }
        if members.iter().map(|&v| dag.nodes[v].coefficients.len()).sum::<usize>() > MOST_PARAMETERS {
            return Err(IMPOSSIBLE);
        }
        let is_new = members.iter().any(|v| dag.unfitted.contains(v));
        if is_new {
            self.guess_loadings(problem, dag).ok_or(IMPOSSIBLE)?;
        }
        let steps = if is_new { 3 } else { 1 };
        let objective = self.approach(problem, prior, dag, steps).ok_or(IMPOSSIBLE)?;
        let evidence = self.score(objective, needed)?;
        // The MAG of a district whose variables are linearly dependent has no fit.
        self.room.square.fill(self.observed, |a, b| self.groups[0].moments[a][b]);
        self.room.square.factor(LEAST_VARIANCE).ok_or(IMPOSSIBLE)?;
        self.store(dag);
        dag.edit(members[0]).evidence = evidence;
        Ok(())
    }

    /// The members that were last fitted, and the factors of their information.
    pub fn last(&self) -> (&[Vertex], &[Matrix]) {
        (&self.members, &self.factors)
    }

    /// Writes the equations to the DAG.
    fn store(&self, dag: &mut Dag) {
        let mut entries = self.entries.iter();
        for &v in &self.members {
            let node = dag.edit(v);
            node.coefficients.iter_mut().zip(&mut entries).for_each(|(c, entry)| c.value = entry.value);
            (node.scale, node.evidence) = (mean_scale(&node.coefficients), 0.0);
        }
    }

    /// Reads the equations and takes steps of EM, the first for the stale members only. Returns the objective.
    fn approach(&mut self, problem: &Problem, prior: &Prior, dag: &Dag, steps: usize) -> Option<f64> {
        self.load(problem, dag)?;
        self.set_precisions(prior, dag);
        let mut objective = self.evaluate()?;
        for step in 0..steps {
            self.maximize(|v| step > 0 || dag.stale.contains(&v));
            self.set_precisions(prior, dag);
            objective = self.evaluate()?;
        }
        Some(objective)
    }

    fn set_precisions(&mut self, prior: &Prior, dag: &Dag) {
        for equation in &self.equations {
            for entry in &mut self.entries[equation.span.clone()] {
                entry.precision =
                    entry.parent.map_or(0.0, |u| prior.precision(dag, u, equation.vertex, entry.value));
            }
        }
    }

    /// Starts each new hidden variable with the signs of its children's residual covariances.
    fn guess_loadings(&mut self, problem: &Problem, dag: &mut Dag) -> Option<()> {
        let (data, stretch) = (problem.data, FIRST_LOADING.hypot(1.0));
        for hidden in dag.unfitted.clone().into_iter().filter(|hidden| self.members.contains(hidden)) {
            let mut first = SmallVec::<[(Column, f64); 16]>::new();
            for child in dag.children(hidden).into_iter().filter(|&child| child < problem.size) {
                regress(problem, dag, child, &mut self.factors, &mut self.work)?;
                let node = dag.edit(child);
                node.scale *= stretch;
                for equation in node.coefficients.chunk_by_mut(Coefficient::shares_equation) {
                    let residual = equation.iter().map(|c| (c.column(), c.value));
                    let residual = residual.filter(|&(column, _)| column < data.constant());
                    if first.is_empty() {
                        first.extend(residual.clone());
                    }
                    let with_first = |(u, factor): (Column, f64)| {
                        factor * first.iter().map(|&(w, other)| other * data.correlation(u, w)).sum::<f64>()
                    };
                    // The residuals are uncorrelated if one child is a parent of the other. The correlation
                    // then decides, so that neither rounding error nor the sign of a column does.
                    let covariance = residual.map(with_first).sum::<f64>()
                        + 1e-6 * data.correlation(equation[0].column(), first[0].0);
                    for coefficient in equation {
                        if coefficient.parent() == Some(hidden) {
                            coefficient.value = -FIRST_LOADING.copysign(covariance);
                        } else if coefficient.column() <= data.constant() {
                            coefficient.value *= stretch;
                        }
                    }
                }
            }
        }
        Some(())
    }

    /// Reads the equations of the members, unless the rows are too few for them.
    fn load(&mut self, problem: &Problem, dag: &Dag) -> Option<()> {
        let Self { members, columns, places, entries, equations, groups, .. } = self;
        let data = problem.data;
        columns.clear();
        columns.extend(members.iter().flat_map(|&v| &dag.nodes[v].coefficients).map(Coefficient::column));
        columns.sort_unstable();
        columns.dedup();
        let (width, observed) = (columns.len(), columns.partition_point(|&column| column <= data.constant()));
        if observed > problem.most_parents() + 1 {
            return None;
        }
        places.resize(data.constant() + dag.nodes.len(), 0);
        columns.iter().enumerate().for_each(|(place, &column)| places[column] = place);

        let mut regimes: Vertices = members.iter().flat_map(|&v| dag.regimes(v)).collect();
        regimes.sort_unstable();
        regimes.dedup();
        let rest = Some((SHARED, data.without(regimes.iter().copied()))).filter(|(_, part)| part.share > 0.0);
        let parts: SmallVec<[_; 2]> =
            rest.into_iter().chain(regimes.iter().map(|&r| (r, data.within(r)))).collect();
        let height = members.iter().map(|&v| data.width(v)).sum();
        groups.resize_with(groups.len().max(parts.len()), Group::default);
        for (group, (_, part)) in groups.iter_mut().zip(&parts) {
            group.rows = problem.rows * part.share;
            group.spans.clear();
            group.cross.reset(height, width);
            group.moments.reset(width, width);
            for (a, &first) in columns[..observed].iter().enumerate() {
                let row = group.moments[a].iter_mut().zip(&columns[..observed]);
                row.for_each(|(slot, &second)| *slot = part.moment(first, second));
            }
        }

        entries.clear();
        equations.clear();
        let mut parameters = 0..;
        for &v in members.iter() {
            for equation in dag.nodes[v].coefficients.chunk_by(Coefficient::shares_equation) {
                let (own, span) = (equation[0].regime(), entries.len()..entries.len() + equation.len());
                let holds = |regime: Vertex| regime == own || own == SHARED && !dag.has(regime, v);
                let holding: SmallVec<[usize; 2]> =
                    (0..parts.len()).filter(|&index| holds(parts[index].0)).collect();
                let row = groups[holding[0]].spans.len();
                holding.iter().for_each(|&index| groups[index].spans.push(span.clone()));
                entries.extend(equation.iter().map(|c| Entry {
                    row,
                    column: places[c.column()],
                    value: c.value,
                    parent: c.parent(),
                    precision: 0.0,
                    place: if c.is_scale() && dag.is_hidden(v) { None } else { parameters.next() },
                }));
                let rows = holding.iter().map(|&index| groups[index].rows).sum();
                equations.push(Equation { vertex: v, span, groups: holding, rows });
            }
        }
        self.constant = (!regimes.is_empty()).then_some(observed - 1);
        (self.observed, self.group_count, self.parameters) = (observed, parts.len(), parameters.start);
        Some(())
    }

    /// Brings the moments up to date, and returns minus the log of the likelihood times the normal prior.
    fn evaluate(&mut self) -> Option<f64> {
        let (observed, width) = (self.observed, self.columns.len());
        let mut total = self.penalty();
        for group in &mut self.groups[..self.group_count] {
            let size = group.spans.iter().map(Range::len).sum::<usize>() + (width - observed).pow(2);
            self.work += 300.0 + 2.0 * size as f64 * (6.0 + 0.3 * width as f64);
            total += group.rows * group.evaluate(&self.entries, observed, width, &mut self.room)?;
        }
        total.is_finite().then_some(total)
    }

    fn penalty(&self) -> f64 {
        self.entries.iter().map(|entry| entry.precision * entry.value * entry.value / 2.0).sum()
    }

    /// The M step of EM, for the members that are `chosen`. It estimates the error variances of the hidden
    /// members too and then rescales them to 1, which converges much faster (Liu, Rubin and Wu 1998).
    fn maximize(&mut self, chosen: impl Fn(Vertex) -> bool) {
        let Self { equations, entries, groups, room: Room { square, .. }, observed, work, .. } = self;
        let mut deviations = Numbers::from_elem(1.0, self.columns.len() - *observed);
        for equation in equations.iter().filter(|equation| chosen(equation.vertex)) {
            let moment = |a: usize, b: usize| {
                let sums = equation.groups.iter().map(|&index| groups[index].expected_sum(a, b, *observed));
                sums.sum::<f64>() / equation.rows
            };
            let (own, terms) =
                entries[equation.span.clone()].split_first_mut().expect("an equation has a scale");
            *work += 80.0 + 4.0 * (terms.len().pow(2) * equation.groups.len()) as f64;
            let ridge = |a: usize, b: usize| if a == b { terms[a].precision / equation.rows } else { 0.0 };
            square.fill(terms.len(), |a, b| moment(terms[a].column, terms[b].column) + ridge(a, b));
            if square.factor(1e-12).is_none() {
                continue;
            }
            let targets: Numbers = terms.iter().map(|term| moment(own.column, term.column)).collect();
            let mut slopes = targets.clone();
            square.solve(&mut slopes);
            let variance = moment(own.column, own.column) - inline_dot(&slopes, &targets);
            let deviation = variance.max(LEAST_VARIANCE).sqrt();
            let scale = deviation.recip();
            match own.column.checked_sub(*observed) {
                Some(hidden) => deviations[hidden] = deviation,
                None => own.value = scale,
            }
            terms.iter_mut().zip(slopes).for_each(|(term, slope)| term.value = -slope * scale);
        }
        for entry in entries.iter_mut().filter(|entry| entry.column >= *observed && entry.parent.is_some()) {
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
            self.factors[0].solve(&mut step);
            let predicted = inline_dot(&step, &gradient) / 2.0;
            let (times, plus) = if iteration == 0 { FIRST_SLACK } else { LATER_SLACK };
            let bound = self.evidence(objective, log_determinant) + times * predicted + plus;
            if bound < needed {
                return Err(Abandoned(bound));
            }
            if predicted < AT_THE_MODE {
                break;
            }
            let before = objective;
            objective = self.descend(&step, objective).ok_or(IMPOSSIBLE)?;
            if predicted < LAST_STEP || before - objective < LEAST_PROGRESS {
                break;
            }
        }
        Ok(self.evidence(objective, log_determinant))
    }

    /// Only the weights have Laplace's factor, as in `regress`, so about that of each other coefficient is
    /// taken out. Each hidden variable has two modes, which differ in sign.
    fn evidence(&self, objective: f64, log_determinant: f64) -> f64 {
        let mut total = self.penalty() - objective - log_determinant / 2.0;
        for (index, Equation { span, rows, .. }) in self.equations.iter().enumerate() {
            let (own, terms) = self.entries[span.clone()].split_first().expect("an equation has a scale");
            total += if own.place.is_some() { ((2.0 * rows).sqrt() / own.value).ln() } else { LN_2 };
            // The vertex's earlier columns are the last terms, and their equations come just before this one.
            let mut earlier =
                self.equations[..index].iter().rev().map(|before| self.entries[before.span.start].value);
            for term in terms.iter().rev().filter(|term| term.parent.is_none()) {
                let scale = if Some(term.column) == self.constant { None } else { earlier.next() };
                total += (rows.sqrt() / scale.unwrap_or(1.0)).ln();
            }
        }
        total
    }

    fn gradient(&self) -> Vec<f64> {
        let mut gradient = vec![0.0; self.parameters];
        for equation in &self.equations {
            let entries = &self.entries[equation.span.clone()];
            for (index, &Entry { row, column, value, precision, place, .. }) in entries.iter().enumerate() {
                let Some(place) = place else { continue };
                gradient[place] = precision * value;
                for group in equation.groups.iter().map(|&group| &self.groups[group]) {
                    let mut slope = group.cross[row][column];
                    if index == 0 {
                        slope -= 1.0 / value;
                    } else if let Some(a) = column.checked_sub(self.observed) {
                        for entry in entries.iter().filter(|entry| entry.column >= self.observed) {
                            slope += entry.value * group.uncertainty[a][entry.column - self.observed];
                        }
                    }
                    gradient[place] += group.rows * slope;
                }
            }
        }
        gradient
    }

    /// The information is the covariance of the products of ê with (z, û), by Isserlis' theorem.
    fn factor_information(&mut self) -> Option<f64> {
        let Self { entries, factors, room: Room { square: errors, .. }, work, .. } = self;
        factors.resize_with(factors.len().max(1), Matrix::default);
        let (information, size) = (&mut factors[0], self.parameters);
        information.reset(size, size);
        *work += size.pow(3) as f64 / 80.0;
        for Group { rows, spans, moments, cross, .. } in &self.groups[..self.group_count] {
            let used = spans.iter().flat_map(|span| &entries[span.clone()]);
            let free: Vec<_> =
                used.filter_map(|entry| Some((entry.row, entry.column, entry.place?))).collect();
            *work += 300.0 + 1.5 * free.len().pow(2) as f64;
            errors.fill(spans.len(), |a, b| weighted(&entries[spans[b].clone()], &cross[a]));
            for (a, &(row, column, place)) in free.iter().enumerate() {
                let (errors, own, moments) = (&errors[row], &cross[row], &moments[column]);
                let sums = &mut information[place];
                for &(other_row, other_column, other_place) in &free[a..] {
                    let crossed = own[other_column] * cross[other_row][column];
                    sums[other_place] += rows * (errors[other_row] * moments[other_column] + crossed);
                }
            }
        }
        for entry in entries.iter() {
            entry.place.into_iter().for_each(|place| information[place][place] += entry.precision);
        }
        information.factor(1e-12)
    }

    /// Takes as much of the step as lowers the objective, and returns the new one.
    fn descend(&mut self, step: &[f64], objective: f64) -> Option<f64> {
        let start: Vec<f64> = self.entries.iter().map(|entry| entry.value).collect();
        for length in STEP_LENGTHS.into_iter().chain([0.0]) {
            for (entry, start) in self.entries.iter_mut().zip(&start) {
                entry.value = start - entry.place.map_or(0.0, |place| length * step[place]);
            }
            if let Some(value) = self.evaluate().filter(|&value| value < objective || length == 0.0) {
                return Some(value);
            }
        }
        None
    }
}

impl Group {
    /// Brings the moments up to date, and returns −log likelihood / n.
    fn evaluate(&mut self, entries: &[Entry], observed: usize, width: usize, room: &mut Room) -> Option<f64> {
        let (Self { spans, moments, cross, uncertainty, .. }, hidden) = (self, width - observed);
        let Room { pull, pulled, means, square } = room;
        square.reset(hidden, hidden);
        [&mut *pull, pulled, means].into_iter().for_each(|matrix| matrix.reset(hidden, width));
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
                            Some(b) => square[a][b] += loading.value * entry.value,
                            None => pull[a][entry.column] -= loading.value * entry.value,
                        }
                    }
                }
            }
            log_scales += f64::ln(scales);
        }
        let mut total = square.factor(1e-12)? / 2.0 - log_scales;
        uncertainty.reset(hidden, hidden);
        for a in 0..hidden {
            uncertainty[a][a] = 1.0;
            square.solve(&mut uncertainty[a][..hidden]);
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
        for (index, span) in spans.iter().enumerate() {
            let row = &entries[span.clone()];
            moments.combine(row.iter().map(|entry| (entry.column, entry.value)), &mut cross[index]);
            total += weighted(row, &cross[index]) / 2.0;
        }
        Some(total)
    }

    /// The expected sum of the products of two columns of (z, u), given z.
    #[inline]
    fn expected_sum(&self, a: usize, b: usize, observed: usize) -> f64 {
        let unexplained = match (a.checked_sub(observed), b.checked_sub(observed)) {
            (Some(first), Some(second)) => self.uncertainty[first][second],
            _ => 0.0,
        };
        self.rows * (self.moments[a][b] + unexplained)
    }
}

fn weighted(row: &[Entry], values: &[f64]) -> f64 {
    row.iter().map(|entry| entry.value * values[entry.column]).sum()
}
