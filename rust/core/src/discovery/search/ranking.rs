//! The best equivalence classes, found by stepping out from those that are best so far.

use rand::RngExt;
use rand::seq::{IndexedRandom, SliceRandom};
use rand_pcg::Pcg64Mcg;

use super::annealing::differing_regions;
use super::draft::Draft;
use super::moves::{Move, Mover};
use super::problem::Problem;
use super::score::{Scored, Scorer, token};
use super::tuning::{FEWEST_CLASSES, RETURN_VISITS};
use crate::graph::{Graph, Mark};
use crate::transform::equivalent;
use crate::{Result, Vertex};

/// Models in order of cost, each with the `signature` of its class.
pub struct Ranking {
    entries: Vec<(Scored, u64)>,
    capacity: usize,
    /// Models that cost this much more than the best are not looked for.
    window: f64,
}

impl Ranking {
    pub fn new(first: Scored, capacity: usize, window: f64) -> Self {
        let signature = signature(&first.graph);
        Self { entries: vec![(first, signature)], capacity, window }
    }

    pub fn best(&self) -> &Scored {
        &self.entries[0].0
    }

    /// Lists `best` with each region in which `other` differs from it, one at a time.
    pub fn insert_crossings(&mut self, draft: &mut Draft, best: &Scored, other: &Graph) -> Result<()> {
        draft.assume(&best.graph, best.cost)?;
        for region in differing_regions(&best.graph, other) {
            region.into_iter().for_each(|(a, b)| draft.adopt(other, a, b));
            if let Some(change) = draft.judge(self.cutoff() - best.cost, false)? {
                self.insert(&draft.graph, best.cost + change, draft.problem)?;
            }
            draft.undo();
        }
        Ok(())
    }

    /// Tries every step at the vertices `all` of the best model, and then some steps from `returns` models drawn from the list.
    pub fn explore(
        &mut self,
        draft: &mut Draft,
        mover: &mut Mover,
        mut all: Vec<Vertex>,
        returns: usize,
        random: &mut Pcg64Mcg,
    ) -> Result<()> {
        all.shuffle(random);
        self.visit(0, &all, draft, mover, random)?;
        for _ in 0..returns {
            let mut draw = || (random.random::<f64>().powi(2) * self.entries.len() as f64) as usize;
            let (rank, other) = (draw(), draw());
            // Where two good models differ, a third may take from both.
            let mut places = differing(&self.entries[rank].0.graph, &self.entries[other].0.graph);
            places.extend(all.choose(random));
            places.shuffle(random);
            self.visit(rank, &places[..places.len().min(RETURN_VISITS)], draft, mover, random)?;
        }
        Ok(())
    }

    /// Lists what one step at each of `places` leads to, moving among equivalent MAGs meanwhile.
    fn visit(
        &mut self,
        rank: usize,
        places: &[Vertex],
        draft: &mut Draft,
        mover: &mut Mover,
        random: &mut Pcg64Mcg,
    ) -> Result<()> {
        let (problem, (start, class)) = (draft.problem, &self.entries[rank]);
        let (cost, class) = (start.cost, *class);
        draft.assume(&start.graph, cost)?;
        let mut moves = Vec::new();
        for &v in places {
            problem.control.check()?;
            // Listing fits the steps that lose a little too, which doubles the work.
            if !draft.grant(2) {
                continue;
            }
            mover.compound_moves(draft, v, &mut moves);
            mover.single_moves(draft, v, self.cutoff() - cost, &mut moves);
            mover.marks_and_selection(draft, v, &mut moves);
            moves.shuffle(random);
            for step in moves.drain(..) {
                mover.make(draft, step)?;
                let Some(change) =
                    draft.judge(self.cutoff() - cost + problem.resolution(), step.is_screened())?
                else {
                    draft.undo();
                    continue;
                };
                let is_equivalent = change.abs() < problem.resolution() && draft.keeps_skeleton();
                if !is_equivalent || !matches!(step, Move::Reorient(_)) {
                    self.insert(&draft.graph, cost + change, problem)?;
                }
                if is_equivalent && !matches!(step, Move::Undirect { .. }) && random.random() {
                    draft.keep(0.0);
                } else {
                    draft.undo();
                }
            }
        }
        // The next visit to this class goes on from the member that this one reached.
        if let Some((entry, _)) =
            self.entries.iter_mut().find(|(entry, other)| *other == class && entry.cost == cost)
            && equivalent(&entry.graph, &draft.graph, problem.control)?
        {
            entry.graph.clone_from(&draft.graph);
        }
        Ok(())
    }

    /// The cost beyond which models are not listed.
    pub fn cutoff(&self) -> f64 {
        let farthest = self.best().cost + self.window;
        self.entries.get(self.capacity - 1).map_or(farthest, |(last, _)| last.cost.min(farthest))
    }

    /// Lists the model unless its class is there already.
    pub fn insert(&mut self, graph: &Graph, cost: f64, problem: &Problem) -> Result<()> {
        let class = signature(graph);
        for (entry, _) in self.entries.iter().filter(|(_, other)| *other == class) {
            if (entry.cost - cost).abs() < 0.1 * problem.resolution()
                || equivalent(&entry.graph, graph, problem.control)?
            {
                return Ok(());
            }
        }
        let rank = self.entries.partition_point(|(entry, _)| entry.cost <= cost);
        self.entries.insert(rank, (Scored { graph: graph.clone(), cost }, class));
        self.entries.truncate(self.capacity);
        Ok(())
    }

    /// The classes with their exact costs, best first. `known` has its exact cost, and takes part.
    /// The list ends early if scoring it takes over `work`, so the distance that it covers is returned too.
    pub fn finish(mut self, known: &Scored, exact: &mut Scorer, work: f64) -> Result<(Vec<Scored>, f64)> {
        let (least, mut cutoff) = (self.best().cost, self.cutoff());
        self.capacity += 1;
        self.insert(&known.graph, known.cost, exact.problem)?;
        let (limit, mut models) = (exact.work + work, Vec::new());
        for (entry, _) in self.entries {
            if models.len() >= FEWEST_CLASSES && exact.work > limit {
                cutoff = cutoff.min(entry.cost);
                break;
            }
            models.push(exact.scored(entry.graph)?);
        }
        models.retain(|model| model.cost.is_finite());
        if models.iter().all(|model| model.cost > known.cost + exact.problem.resolution()) {
            models.push(known.clone());
        }
        models.sort_by(|a, b| a.cost.total_cmp(&b.cost));
        Ok((models, (cutoff - least).max(0.0)))
    }
}

fn differing(first: &Graph, second: &Graph) -> Vec<Vertex> {
    first.vertices().filter(|&v| first.links(v) != second.links(v)).collect()
}

/// A hash of the adjacencies and the unshielded colliders, which equivalent MAGs share.
fn signature(graph: &Graph) -> u64 {
    let mut sum = 0u64;
    for v in graph.vertices() {
        let links = graph.links(v);
        for (index, link) in links.iter().enumerate() {
            sum = sum.wrapping_add(token(0, v, link.to));
            if link.near == Mark::Arrow {
                for other in
                    links[..index].iter().filter(|l| l.near == Mark::Arrow && !graph.adjacent(l.to, link.to))
                {
                    sum = sum.wrapping_add(token(1, v, link.to).wrapping_mul(token(2, v, other.to)));
                }
            }
        }
    }
    sum
}
