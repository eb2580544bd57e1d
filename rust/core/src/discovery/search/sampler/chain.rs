//! One Markov chain over DAGs with hidden variables.

use rand::RngExt;
use rand::seq::{IndexedRandom, IteratorRandom};
use rand_pcg::Pcg64Mcg;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::super::candidates::Candidates;
use super::super::problem::Problem;
use super::super::score::Vertices;
use super::super::tuning::*;
use super::dag::Dag;
use super::district::{Abandoned, DistrictFit};
use super::elimination::Elimination;
use super::prior::Prior;
use super::proposals::{Judge, Proposer};
use crate::discovery::knowledge::Pair;
use crate::graph::Graph;
use crate::separation::{Hidden, inducing_path};
use crate::{Result, Vertex};

/// What edits changed the log posterior by when they were last fitted, by `Dag::edit_key`.
pub type Outcomes = FxHashMap<u64, f32>;

#[derive(Clone)]
pub struct Chain<'a> {
    problem: &'a Problem<'a>,
    candidates: &'a Candidates,
    pub dag: Dag<'a>,
    pub random: Pcg64Mcg,
    prior: Prior,
    district: DistrictFit,
    elimination: Elimination,
    /// The pairs that are joined or nearly so, and for how many more stages each stays listed.
    promising: Vec<Pair>,
    stages_left: FxHashMap<Pair, u8>,
    hidden: Vec<Vertex>,
    /// Those found since the chains last pooled theirs.
    pub outcomes: Outcomes,
    pub steps: usize,
}

impl<'a> Chain<'a> {
    /// Starts from a MAG, with a hidden parent for each bidirected edge. `None` if that has no fit.
    pub fn new(
        problem: &'a Problem<'a>,
        candidates: &'a Candidates,
        roots: &'a [bool],
        mag: &Graph,
        random: Pcg64Mcg,
    ) -> Result<Option<Self>> {
        let mut chain = Self {
            problem,
            candidates,
            dag: Dag::new(problem, roots),
            random,
            prior: Prior::vague(),
            district: DistrictFit::default(),
            elimination: Elimination::default(),
            promising: Vec::new(),
            stages_left: FxHashMap::default(),
            hidden: Vec::new(),
            outcomes: Outcomes::default(),
            steps: 0,
        };
        for v in mag.topological_order()? {
            problem.control.check()?;
            for parent in mag.parents(v) {
                chain.dag.add(parent, v);
            }
            chain.dag.mark_stale(v);
            if !chain.keep_if_fitted() {
                // The parents are nearly collinear, so it takes those that it can.
                chain.dag.mark_stale(v);
                if !chain.keep_if_fitted() {
                    return Ok(None);
                }
                for parent in mag.parents(v) {
                    chain.dag.add(parent, v);
                    chain.keep_if_fitted();
                }
            }
        }
        for a in mag.vertices() {
            for b in mag.spouses(a).filter(|&b| a < b) {
                problem.control.check()?;
                match chain.dag.new_hidden(a) {
                    Some(hidden) if chain.dag.add(hidden, a) && chain.dag.add(hidden, b) => {
                        chain.keep_if_fitted();
                    }
                    _ => chain.dag.undo(),
                }
            }
        }
        Ok((chain.has_required_paths() && chain.keeps_pairs_apart()).then_some(chain))
    }

    pub fn work(&self) -> f64 {
        self.district.work
            + self.elimination.work
            + STEP_WORK * self.steps as f64
            + WALK_WORK * self.dag.walked as f64
    }

    /// Takes up a new prior, and lists the pairs that are worth proposing often.
    pub fn begin_stage(&mut self, prior: Prior) {
        self.prior = prior;
        self.dag.reset_depths();
        for v in 0..self.dag.nodes.len() {
            self.dag.nodes[v].prior = prior.of_vertex(&self.dag, v);
        }
        self.hidden = self.dag.hidden().collect();
        for v in self.hidden.clone() {
            if self.dag.district(v).into_iter().max() == Some(v) {
                self.dag.mark_stale(v);
                self.keep_if_fitted();
            }
        }
        self.stages_left.retain(|_, left| {
            *left -= 1;
            *left > 0
        });
        for v in 0..self.dag.nodes.len() {
            let pairs = self.dag.around(v).filter(|&u| v < u).map(|u| ((v, u), PROMISING_STAGES));
            self.stages_left.extend(pairs);
        }
        self.promising.clear();
        self.promising.extend(self.stages_left.keys());
        self.promising.sort_unstable();
    }

    /// Proposes one edit, and keeps it by Metropolis' rule. Only the larger edits feel the temperature, so
    /// that a hot chain rearranges its edges without filling up with them.
    pub fn step(&mut self, temperature: f64, known: &Outcomes) {
        self.steps += 1;
        if self.random.random() {
            let v = self.any_vertex();
            let proposal = Proposer { dag: &mut self.dag, random: &mut self.random }.around(v);
            self.settle(proposal, temperature, known);
            return;
        }
        let pair = if self.random.random_ratio(PROMISING_RATIO.0, PROMISING_RATIO.1) {
            self.promising.choose(&mut self.random).copied()
        } else {
            self.any_pair()
        };
        let Some((a, b)) = pair.filter(|&(a, b)| a != b && !self.dag.is_vacant(a) && !self.dag.is_vacant(b))
        else {
            return;
        };
        let (a, b) = if self.random.random() { (a, b) } else { (b, a) };
        let proposal = Proposer { dag: &mut self.dag, random: &mut self.random }.on_pair(a, b);
        let pair = (a.min(b), a.max(b));
        if self.settle(proposal, 1.0, known) > -PROMISING_LOSS
            && self.stages_left.insert(pair, PROMISING_STAGES).is_none()
        {
            self.promising.push(pair);
        }
    }

    /// A variable, observed or hidden.
    fn any_vertex(&mut self) -> Vertex {
        let observed = self.problem.data.variable_count();
        let index = self.random.random_range(0..observed + self.hidden.len());
        index.checked_sub(observed).map_or(index, |index| self.hidden[index])
    }

    /// A variable with a regime, with a vertex two edges away, or with one of its candidates.
    fn any_pair(&mut self) -> Option<Pair> {
        let (v, dag, random) = (self.any_vertex(), &self.dag, &mut self.random);
        let regimes = self.problem.data.regimes();
        if !regimes.is_empty() && random.random_ratio(1, PAIRS_A_TARGET) {
            return Some((v, random.random_range(regimes)));
        }
        if random.random() {
            let via = dag.around(v).choose(random)?;
            return Some((v, dag.around(via).choose(random)?));
        }
        let via = if dag.is_hidden(v) { *dag.nodes[v].children.choose(random)? } else { v };
        Some((v, *self.candidates.lists.get(via)?.choose(random)?))
    }

    /// Keeps or undoes the edits. Returns their change in the log posterior, or a bound on it.
    fn settle(&mut self, proposal: Option<Judge>, temperature: f64, known: &Outcomes) -> f64 {
        self.dag.drop_needless_hidden();
        let Some(judge) = proposal.filter(|_| !self.dag.stale.is_empty()) else {
            self.dag.undo();
            return f64::NEG_INFINITY;
        };
        let threshold = temperature * (1.0 - self.random.random::<f64>()).ln();
        let dag = &self.dag;
        let is_costly = judge == Judge::AfterElimination
            || dag
                .stale
                .iter()
                .any(|&v| dag.is_hidden(v) || dag.hidden_parents(v).next().is_some() || !dag.is_simple(v));
        let key = is_costly.then(|| dag.edit_key() ^ judge as u64);
        let earlier = key.and_then(|key| self.outcomes.get(&key).or_else(|| known.get(&key)));
        if let Some(change) = earlier.map(|&change| f64::from(change))
            && change < threshold - MARGIN
            && !self.random.random_ratio(1, RETRY)
        {
            self.dag.undo();
            return change;
        }
        let outcome = self.judge(judge, threshold);
        let (Ok(change) | Err(Abandoned(change))) = outcome;
        if let Some(key) = key {
            self.outcomes.insert(key, change as f32);
        }
        if outcome.is_ok() && change > threshold && self.obeys_knowledge() {
            self.dag.keep();
        } else {
            self.dag.undo();
        }
        change
    }

    /// Fits the edits, prunes them if they are of the larger kind, and returns their change in the log posterior.
    fn judge(&mut self, judge: Judge, threshold: f64) -> std::result::Result<f64, Abandoned> {
        if judge == Judge::AsItIs {
            return self.refit(threshold, |_| {});
        }
        let (among, prior) = (self.dag.stale.clone(), self.prior);
        let added = self.dag.added.iter().map(|&(parent, child)| self.dag.weight_count(parent, child));
        let slack: f64 = added.chain([1, 1]).map(|weights| prior.edge_cost(self.problem.rows, weights)).sum();
        // Logistic noise lets a doubtful edge go either way.
        let least = (1.0 / self.random.random_range(1e-9..1.0f64) - 1.0).ln() / 2.0;
        let (mut removed, mut gain) = (Vec::new(), 0.0);
        let change = self
            .refit(threshold - slack, |chain| {
                gain += chain.elimination.run(
                    chain.district.last(),
                    &prior,
                    &chain.dag,
                    &among,
                    least,
                    &mut removed,
                );
            })
            .map_err(|Abandoned(bound)| Abandoned(bound + slack))?;
        if removed.is_empty() {
            return Ok(change);
        }
        if change + gain + 2.0 * MARGIN < threshold {
            return Err(Abandoned(change + gain + MARGIN));
        }
        removed.into_iter().for_each(|(parent, child)| self.dag.remove(parent, child));
        self.dag.drop_needless_hidden();
        if self.dag.is_as_before() {
            return Err(Abandoned(-FRUITLESS_LOSS));
        }
        self.refit(threshold, |_| {})
    }

    /// Fits the districts of the stale vertices, calling `fitted` after each, and returns the change in the
    /// log posterior. It gives up, with a bound on that change, once `threshold` is out of reach.
    fn refit(
        &mut self,
        threshold: f64,
        mut fitted: impl FnMut(&mut Self),
    ) -> std::result::Result<f64, Abandoned> {
        self.dag.lay_out();
        let mut districts = SmallVec::<[Vertices; 4]>::new();
        for v in self.dag.stale.clone() {
            if self.dag.is_vacant(v) {
                self.dag.edit(v).evidence = 0.0;
            } else if !districts.iter().any(|members| members.contains(&v)) {
                districts.push(self.dag.district(v));
            }
        }
        districts.sort_by_key(SmallVec::len);
        for (index, members) in districts.iter().enumerate() {
            // The largest district comes last, when the rest of the change is known.
            let mut rest = f64::INFINITY;
            if index + 1 == districts.len() && members.len() > 1 {
                rest = self.change() - members.iter().map(|&v| self.dag.nodes[v].evidence).sum::<f64>();
            }
            self.district.fit(self.problem, &self.prior, &mut self.dag, members, threshold - rest).map_err(
                |Abandoned(bound)| Abandoned(if bound.is_finite() { bound + rest } else { bound }),
            )?;
            fitted(self);
        }
        self.dag.stale.clear();
        self.dag.unfitted.clear();
        Ok(self.change())
    }

    /// Brings the priors up to date. That of a weight depends on the scale of its parent.
    fn change(&mut self) -> f64 {
        let dag = &mut self.dag;
        for index in 0..dag.touched.len() {
            let v = dag.touched[index];
            if dag.nodes[v].scale != dag.original(v).scale {
                for child in dag.children(v) {
                    dag.edit(child);
                }
            }
        }
        for index in 0..dag.touched.len() {
            let v = dag.touched[index];
            dag.nodes[v].prior = self.prior.of_vertex(dag, v);
        }
        self.district.work += PRIOR_WORK * dag.touched.len() as f64;
        dag.change()
    }

    fn keep_if_fitted(&mut self) -> bool {
        let is_fitted = self.refit(f64::NEG_INFINITY, |_| {}).is_ok();
        if is_fitted {
            self.dag.keep();
        } else {
            self.dag.undo();
        }
        is_fitted
    }

    fn obeys_knowledge(&mut self) -> bool {
        let (constraints, dag) = (&self.problem.constraints, &mut self.dag);
        if constraints.knowledge.concerns_causes() {
            for (parent, child) in dag.added.clone() {
                if !constraints.may_all_cause(&dag.relatives(parent, true), &dag.relatives(child, false)) {
                    return false;
                }
            }
        }
        self.has_required_paths() && self.keeps_pairs_apart()
    }

    fn has_required_paths(&mut self) -> bool {
        let (knowledge, dag) = (self.problem.constraints.knowledge, &mut self.dag);
        dag.walked += knowledge.adjacent().len() + knowledge.causes().len();
        knowledge.adjacent().iter().all(|&(a, b)| dag.around(a).any(|v| v == b))
            && knowledge.causes().iter().all(|&(a, b)| dag.has(a, b) || dag.reaches(a, b))
    }

    /// Whether no inducing path joins a pair that is known not to be adjacent. Such a path needs an end with
    /// a hidden parent, whose district holds the other end or one of its children.
    fn keeps_pairs_apart(&mut self) -> bool {
        let (knowledge, dag) = (self.problem.constraints.knowledge, &mut self.dag);
        let mut suspects = Vec::new();
        for (a, b) in knowledge.not_adjacent().flat_map(|(a, b)| [(a, b), (b, a)]) {
            dag.walked += 1;
            if dag.hidden_parents(a).next().is_some()
                && dag.district(a).iter().any(|&v| v == b || dag.has(b, v))
            {
                suspects.push((a, b));
            }
        }
        if suspects.is_empty() {
            return true;
        }
        let graph = dag.graph();
        dag.walked += graph.vertex_count() * (20 + suspects.len());
        let latent: Vec<Vertex> = (dag.observed..graph.vertex_count()).collect();
        let hidden = Hidden { latent: &latent, selected: &[] };
        suspects.into_iter().all(|(a, b)| inducing_path(&graph, a, b, hidden).is_none())
    }
}
