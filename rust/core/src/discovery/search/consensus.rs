//! What many drawn MAGs say together: the support of each edge, and the legal graph that agrees with them best.

use itertools::Itertools;
use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_pcg::Pcg64Mcg;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::draft::copy_pair;
use super::legality::{is_ancestral_at, missing_edges_near};
use super::problem::Problem;
use super::score::Scorer;
use super::tuning::*;
use crate::discovery::knowledge::Pair;
use crate::graph::{Edge, Graph};
use crate::{Result, Vertex};

/// An equivalence class, with one member and its share of the draws.
#[derive(Clone)]
pub struct Class {
    pub mag: Graph,
    /// The PAG, or the CPDAG if nothing is hidden, with the marks that the knowledge adds.
    pub graph: Graph,
    pub weight: f64,
}

/// Each draw as a class of its own.
pub fn classify(problem: &Problem, draws: Vec<(Graph, f64)>) -> Result<Vec<Class>> {
    let classify = |(mag, weight)| {
        Ok(Class { graph: problem.constraints.class_of(&mag, problem.control)?, mag, weight })
    };
    draws.into_par_iter().map(classify).collect()
}

/// The distinct classes with their total weights: that of `answer`, then the others by falling weight.
pub fn listed(answer: Class, draws: &[Class]) -> Vec<Class> {
    let answer = Class { weight: 0.0, ..answer };
    let (mut places, mut classes) = (FxHashMap::default(), Vec::new());
    for draw in [&answer].into_iter().chain(draws) {
        let place = *places.entry(&draw.graph).or_insert_with(|| {
            classes.push(Class { weight: 0.0, ..draw.clone() });
            classes.len() - 1
        });
        classes[place].weight += draw.weight;
    }
    classes[1..].sort_by(|a, b| b.weight.total_cmp(&a.weight));
    classes
}

/// For each pair, the weight of the draws that join it with each two marks.
pub struct Tally(FxHashMap<Pair, [[f64; 3]; 3]>);

impl Tally {
    pub fn new(draws: &[Class]) -> Self {
        let mut weights = FxHashMap::<Pair, [[f64; 3]; 3]>::default();
        for draw in draws {
            for Edge { a, b, at_a, at_b } in draw.graph.edges() {
                weights.entry((a, b)).or_default()[at_a as usize][at_b as usize] += draw.weight;
            }
        }
        Self(weights)
    }

    /// The weight of the draws that have this edge with these marks. Its lower vertex must come first.
    pub fn support(&self, Edge { a, b, at_a, at_b }: Edge) -> f64 {
        self.0.get(&(a, b)).map_or(0.0, |weights| weights[at_a as usize][at_b as usize].min(1.0))
    }

    /// The weight of the draws that join the ends of this edge in any way.
    pub fn adjacency(&self, Edge { a, b, .. }: Edge) -> f64 {
        self.0.get(&(a, b)).map_or(0.0, |weights| weights.as_flattened().iter().sum::<f64>().min(1.0))
    }

    /// The expected number of right marks on the pair, less the price of stating two. The adjacency counts as
    /// much again, so that an edge which all draws have is never left out for doubt about its marks. So
    /// does the edge as a whole: two arrowheads that are each likely, but seldom together, are no `<->`.
    fn value(&self, graph: &Graph, (a, b): Pair) -> f64 {
        let Some(link) = graph.link(a, b) else { return 0.0 };
        let weights = self.0.get(&(a, b)).copied().unwrap_or_default();
        let near: f64 = weights[link.near as usize].iter().sum();
        let far: f64 = weights.iter().map(|row| row[link.far as usize]).sum();
        let joined: f64 = weights.as_flattened().iter().sum();
        let both = weights[link.near as usize][link.far as usize];
        near + far - 2.0 * MARK_PRICE + 2.0 * (joined - 0.5) + (both - EDGE_PRICE)
    }

    fn total(&self, graph: &Graph) -> f64 {
        graph.edges().map(|edge| self.value(graph, (edge.a, edge.b))).sum()
    }

    pub fn best_of<'a>(&self, draws: &'a [Class]) -> &'a Class {
        let totals = draws.iter().map(|draw| self.total(&draw.graph));
        &draws[totals.position_max_by(f64::total_cmp).expect("there is a draw")]
    }

    /// Starts from the best draw, and takes over the parts of other draws that raise the total value. Edits
    /// are made to the MAG, so the class stays legal. Those that lie apart are tried together, which keeps
    /// the time linear in the size of the graph.
    ///
    /// Where either of two edges is needed, neither need be in most draws. So with a `scorer`, an edit must also
    /// leave the fit about as good.
    pub fn consensus(
        &self,
        problem: &Problem,
        draws: &[Class],
        mut scorer: Option<Scorer>,
        random: &mut Pcg64Mcg,
    ) -> Result<Class> {
        let mut best = Class { weight: 0.0, ..self.best_of(draws).clone() };
        let rounds = (CONSENSUS_EDGE_ROUNDS / (best.mag.edge_count() + 1))
            .clamp(CONSENSUS_ROUNDS.0, CONSENSUS_ROUNDS.1);
        problem.control.begin("combining the graphs", rounds);
        for _ in 0..rounds {
            problem.control.advance(1)?;
            let donor = draws.choose(random).expect("there is a draw");
            let mut edits = self.edits(&best, donor, random);
            let Some(mut trial) = edited(problem, &best.mag, &donor.mag, &mut edits)? else { continue };
            let tried = edits.len();
            self.retain_gains(&best.graph, &trial.graph, &mut edits);
            if let Some(scorer) = &mut scorer {
                edits = keeping_the_fit(scorer, &best.mag, &donor.mag, edits)?;
            }
            if edits.len() < tried {
                let Some(second) = edited(problem, &best.mag, &donor.mag, &mut edits)? else { continue };
                trial = second;
            }
            if self.total(&trial.graph) >= self.total(&best.graph) {
                best = trial;
            }
        }
        Ok(best)
    }

    /// Sets of pairs to take from the donor, each around a pair on which the donor does better.
    fn edits(&self, best: &Class, donor: &Class, random: &mut Pcg64Mcg) -> Vec<Vec<Pair>> {
        let different = differences(&best.mag, &donor.mag);
        let gain = |pair: Pair| self.value(&donor.graph, pair) - self.value(&best.graph, pair);
        let marked = differences(&best.graph, &donor.graph);
        let seeds = marked.edges().map(|edge| (edge.a, edge.b)).filter(|&pair| gain(pair) > 0.0);
        let seeds = seeds.map(|pair| (gain(pair) * random.random::<f64>(), pair));
        let (mut edits, mut taken) = (Vec::new(), best.mag.set_of([]));
        for (_, (a, b)) in seeds.sorted_by(|first, second| second.0.total_cmp(&first.0)) {
            if taken[a] || taken[b] {
                continue;
            }
            // The pair alone, or the differences within some distance of one end or both.
            let mut group = [vec![a], vec![b], vec![a, b]][random.random_range(0..3)].clone();
            let radius = *[0, 0, 1, 1, 2, 6].choose(random).expect("not empty");
            for _ in 0..radius {
                let around = group.iter().flat_map(|&v| different.neighbors(v).chain([v]));
                group = around.filter(|&v| !taken[v]).sorted().dedup().collect();
            }
            let group: FxHashSet<Vertex> = group.into_iter().chain([a, b]).collect();
            let within = |&v: &Vertex| different.neighbors(v).filter(move |&u| v < u).map(move |u| (v, u));
            let pairs =
                group.iter().flat_map(within).filter(|(_, u)| group.contains(u)).sorted().collect_vec();
            if !pairs.is_empty() {
                taken.extend(group);
                edits.push(pairs);
            }
        }
        edits
    }

    /// Keeps the edits that lie in a connected region of changes whose value has not fallen.
    fn retain_gains(&self, before: &Graph, after: &Graph, edits: &mut Vec<Vec<Pair>>) {
        let mut changes = differences(before, after);
        for pairs in edits.iter() {
            for v in pairs.iter().flat_map(|&(a, b)| [a, b]).filter(|&v| v != pairs[0].0) {
                changes.set_edge(Edge::undirected(pairs[0].0, v));
            }
        }
        let regions = changes.component_numbers(|_| true);
        let mut gains = vec![0.0; regions.len()];
        for Edge { a, b, .. } in changes.edges() {
            gains[regions[a]] += self.value(after, (a, b)) - self.value(before, (a, b));
        }
        edits.retain(|pairs| gains[regions[pairs[0].0]] >= 0.0);
    }
}

/// The edits that raise the deviance by little more than the price of the edges that they save.
fn keeping_the_fit(
    scorer: &mut Scorer,
    mag: &Graph,
    donor: &Graph,
    edits: Vec<Vec<Pair>>,
) -> Result<Vec<Vec<Pair>>> {
    let (problem, mut trial, mut kept) = (scorer.problem, mag.clone(), Vec::new());
    if scorer.work > problem.budget.chain {
        scorer.reach = COARSE_REACH;
    }
    for pairs in edits {
        pairs.iter().for_each(|&(a, b)| copy_pair(donor, &mut trial, a, b));
        let edges = |graph: &Graph| pairs.iter().filter(|&&(a, b)| graph.adjacent(a, b)).count();
        let added = edges(donor).saturating_sub(edges(mag)) as f64;
        let rise = scorer.difference(mag, &trial, &ends(&pairs))? - problem.price * added;
        pairs.iter().for_each(|&(a, b)| copy_pair(mag, &mut trial, a, b));
        if rise * problem.rows < MOST_MISFIT {
            kept.push(pairs);
        }
    }
    Ok(kept)
}

fn ends(pairs: &[Pair]) -> Vec<Vertex> {
    pairs.iter().flat_map(|&(a, b)| [a, b]).sorted().dedup().collect()
}

/// An undirected edge on each pair where the graphs differ.
pub fn differences(first: &Graph, second: &Graph) -> Graph {
    let edges = first.edges().chain(second.edges());
    let pairs = edges.filter(|edge| first.link(edge.a, edge.b) != second.link(edge.a, edge.b));
    Graph::from_edges(first.vertex_count(), pairs.map(|edge| Edge::undirected(edge.a, edge.b)))
        .expect("the edges are all alike")
}

/// The class of `mag` with the donor's edges on the pairs of each edit. An edit after which the graph would be
/// no MAG, or would break the knowledge, is dropped from the list. `None` if none is left.
fn edited(
    problem: &Problem,
    mag: &Graph,
    donor: &Graph,
    edits: &mut Vec<Vec<Pair>>,
) -> Result<Option<Class>> {
    let (mut kept, mut trial, constraints) = (mag.clone(), mag.clone(), &problem.constraints);
    edits.retain(|pairs| {
        pairs.iter().for_each(|&(a, b)| copy_pair(donor, &mut trial, a, b));
        let changed = ends(pairs);
        let is_legal = problem.control.check().is_ok()
            && pairs.iter().all(|&(a, b)| is_ancestral_at(&trial, a, b) && constraints.allow(&trial, a, b))
            && constraints.keep_causes(&kept, &trial, pairs)
            && missing_edges_near(&trial, &changed, problem.rows as usize - 2)
                .is_some_and(|pairs| pairs.is_empty());
        for &(a, b) in pairs {
            if is_legal { copy_pair(&trial, &mut kept, a, b) } else { copy_pair(&kept, &mut trial, a, b) }
        }
        is_legal
    });
    if edits.is_empty() {
        return Ok(None);
    }
    Ok(Some(Class { graph: constraints.class_of(&kept, problem.control)?, mag: kept, weight: 0.0 }))
}
