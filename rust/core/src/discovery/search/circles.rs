//! The prior that favors classes which leave more marks open.
//!
//! A class with more circles has more members, so it is likelier if every MAG is as likely as any other. And
//! BIC errs one way: each weak edge that it drops unshields a triple, which orients marks for no good reason.

use rustc_hash::FxHashMap;

use super::problem::Problem;
use super::score::token;
use crate::graph::{Graph, Mark};
use crate::transform::to_pag;
use crate::{Result, Vertex};

pub struct Circles<'a> {
    problem: &'a Problem<'a>,
    cache: FxHashMap<u64, usize>,
}

impl<'a> Circles<'a> {
    pub fn new(problem: &'a Problem<'a>) -> Self {
        Self { problem, cache: FxHashMap::default() }
    }

    /// What the circles of the MAG's PAG take off its cost.
    pub fn bonus(&mut self, mag: &Graph) -> Result<f64> {
        if self.problem.caution == 0.0 {
            return Ok(0.0);
        }
        let ends = mag.edges().map(|edge| token(2 * edge.at_a as u64 + edge.at_b as u64, edge.a, edge.b));
        let key = ends.fold(0, u64::wrapping_add);
        let count = match self.cache.get(&key) {
            Some(&count) => count,
            None => {
                let pag = to_pag(mag, self.problem.control)?;
                let marks = pag.vertices().flat_map(|v| pag.links(v));
                *self.cache.entry(key).or_insert(marks.filter(|link| link.near == Mark::Circle).count())
            }
        };
        Ok(self.problem.caution * count as f64)
    }

    /// The bonus of `after` less that of `before`, in a large graph judged by the part around `changed`.
    pub fn difference(&mut self, before: &Graph, after: &Graph, changed: &[Vertex]) -> Result<f64> {
        const REACH: usize = 40;
        if self.problem.size <= 3 * REACH {
            return Ok(self.bonus(after)? - self.bonus(before)?);
        }
        let (mut region, mut next) = (changed.to_vec(), 0);
        while let Some(&v) = region.get(next) {
            for link in before.links(v).iter().chain(after.links(v)) {
                if region.len() < REACH && !region.contains(&link.to) {
                    region.push(link.to);
                }
            }
            next += 1;
        }
        Ok(self.bonus(&after.subgraph(&region))? - self.bonus(&before.subgraph(&region))?)
    }
}
