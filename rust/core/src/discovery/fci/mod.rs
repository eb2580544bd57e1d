//! FCI (Spirtes, Meek and Richardson 1999; Zhang 2008) and RFCI (Colombo, Maathuis, Kalisch and Richardson
//! 2012). Each stage decides on adjacencies that stay frozen throughout it, so threads change nothing.

mod ballots;
mod budget;
mod colliders;
mod informed;
mod legal;
mod marks;
mod possible_dsep;
mod rfci;
mod skeleton;

use super::knowledge::{Knowledge, Pair};
use crate::graph::{Graph, Link, Mark};
use crate::independence::{Outcome, Test};
use crate::moments::Correlations;
use crate::transform::{Evidence, Orientation, Rules, representative};
use crate::{Control, Result, Vertex};
use colliders::Colliders;
use informed::Informed;
use legal::Verdicts;
use skeleton::{Set, Skeleton};

pub use colliders::ColliderRule;
pub use possible_dsep::Bounded;
pub use skeleton::Separated;

/// Tests that make no errors allow shortcuts that would be unsafe on a sample.
#[derive(Clone, Copy)]
pub enum Source<'a> {
    /// With the correlations, if the test is Fisher's z on them.
    Sample(Option<&'a Correlations>),
    Exact,
    /// Separation in this graph, where variable `v` is the vertex `observed[v]`.
    Oracle {
        graph: &'a Graph,
        observed: &'a [Vertex],
        selected: &'a [Vertex],
    },
}

#[derive(Clone, Copy)]
pub enum Method {
    /// The Possible-D-SEP stage draws each edge's sets from at most this many vertices.
    Fci {
        max_candidates: Option<usize>,
    },
    Rfci,
}

#[derive(Clone, Copy)]
pub struct Options<'a> {
    pub method: Method,
    pub colliders: ColliderRule,
    pub max_order: Option<usize>,
    /// Whether undirected edges may be inferred.
    pub selection: bool,
    pub source: Source<'a>,
}

pub struct Discovery {
    /// The legal PAG nearest to what the tests said. For an oracle it is `by_rules`.
    pub graph: Graph,
    /// A MAG with all the marks of `graph`, if that is legal.
    pub member: Graph,
    /// What the orientation rules made of the tests.
    pub by_rules: Graph,
    /// The unshielded colliders that the tests found and `graph` lacks.
    pub given_up: Vec<[Vertex; 3]>,
    /// For each edge, in order, the test with the largest p-value.
    pub weakest: Vec<Option<Outcome>>,
    /// The pairs that are dependent given nothing and yet not adjacent, in order.
    pub separated: Vec<Separated>,
    /// The unshielded triples that the tests left undecided.
    pub ambiguous: Vec<[Vertex; 3]>,
    /// The last order of the adjacency search, if a limit left tests undone.
    pub cut_short: Option<usize>,
    /// Whether that limit was the budget of work.
    pub over_budget: bool,
    /// Whether the budget left no room for the votes on colliders.
    pub votes_skipped: bool,
    pub bounded: Bounded,
    /// The known causes for which the graph has no possibly directed path.
    pub unmet: Vec<Pair>,
}

pub fn discover(
    test: &dyn Test,
    knowledge: &Knowledge,
    options: Options,
    control: &Control,
) -> Result<Discovery> {
    let test = &Informed { test, knowledge, narrows_sweeps: true };
    let mut skeleton = Skeleton::learn(test, options, control)?;
    let mut colliders = Colliders::new(&skeleton, options, control);
    let mut bounded = Bounded::default();
    if let Method::Fci { max_candidates } = options.method {
        colliders.update(&mut skeleton, control)?;
        bounded = possible_dsep::prune(&mut skeleton, &colliders, max_candidates, options.source, control)?;
    }
    let rules = if options.selection { knowledge.rules() } else { Rules::NO_SELECTION };
    let (by_rules, discriminated) = loop {
        if let Method::Rfci = options.method {
            rfci::check_triples(&mut skeleton, control)?;
        }
        colliders.update(&mut skeleton, control)?;
        let mut evidence = Findings {
            skeleton: &skeleton,
            colliders: &colliders,
            method: options.method,
            control,
            removals: Vec::new(),
            discriminated: Vec::new(),
        };
        let mut orientation = Orientation::new(skeleton.graph.clone(), &mut evidence, rules, control);
        knowledge.mark(&mut orientation);
        colliders.mark(&mut orientation);
        knowledge.close(&mut orientation, control)?;
        let graph = orientation.into_graph();
        match evidence.removals {
            removals if removals.is_empty() => break (graph, evidence.discriminated),
            removals => skeleton.remove(removals),
        }
    };
    let (graph, member) = if let Source::Oracle { .. } = options.source {
        (by_rules.clone(), representative(&by_rules))
    } else {
        let verdicts = Verdicts { skeleton: &skeleton, colliders: &colliders, discriminated: &discriminated };
        let selection = options.selection && !knowledge.concerns_causes();
        let legal = legal::nearest(&by_rules, &verdicts, knowledge, selection, control)?;
        (legal.pag, legal.mag)
    };
    let is_lacking =
        |&[a, b, c]: &[Vertex; 3]| [a, c].iter().any(|&end| graph.mark(b, end) != Some(Mark::Arrow));
    let is_unmet = |&(a, b): &Pair| !graph.reach([a], Link::is_possible_child)[b];
    Ok(Discovery {
        weakest: skeleton.weakest_tests(&graph, control)?,
        separated: skeleton.separated(control)?,
        ambiguous: colliders.ambiguous(),
        cut_short: skeleton.cut_short(),
        over_budget: skeleton.over_budget(),
        votes_skipped: colliders.over_budget,
        bounded,
        given_up: itertools::sorted(colliders.triples(Some(true)).filter(is_lacking)).collect(),
        unmet: knowledge.causes().iter().copied().filter(is_unmet).collect(),
        graph,
        member,
        by_rules,
    })
}

/// What the tests tell the orientation rules.
struct Findings<'a> {
    skeleton: &'a Skeleton<'a>,
    colliders: &'a Colliders<'a>,
    method: Method,
    control: &'a Control,
    /// Edges that RFCI found to be false on the way. The orientation then starts again without them.
    removals: Vec<(Pair, Set)>,
    /// As in `Verdicts`.
    discriminated: Vec<([Vertex; 3], bool)>,
}

impl Evidence for Findings<'_> {
    fn is_noncollider(&self, a: Vertex, b: Vertex, c: Vertex) -> bool {
        self.colliders.is_collider(a, b, c) == Some(false)
    }

    fn is_discriminated_collider(&mut self, path: &[Vertex]) -> Result<Option<bool>> {
        if let Method::Rfci = self.method
            && let Some(removal) = rfci::check_path(self.skeleton, path, self.control)?
        {
            self.removals.push(removal);
            return Ok(None);
        }
        let &[first, .., a, b, c] = path else { return Ok(None) };
        let verdict = self.colliders.verdict(&self.colliders.vote(self.skeleton, first, c, self.control)?, b);
        self.discriminated.extend(verdict.map(|is_collider| ([a, b, c], is_collider)));
        Ok(verdict)
    }
}
