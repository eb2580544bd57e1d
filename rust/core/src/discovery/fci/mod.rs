//! FCI (Spirtes, Meek and Richardson 1999; Zhang 2008) and RFCI (Colombo, Maathuis, Kalisch and Richardson
//! 2012). Each stage decides on adjacencies that stay frozen throughout it, so threads change nothing.

mod ballots;
mod colliders;
mod informed;
mod possible_dsep;
mod rfci;
mod skeleton;

use super::knowledge::{Knowledge, Pair};
use crate::graph::{Graph, Link};
use crate::independence::{Outcome, Test};
use crate::moments::Correlations;
use crate::transform::{Evidence, Orientation, Rules};
use crate::{Control, Result, Vertex};
use colliders::Colliders;
use informed::Informed;
use skeleton::{Set, Skeleton};

pub use colliders::ColliderRule;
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
    pub graph: Graph,
    /// For each edge, in order, the test with the largest p-value.
    pub weakest: Vec<Option<Outcome>>,
    /// The pairs that are dependent given nothing and yet not adjacent, in order.
    pub separated: Vec<Separated>,
    /// The unshielded triples that the tests left undecided.
    pub ambiguous: Vec<[Vertex; 3]>,
    /// The last order of the adjacency search, if a limit left tests undone.
    pub cut_short: Option<usize>,
    /// How many edges had more Possible-D-SEP candidates than were used.
    pub bounded: usize,
    /// The known causes for which the graph has no possibly directed path.
    pub unmet: Vec<Pair>,
}

pub fn discover(
    test: &dyn Test,
    knowledge: &Knowledge,
    options: Options,
    control: &Control,
) -> Result<Discovery> {
    let test = &Informed { test, knowledge };
    let mut skeleton = Skeleton::learn(test, options, control)?;
    let mut colliders = Colliders::new(&skeleton, options);
    let mut bounded = 0;
    if let Method::Fci { max_candidates } = options.method {
        colliders.update(&mut skeleton, control)?;
        bounded = possible_dsep::prune(&mut skeleton, &colliders, max_candidates, options.source, control)?;
    }
    let rules = if options.selection { knowledge.rules() } else { Rules::NO_SELECTION };
    let graph = loop {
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
        };
        let mut orientation = Orientation::new(skeleton.graph.clone(), &mut evidence, rules, control);
        knowledge.mark(&mut orientation);
        colliders.mark(&mut orientation);
        knowledge.close(&mut orientation, control)?;
        let graph = orientation.into_graph();
        match evidence.removals {
            removals if removals.is_empty() => break graph,
            removals => skeleton.remove(removals),
        }
    };
    let is_unmet = |&(a, b): &Pair| !graph.reach([a], Link::is_possible_child)[b];
    Ok(Discovery {
        weakest: skeleton.weakest_tests(control)?,
        separated: skeleton.separated(control)?,
        ambiguous: colliders.ambiguous(),
        cut_short: skeleton.cut_short(),
        bounded,
        unmet: knowledge.causes().iter().copied().filter(is_unmet).collect(),
        graph,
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
        let &[first, .., b, last] = path else { return Ok(None) };
        Ok(self.colliders.verdict(&self.colliders.vote(self.skeleton, first, last, self.control)?, b))
    }
}
