//! The pairs that the search may join: those that some regression speaks for.

use itertools::Itertools;
use rayon::prelude::*;

use super::problem::Problem;
use super::stepwise::Stepwise;
use crate::graph::Graph;
use crate::{Result, Vertex};

/// Up to this many variables, every pair is a candidate.
const UNSCREENED: usize = 32;
/// A pair is a candidate if it would pay this share of an edge's price.
const LENIENCE: f64 = 0.6;
/// A forward regression goes on while a step pays this share.
const STEP_LENIENCE: f64 = 0.8;
/// How many of the best each regression puts forward, since the very best may stand in for another.
const NOMINEES: usize = 3;
/// Vertices with more parents than this don't make them all candidates of each other and of their children.
const LARGEST_FAMILY: usize = 12;

/// A symmetric relation, as a sorted list for each vertex.
#[derive(Clone, PartialEq, Eq)]
pub struct Candidates {
    pub lists: Vec<Vec<Vertex>>,
}

impl Candidates {
    /// The nominees at each step of each variable's forward regression on all the others.
    pub fn screen(problem: &Problem) -> Result<Self> {
        let all = (0..problem.size).collect_vec();
        problem.control.begin("screening pairs", problem.size);
        let nominees = all.par_iter().map_init(Stepwise::default, |regression, &v| {
            if problem.size <= UNSCREENED {
                return Ok(all.clone());
            }
            let mut found = Vec::new();
            regression.reset(problem, v, &all, STEP_LENIENCE * problem.price, |u| u != v);
            while let Some(next) = regression.strongest(problem) {
                found.extend(nominees(problem, regression, v));
                regression.force(problem, &all, next);
                regression.set_open(next, false);
            }
            found.extend(nominees(problem, regression, v));
            problem.control.advance(1).map(|()| found)
        });
        Ok(Self::symmetric(problem, nominees.collect::<Result<_>>()?))
    }

    /// Adds what a graph suggests: nominees given a vertex's parents, and the pairs that turning an edge joins.
    pub fn widened(&self, problem: &Problem, graph: &Graph) -> Result<Self> {
        if problem.size <= UNSCREENED {
            return Ok(self.clone());
        }
        let all = (0..problem.size).collect_vec();
        let lists = all.par_iter().map_init(Stepwise::default, |regression, &v| {
            regression.reset(problem, v, &all, problem.price, |u| u != v);
            graph.parents(v).for_each(|parent| regression.force(problem, &all, parent));
            let mut found = self.lists[v].clone();
            found.extend(nominees(problem, regression, v));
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
            for u in others
                .into_iter()
                .filter(|&u| u != v && !problem.constraints.knowledge.adjacent_forbidden(u, v))
            {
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

fn nominees(problem: &Problem, regression: &Stepwise, v: Vertex) -> impl Iterator<Item = Vertex> + use<> {
    let least = -(-LENIENCE * problem.price).exp_m1();
    let shares = (0..problem.size).map(|u| (regression.share(u), u));
    let strong = shares.filter(|&(share, u)| share > least && u != v && !regression.is_chosen(u));
    strong.k_largest_by(NOMINEES, |a, b| a.0.total_cmp(&b.0)).map(|(_, u)| u)
}
