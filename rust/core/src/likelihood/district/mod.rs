//! Iterative conditional fitting of one district (Drton and Richardson 2004; Drton, Eichler and Richardson
//! 2009).
//!
//! The likelihood of an ancestral graph is a product over its districts. With errors ε = (I − B) X, whose
//! covariance is Ω in the model and R in the sample, a district adds log det Ω + tr(Ω⁻¹ R) to −2 log L / n.

mod inverse;
mod newton;

use rand::RngExt;
use rand_pcg::Pcg64Mcg;

use super::convergence::Convergence;
use super::regression::Regressions;
use crate::numeric::{add_multiple, inline_dot, vectorized};
use crate::{Control, Result, Vertex};

/// The most of an error's variance that its spouses explain at the start.
const START_EXPLAINED: f64 = 0.9;
/// Sweeps after which Ω⁻¹ is computed afresh, to shed the rounding error of its updates.
const REFRESH: usize = 64;
/// Newton steps are tried after this many sweeps, and again each time their number has doubled.
const SLOW: usize = 32;

/// Where the terms of one member stand in the flat lists: `start..spouses` are its parents.
#[derive(Clone, Copy, Debug)]
struct Terms {
    start: usize,
    spouses: usize,
    end: usize,
}

/// How an iteration ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Outcome {
    /// log det Ω + tr(Ω⁻¹ R) − members, or infinity if a regression was singular.
    pub objective: f64,
    pub converged: bool,
    pub sweeps: usize,
}

/// A district with its data and its current estimates. `load` reuses the storage.
#[derive(Clone, Debug, Default)]
pub struct District {
    /// The members, then their other parents. All other fields count by position in this list.
    variables: Vec<Vertex>,
    members: usize,
    terms: Vec<Terms>,
    /// The parent or spouse in each term.
    others: Vec<usize>,
    /// The coefficient of each term that is a parent.
    coefficients: Vec<f64>,
    sample: Vec<f64>,
    /// The sample covariances of each error with every variable, and with every error.
    cross: Vec<f64>,
    residual: Vec<f64>,
    omega: Vec<f64>,
    inverse: Vec<f64>,
    log_determinant: f64,
    regressions: Regressions,
    scratch: Scratch,
}

#[derive(Clone, Debug, Default)]
struct Scratch {
    /// For each spouse, the weights on the errors that make its pseudo-variable, and R times them.
    pseudo: Vec<f64>,
    weighted: Vec<f64>,
    best: Vec<f64>,
    step: Vec<f64>,
    direction: Vec<f64>,
}

impl District {
    /// For correlations that were rounded, in which a determined variable seems to keep up to this `margin`.
    pub fn with_margin(margin: f64) -> Self {
        let mut district = Self::default();
        district.regressions.margin = margin;
        district
    }

    /// Takes the graph on `members` and their parents. Spouses outside `members` are passed over, which
    /// leaves the model of the members' own errors.
    pub fn load<P: IntoIterator<Item = Vertex>, S: IntoIterator<Item = Vertex>>(
        &mut self,
        members: &[Vertex],
        parents: impl Fn(Vertex) -> P,
        spouses: impl Fn(Vertex) -> S,
        correlation: impl Fn(Vertex, Vertex) -> f64,
        control: &Control,
    ) -> Result<()> {
        self.members = members.len();
        self.variables.clear();
        self.variables.extend(members);
        self.terms.clear();
        self.others.clear();
        for &member in members {
            let start = self.others.len();
            for parent in parents(member) {
                let known = self.variables.iter().position(|&v| v == parent);
                self.others.push(known.unwrap_or_else(|| {
                    self.variables.push(parent);
                    self.variables.len() - 1
                }));
            }
            let middle = self.others.len();
            self.others
                .extend(spouses(member).into_iter().filter_map(|s| members.iter().position(|&v| v == s)));
            self.terms.push(Terms { start, spouses: middle, end: self.others.len() });
        }
        let (k, m) = (self.members, self.variables.len());
        self.sample.resize(m * m, 0.0);
        for a in 0..m {
            control.check()?;
            for b in 0..=a {
                let value = correlation(self.variables[a], self.variables[b]);
                (self.sample[a * m + b], self.sample[b * m + a]) = (value, value);
            }
        }
        self.coefficients.resize(self.others.len(), 0.0);
        self.cross.resize(k * m, 0.0);
        self.residual.resize(k * k, 0.0);
        Ok(())
    }

    /// The objective of the model in which every member has every outer parent and every spouse; or, if the
    /// likelihood has no single maximum, variables that are linearly dependent.
    pub fn saturated_objective(
        &mut self,
        control: &Control,
    ) -> Result<std::result::Result<f64, Vec<Vertex>>> {
        let (k, m) = (self.members, self.variables.len());
        for member in 0..k {
            self.regress_on_parents(member, control)?;
            if let Some(column) = self.regressions.determined(0) {
                let parents = &self.others[self.terms[member].start..self.terms[member].spouses];
                let vertex = |column| self.variables[*parents.get(column).unwrap_or(&member)];
                return Ok(Err(self.regressions.dependence(column).into_iter().map(vertex).collect()));
            }
        }
        if k == 1 {
            return Ok(Ok(self.regressions.residual_variance(m - 1).ln()));
        }
        let flipped = |position: usize| m - 1 - position;
        self.regressions.factor(m, |a, b| self.sample[flipped(a) * m + flipped(b)], control)?;
        Ok(match self.regressions.determined(m - k) {
            Some(column) => Err(self
                .regressions
                .dependence(column)
                .into_iter()
                .map(|c| self.variables[flipped(c)])
                .collect()),
            None => Ok((m - k..m).map(|column| self.regressions.residual_variance(column).ln()).sum()),
        })
    }

    /// Fits from the least-squares estimates, which are consistent; with `noise`, from a random point.
    pub fn fit(
        &mut self,
        noise: Option<&mut Pcg64Mcg>,
        tolerance: f64,
        most_sweeps: usize,
        control: &Control,
    ) -> Result<Outcome> {
        vectorized(
            #[inline(always)]
            || self.iterate(noise, tolerance, most_sweeps, control),
        )
    }

    pub fn members(&self) -> &[Vertex] {
        &self.variables[..self.members]
    }

    pub fn variance(&self, member: usize) -> f64 {
        self.omega[member * self.members + member]
    }

    /// Each parent of a member with its coefficient, then each spouse with its error covariance.
    pub fn estimates(&self, member: usize) -> impl Iterator<Item = (Vertex, f64)> {
        let Terms { start, spouses, end } = self.terms[member];
        (start..end).map(move |term| {
            let other = self.others[term];
            let covariance = || self.omega[member * self.members + other];
            (self.variables[other], if term < spouses { self.coefficients[term] } else { covariance() })
        })
    }

    /// How many parameters the model of `saturated_objective` has beyond this one's. If none, least squares
    /// is the closed form.
    pub fn constraints(&self) -> usize {
        let (k, m) = (self.members, self.variables.len());
        let ends: usize = self.terms.iter().map(|t| 2 * (t.spouses - t.start) + t.end - t.spouses).sum();
        k * (k - 1) / 2 + k * (m - k) - ends / 2
    }

    #[inline(always)]
    fn iterate(
        &mut self,
        noise: Option<&mut Pcg64Mcg>,
        tolerance: f64,
        most_sweeps: usize,
        control: &Control,
    ) -> Result<Outcome> {
        let singular = Outcome { objective: f64::INFINITY, converged: false, sweeps: 0 };
        let is_random = noise.is_some();
        let mut converged = !is_random && self.constraints() == 0;
        if !self.start(noise, control)?
            || !self.invert(if converged { 1.0 } else { START_EXPLAINED }, control)?
        {
            return Ok(singular);
        }
        let mut convergence = Convergence::new(tolerance);
        while !converged && convergence.sweeps < most_sweeps {
            let mut step = 0.0;
            for member in 0..self.members {
                let Some(length) = self.update(member, convergence.relaxation, control)? else {
                    return Ok(singular);
                };
                step += length;
            }
            converged = convergence.reached(step);
            let sweeps = convergence.sweeps;
            let is_slow = !converged && sweeps >= SLOW && sweeps.is_power_of_two();
            if is_slow {
                self.newton(most_sweeps.min(8 * sweeps), tolerance, control)?;
                convergence.relaxation = 1.0;
            }
            // A start can be so nearly singular that the first updates keep no digit of log det Ω. The later
            // ones don't mend that, so the objective is always read from a fresh inverse.
            let is_last = converged || sweeps == most_sweeps;
            let is_due = sweeps.is_multiple_of(REFRESH) || is_random && sweeps.is_power_of_two();
            if (is_slow || is_last || is_due) && !self.invert(1.0, control)? {
                return Ok(singular);
            }
        }
        let objective =
            self.log_determinant + inline_dot(&self.inverse, &self.residual) - self.members as f64;
        Ok(Outcome { objective, converged, sweeps: convergence.sweeps })
    }

    #[inline(always)]
    fn regress_on_parents(&mut self, member: usize, control: &Control) -> Result<()> {
        let parents = &self.others[self.terms[member].start..self.terms[member].spouses];
        let variable = |column: usize| *parents.get(column).unwrap_or(&member);
        let m = self.variables.len();
        self.regressions.factor(parents.len() + 1, |a, b| self.sample[variable(a) * m + variable(b)], control)
    }

    /// Sets B and Ω. Fails if a member's regression on its parents is singular.
    #[inline(always)]
    fn start(&mut self, mut noise: Option<&mut Pcg64Mcg>, control: &Control) -> Result<bool> {
        let k = self.members;
        for member in 0..k {
            let Terms { start, spouses, .. } = self.terms[member];
            self.regress_on_parents(member, control)?;
            if self.regressions.determined(0).is_some() {
                return Ok(false);
            }
            self.regressions.coefficients(spouses - start, &mut self.scratch.best);
            self.coefficients[start..spouses].copy_from_slice(&self.scratch.best);
            if let Some(random) = &mut noise {
                self.coefficients[start..spouses]
                    .iter_mut()
                    .for_each(|b| *b += random.random_range(-2.0..2.0));
            }
            self.update_errors(member, member + 1);
        }
        self.omega.clear();
        self.omega.resize(k * k, 0.0);
        for member in 0..k {
            let variance = self.residual[member * k + member];
            self.omega[member * k + member] = variance;
            for &spouse in &self.others[self.terms[member].spouses..self.terms[member].end] {
                self.omega[member * k + spouse] = match &mut noise {
                    Some(random) => {
                        random.random_range(-1.0..1.0) * (variance * self.residual[spouse * (k + 1)]).sqrt()
                    }
                    None => self.residual[member * k + spouse],
                };
            }
        }
        Ok(true)
    }

    /// Brings the sample covariances of a member's error, with the first `errors` errors among them, up to
    /// date with its coefficients.
    #[inline(always)]
    fn update_errors(&mut self, member: usize, errors: usize) {
        let (k, m) = (self.members, self.variables.len());
        let parents = |of: usize| self.terms[of].start..self.terms[of].spouses;
        let cross = &mut self.cross[member * m..][..m];
        cross.copy_from_slice(&self.sample[member * m..][..m]);
        for term in parents(member) {
            add_multiple(cross, -self.coefficients[term], &self.sample[self.others[term] * m..][..m]);
        }
        for other in 0..errors {
            let fitted: f64 =
                parents(other).map(|term| self.coefficients[term] * cross[self.others[term]]).sum();
            let covariance = cross[other] - fitted;
            (self.residual[member * k + other], self.residual[other * k + member]) = (covariance, covariance);
        }
    }

    /// Regresses a member on its parents and on its spouses' pseudo-variables, Ω⁻¹ times the other errors.
    /// Returns the squared length of the step in units of Fisher information, or `None` if it is singular.
    #[inline(always)]
    fn update(&mut self, member: usize, relaxation: f64, control: &Control) -> Result<Option<f64>> {
        let (k, m) = (self.members, self.variables.len());
        let Terms { start, spouses, end } = self.terms[member];
        let before = self.detach(member);
        let (parents, terms) = (spouses - start, end - start);
        let Scratch { pseudo, weighted, best, step, .. } = &mut self.scratch;
        pseudo.clear();
        weighted.clear();
        weighted.resize((end - spouses) * k, 0.0);
        for (&spouse, weighted) in self.others[spouses..end].iter().zip(weighted.chunks_exact_mut(k)) {
            let weights = &self.inverse[spouse * k..][..k];
            pseudo.extend_from_slice(weights);
            for (&weight, row) in weights.iter().zip(self.residual.chunks_exact(k)) {
                add_multiple(weighted, weight, row);
            }
        }
        // The columns are the parents, the pseudo-variables and last the member.
        let is_pseudo = |column: usize| (parents..terms).contains(&column);
        let variable = |column: usize| if column < parents { self.others[start + column] } else { member };
        let weights = |column: usize| &pseudo[(column - parents) * k..][..k];
        let mixed = |made: usize, plain: usize| -> f64 {
            weights(made)
                .iter()
                .zip(self.cross[variable(plain)..].iter().step_by(m))
                .map(|(w, c)| w * c)
                .sum()
        };
        self.regressions.factor(
            terms + 1,
            |a, b| match (is_pseudo(a), is_pseudo(b)) {
                (false, false) => self.sample[variable(a) * m + variable(b)],
                (true, false) => mixed(a, b),
                (false, true) => mixed(b, a),
                (true, true) => inline_dot(weights(a), &weighted[(b - parents) * k..][..k]),
            },
            control,
        )?;
        if self.regressions.determined(0).is_some() {
            return Ok(None);
        }
        self.regressions.coefficients(terms, best);
        step.clear();
        for (term, &best) in (start..end).zip(&*best) {
            let other = self.others[term];
            let value = if term < spouses {
                &mut self.coefficients[term]
            } else {
                &mut self.omega[member * k + other]
            };
            step.push(best - *value);
            *value += relaxation * (best - *value);
            if term >= spouses {
                self.omega[other * k + member] = *value;
            }
        }
        let length = self.regressions.variance_of(step);
        let after = self.regressions.residual_variance(terms) + (relaxation - 1.0).powi(2) * length;
        self.omega[member * k + member] = after + self.predict(member);
        self.attach(member, after, k);
        if parents > 0 {
            self.update_errors(member, k);
        }
        Ok(Some(length / after + 0.5 * (before / after - 1.0).powi(2)))
    }
}
