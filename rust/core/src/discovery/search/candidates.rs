//! The pairs that the search may join: those that some regression speaks for.

use itertools::Itertools;
use rayon::prelude::*;

use super::problem::Problem;
use super::stepwise::Stepwise;
use super::tuning::*;
use crate::graph::Graph;
use crate::{Result, Vertex};

/// A symmetric relation, as a sorted list for each vertex.
#[derive(Clone, PartialEq, Eq)]
pub struct Candidates {
    pub lists: Vec<Vec<Vertex>>,
}

impl Candidates {
    /// The nominees at each step of the forward regression of each variable's columns on all the others.
    pub fn screen(problem: &Problem) -> Result<Self> {
        let (data, all) = (problem.data, (0..problem.data.column_count()).collect_vec());
        problem.control.begin("screening pairs", problem.size);
        let nominees = (0..problem.size).into_par_iter().map_init(Stepwise::default, |regression, v| {
            if problem.size <= UNSCREENED {
                return Ok((0..problem.size).collect());
            }
            let (mut found, is_open) = (Vec::new(), |other| data.may_join(data.owner(other), v));
            for column in data.columns(v) {
                regression.reset(problem, column, &all, STEP_LENIENCE * problem.price, is_open);
                while let Some(next) = regression.strongest(problem) {
                    found.extend(nominees(problem, regression, v));
                    regression.force(problem, &all, next);
                    regression.set_open(next, false);
                }
                found.extend(nominees(problem, regression, v));
            }
            problem.control.advance(1).map(|()| found)
        });
        Ok(Self::symmetric(problem, nominees.collect::<Result<_>>()?))
    }

    /// Adds what a graph suggests: nominees given a vertex's parents, and the pairs that turning an edge joins.
    pub fn widened(&self, problem: &Problem, graph: &Graph) -> Result<Self> {
        if problem.size <= UNSCREENED {
            return Ok(self.clone());
        }
        let (data, all) = (problem.data, (0..problem.data.column_count()).collect_vec());
        let lists = (0..problem.size).into_par_iter().map_init(Stepwise::default, |regression, v| {
            let mut found = self.lists[v].clone();
            for column in data.columns(v) {
                regression.reset(problem, column, &all, problem.price, |other| data.owner(other) != v);
                graph
                    .parents(v)
                    .flat_map(|u| data.columns(u))
                    .for_each(|other| regression.force(problem, &all, other));
                found.extend(nominees(problem, regression, v));
            }
            for link in graph.links(v) {
                found.push(link.to);
                if graph.parents(link.to).count() <= LARGEST_FAMILY {
                    found.extend(graph.parents(link.to));
                }
            }
            problem.control.check().map(|()| found)
        });
        Ok(Self::symmetric(problem, lists.collect::<Result<_>>()?))
    }

    /// Without the pairs that the problem's knowledge keeps apart.
    pub fn allowed(self, problem: &Problem) -> Self {
        Self::symmetric(problem, self.lists)
    }

    fn symmetric(problem: &Problem, named: Vec<Vec<Vertex>>) -> Self {
        let mut lists = vec![Vec::new(); problem.size];
        for (v, others) in named.into_iter().enumerate() {
            for u in others.into_iter().filter(|&u| {
                problem.data.may_join(u, v) && !problem.constraints.knowledge.adjacent_forbidden(u, v)
            }) {
                lists[v].push(u);
                lists[u].push(v);
            }
        }
        for list in &mut lists {
            list.sort_unstable();
            list.dedup();
        }
        Self { lists }
    }
}

fn nominees(problem: &Problem, regression: &Stepwise, v: Vertex) -> Vec<Vertex> {
    let least = -(-LENIENCE * problem.price).exp_m1();
    let shares = (0..problem.data.column_count()).map(|column| (regression.share(column), column));
    let is_open =
        |column| problem.data.may_join(problem.data.owner(column), v) && !regression.is_chosen(column);
    let strong = shares.filter(|&(share, column)| share > least && is_open(column));
    strong
        .k_largest_by(NOMINEES, |a, b| a.0.total_cmp(&b.0))
        .map(|(_, column)| problem.data.owner(column))
        .collect()
}
