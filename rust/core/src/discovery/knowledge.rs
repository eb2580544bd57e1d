//! What is known about the graph beforehand. A cause is an ancestor, and statements about causes assume that
//! there is no selection.

use std::ops::Range;

use itertools::{Itertools, iproduct};
use rustc_hash::FxHashSet;

use crate::graph::{Edge, Graph, Link, Mark};
use crate::transform::{Evidence, Marked, Orientation, Rules, meek_closure, to_cpdag, to_pag};
use crate::{Control, Error, Result, Vertex};

pub type Pair = (Vertex, Vertex);

/// The statements as given. In a pair of `not_causes` or `causes` the supposed cause comes first.
#[derive(Clone, Debug, Default)]
pub struct Statements {
    /// No vertex causes one of an earlier tier.
    pub tiers: Vec<Vec<Vertex>>,
    pub not_causes: Vec<Pair>,
    pub causes: Vec<Pair>,
    pub not_adjacent: Vec<Pair>,
    pub adjacent: Vec<Pair>,
    /// Nothing causes or confounds these.
    pub exogenous: Vec<Vertex>,
}

/// The statements with their consequences. The default knows nothing, about any number of vertices.
#[derive(Clone, Debug, Default)]
pub struct Knowledge {
    /// For each vertex, the latest tier among its known causes and the earliest among its known effects,
    /// itself included. Empty if there are no tiers.
    tiers: Vec<(usize, usize)>,
    not_causes: FxHashSet<Pair>,
    causes: Vec<Pair>,
    /// With the lower vertex first.
    not_adjacent: FxHashSet<Pair>,
    /// Sorted, with the lower vertex first.
    adjacent: Vec<Pair>,
    /// A flag for each vertex. Empty if none is exogenous.
    exogenous: Vec<bool>,
    /// Whether selection is ruled out even if no statement is about causes.
    no_selection: bool,
    /// The vertices that stand for experiments. They are exogenous, and may act on any other.
    regimes: Range<Vertex>,
    /// The vertices whose effects the experiments reveal, so that every mark at them is known.
    isolated: Vec<Vertex>,
}

impl Knowledge {
    /// Statements that contradict each other are an error.
    pub fn new(vertices: usize, statements: &Statements, control: &Control) -> Result<Self> {
        let Statements { tiers, not_causes, causes, not_adjacent, adjacent, exogenous } = statements;
        let mut pairs = [not_causes, causes, not_adjacent, adjacent].into_iter().flatten();
        if let Some(&(v, _)) = pairs.find(|(a, b)| a == b) {
            return Err(Error::graph("the knowledge pairs {0} with itself; remove that pair", [v]));
        }
        let stated: FxHashSet<Pair> = causes.iter().copied().collect();
        if let Some(&(a, b)) = causes.iter().find(|&&(a, b)| stated.contains(&(b, a))) {
            return Err(Error::graph(
                "the knowledge says that {0} and {1} cause each other; keep one",
                [a, b],
            ));
        }
        let known = Graph::from_edges(vertices, causes.iter().map(|&(a, b)| Edge::directed(a, b)))?;
        let order = known.topological_order()?;
        let mut knowledge = Self {
            tiers: tier_bounds(&known, &order, tiers)?,
            not_causes: FxHashSet::default(),
            causes: known.vertices().flat_map(|a| known.children(a).map(move |b| (a, b))).collect(),
            not_adjacent: not_adjacent.iter().map(|&(a, b)| (a.min(b), a.max(b))).collect(),
            adjacent: adjacent.iter().map(|&(a, b)| (a.min(b), a.max(b))).sorted().dedup().collect(),
            exogenous: vec![false; if exogenous.is_empty() { 0 } else { vertices }],
            no_selection: false,
            regimes: 0..0,
            isolated: Vec::new(),
        };
        exogenous.iter().for_each(|&v| knowledge.exogenous[v] = true);
        let closure = |v: Vertex, follow: fn(Link) -> bool| match known.links(v) {
            [] => vec![v],
            _ => known.reach([v], follow).ones().collect(),
        };
        let afford = |pairs: usize| {
            control.afford(
                64.0 * pairs as f64,
                "what the known causes imply",
                "state long chains as tiers",
            )?;
            control.check()
        };
        for &(a, b) in not_causes {
            let effects = closure(a, Link::is_child);
            if effects.contains(&b) {
                let text = "the knowledge says that {0} does not cause {1}, and its causes say that it does";
                return Err(Error::graph(text, [a, b]));
            }
            let causes = closure(b, Link::is_parent);
            afford(knowledge.not_causes.len() + effects.len() * causes.len())?;
            knowledge.not_causes.extend(iproduct!(effects, causes));
        }
        for a in known.vertices() {
            afford(knowledge.not_causes.len())?;
            knowledge
                .not_causes
                .extend(closure(a, Link::is_child).into_iter().filter(|&b| b != a).map(|b| (b, a)));
        }
        knowledge.check_required_edges()?;
        Ok(knowledge)
    }

    fn check_required_edges(&self) -> Result<()> {
        if let Some(&(a, b)) = self.causes.iter().find(|&&(_, b)| self.is_exogenous(b)) {
            return Err(Error::graph(
                "the knowledge says that {0} causes {1}, and that {1} is exogenous",
                [a, b],
            ));
        }
        let cannot_leave = |a, b| self.is_exogenous(a) && self.cause_forbidden(a, b);
        for &(a, b) in &self.adjacent {
            if self.adjacent_forbidden(a, b) || cannot_leave(a, b) || cannot_leave(b, a) {
                let text =
                    "the knowledge says that {0} and {1} are adjacent, and allows no edge between them";
                return Err(Error::graph(text, [a, b]));
            }
        }
        Ok(())
    }

    /// The same knowledge, with these pairs adjacent too.
    pub fn with_adjacent(&self, pairs: impl IntoIterator<Item = Pair>) -> Self {
        let more = pairs.into_iter().map(|(a, b)| (a.min(b), a.max(b)));
        Self {
            adjacent: self.adjacent.iter().copied().chain(more).sorted().dedup().collect(),
            ..self.clone()
        }
    }

    pub fn with_regimes(&self, regimes: Range<Vertex>, isolated: Vec<Vertex>) -> Self {
        Self { no_selection: self.no_selection || !regimes.is_empty(), regimes, isolated, ..self.clone() }
    }

    pub fn without_selection(self) -> Self {
        Self { no_selection: true, ..self }
    }

    pub fn is_empty(&self) -> bool {
        !self.concerns_causes() && self.not_adjacent.is_empty() && self.adjacent.is_empty()
    }

    /// Whether any statement is about causes, which rules out selection.
    pub fn concerns_causes(&self) -> bool {
        self.no_selection
            || !(self.tiers.is_empty() && self.not_causes.is_empty() && self.exogenous.is_empty())
    }

    /// Whether nothing causes or confounds `v`, so that each of its edges is `v -> w`.
    #[inline]
    pub fn is_exogenous(&self, v: Vertex) -> bool {
        self.exogenous.get(v) == Some(&true) || self.regimes.contains(&v)
    }

    /// Two exogenous vertices are never adjacent, unless just one is a regime.
    #[inline]
    pub fn adjacent_forbidden(&self, a: Vertex, b: Vertex) -> bool {
        self.not_adjacent.contains(&(a.min(b), a.max(b)))
            || self.is_exogenous(a)
                && self.is_exogenous(b)
                && self.regimes.contains(&a) == self.regimes.contains(&b)
    }

    /// The pairs of variables that are not adjacent, in no order.
    pub fn not_adjacent(&self) -> impl Iterator<Item = Pair> {
        let exogenous = (0..self.exogenous.len()).filter(|&v| self.exogenous[v]);
        let implied = exogenous.tuple_combinations().filter(|pair| !self.not_adjacent.contains(pair));
        self.not_adjacent.iter().copied().chain(implied)
    }

    #[inline]
    pub fn adjacent_required(&self, a: Vertex, b: Vertex) -> bool {
        self.adjacent.binary_search(&(a.min(b), a.max(b))).is_ok()
    }

    /// The pairs that are adjacent, in order, each with its lower vertex first.
    pub fn adjacent(&self) -> &[Pair] {
        &self.adjacent
    }

    /// Whether the statements imply that `a` is not an ancestor of `b`.
    #[inline]
    pub fn cause_forbidden(&self, a: Vertex, b: Vertex) -> bool {
        !self.tiers.is_empty() && self.tiers[a].0 > self.tiers[b].1
            || self.not_causes.contains(&(a, b))
            || a != b && self.is_exogenous(b) && (self.regimes.contains(&b) || !self.regimes.contains(&a))
    }

    /// The pairs whose first vertex is stated to be an ancestor of the second, in order.
    pub fn causes(&self) -> &[Pair] {
        &self.causes
    }

    /// The PAG of `mag`, which agrees with the knowledge, with the further marks that the knowledge implies.
    pub fn pag_of(&self, mag: &Graph, control: &Control) -> Result<Graph> {
        let pag = to_pag(mag, control)?;
        if !self.concerns_causes() {
            return Ok(pag);
        }
        let mut evidence = Marked(mag);
        let mut orientation = Orientation::new(pag, &mut evidence, self.rules(), control);
        self.mark(&mut orientation);
        for (v, link) in self.isolated.iter().flat_map(|&v| mag.links(v).iter().map(move |link| (v, link))) {
            orientation.set(v, link.to, link.near);
            if link.is_child() {
                orientation.set(link.to, v, Mark::Arrow);
            }
        }
        self.close(&mut orientation, control)?;
        Ok(orientation.into_graph())
    }

    /// The CPDAG of `dag`, which agrees with the knowledge, with the further arrows that the knowledge implies.
    pub fn cpdag_of(&self, dag: &Graph, control: &Control) -> Result<Graph> {
        let mut class = to_cpdag(dag, control)?;
        if !self.concerns_causes() {
            return Ok(class);
        }
        for a in dag.vertices() {
            for b in dag.children(a).filter(|&b| self.cause_forbidden(b, a)) {
                class.set_edge(Edge::directed(a, b));
            }
        }
        meek_closure(class, control)
    }

    pub(super) fn rules(&self) -> Rules {
        if self.concerns_causes() { Rules::NO_SELECTION } else { Rules::ALL }
    }

    /// Sets the marks that single edges must have.
    pub(super) fn mark(&self, orientation: &mut Orientation<impl Evidence>) {
        let graph = orientation.graph();
        let ends = graph.vertices().flat_map(|a| graph.links(a).iter().map(move |link| (a, link.to)));
        for (a, b) in ends.filter(|&(a, b)| self.cause_forbidden(a, b)).collect::<Vec<_>>() {
            orientation.set(a, b, Mark::Arrow);
            if self.is_exogenous(b) {
                orientation.set(b, a, Mark::Tail);
            }
        }
        for same in self.causes.chunk_by(|first, second| first.0 == second.0) {
            let (a, mut effects) = (same[0].0, same.iter().map(|pair| pair.1).collect::<Vec<_>>());
            let mut seen = FxHashSet::default();
            while let Some(b) = effects.pop() {
                if seen.insert(b) {
                    orientation.set(a, b, Mark::Tail);
                    let first = self.causes.partition_point(|pair| pair.0 < b);
                    effects.extend(
                        self.causes[first..].iter().take_while(|pair| pair.0 == b).map(|pair| pair.1),
                    );
                }
            }
        }
    }

    /// Applies the orientation rules, and directs the edges that a known cause cannot do without.
    pub(super) fn close(
        &self,
        orientation: &mut Orientation<impl Evidence>,
        control: &Control,
    ) -> Result<()> {
        loop {
            orientation.close()?;
            let mut changed = false;
            for &(a, b) in &self.causes {
                control.check()?;
                for step in self.forced_path(orientation.graph(), a, b).windows(2) {
                    changed |= orientation.set(step[0], step[1], Mark::Tail)
                        | orientation.set(step[1], step[0], Mark::Arrow);
                }
            }
            if !changed {
                return Ok(());
            }
        }
    }

    /// How every directed path from `cause` to `effect` must begin.
    fn forced_path(&self, graph: &Graph, cause: Vertex, effect: Vertex) -> Vec<Vertex> {
        let (mut path, mut passed) = (vec![cause], graph.set_of([cause]));
        while let Some(&v) = path.last().filter(|&&v| v != effect) {
            let usable =
                |w| !passed[w] && !self.cause_forbidden(w, effect) && !self.cause_forbidden(cause, w);
            let leading = graph.reach([effect], |link| link.is_possible_parent() && usable(link.to));
            let mut onward = graph.linked(v, |link| link.is_possible_child() && leading[link.to]);
            let (Some(only), None) = (onward.next(), onward.next()) else { break };
            drop(onward);
            path.push(only);
            passed.insert(only);
        }
        path
    }
}

fn tier_bounds(known: &Graph, order: &[Vertex], tiers: &[Vec<Vertex>]) -> Result<Vec<(usize, usize)>> {
    const FREE: (usize, usize) = (0, usize::MAX);
    let mut bounds = vec![FREE; known.vertex_count()];
    for (tier, members) in tiers.iter().enumerate() {
        for &v in members {
            if ![FREE, (tier, tier)].contains(&bounds[v]) {
                return Err(Error::graph("{0} is in two tiers; keep it in one", [v]));
            }
            bounds[v] = (tier, tier);
        }
    }
    for &v in order {
        for cause in known.parents(v) {
            if bounds[cause].0 > bounds[v].1 {
                return Err(Error::graph(
                    "the knowledge says that {0} causes {1}, and its tiers rule that out",
                    [cause, v],
                ));
            }
            bounds[v].0 = bounds[v].0.max(bounds[cause].0);
        }
    }
    for &v in order.iter().rev() {
        bounds[v].1 = known.children(v).map(|effect| bounds[effect].1).fold(bounds[v].1, usize::min);
    }
    Ok(if tiers.iter().filter(|members| !members.is_empty()).count() > 1 { bounds } else { Vec::new() })
}
