//! Holding the search to what is known beforehand.

use std::collections::VecDeque;

use fixedbitset::FixedBitSet;

use crate::discovery::knowledge::Knowledge;
use crate::graph::{Edge, Graph};
use crate::separation::Hidden;
use crate::transform::to_mag;
use crate::{Control, Error, Result, Vertex};

pub struct Constraints<'a> {
    pub knowledge: &'a Knowledge,
    /// Whether there may be hidden variables and selection. If not, every edge is directed.
    pub hidden: bool,
    /// For each vertex, those that it does not cause. Empty if nothing is known about causes.
    unaffected: Vec<FixedBitSet>,
}

impl<'a> Constraints<'a> {
    pub fn new(knowledge: &'a Knowledge, size: usize, hidden: bool, control: &Control) -> Result<Self> {
        let of = |a: Vertex| {
            let mut set = FixedBitSet::with_capacity(size);
            set.extend((0..size).filter(|&b| knowledge.cause_forbidden(a, b)));
            control.check().map(|()| set)
        };
        let count = if knowledge.concerns_causes() { size } else { 0 };
        Ok(Self { knowledge, hidden, unaffected: (0..count).map(of).collect::<Result<_>>()? })
    }

    #[inline(always)]
    pub fn may_cause(&self, a: Vertex, b: Vertex) -> bool {
        self.unaffected.get(a).is_none_or(|set| !set.contains(b))
    }

    pub fn allows_selection(&self) -> bool {
        self.hidden && !self.knowledge.concerns_causes()
    }

    /// Whether the edge `a -> b` is allowed by itself.
    #[inline]
    pub fn may_be_parent(&self, a: Vertex, b: Vertex) -> bool {
        self.may_cause(a, b) && !self.knowledge.adjacent_forbidden(a, b)
    }

    pub fn may_all_cause(&self, causes: &[Vertex], effects: &[Vertex]) -> bool {
        let mut set = FixedBitSet::with_capacity(self.unaffected.len());
        set.extend(effects.iter().copied());
        causes.iter().all(|&a| self.unaffected.get(a).is_none_or(|unaffected| unaffected.is_disjoint(&set)))
    }

    /// The PAG of a MAG, or the CPDAG if nothing is hidden, with the marks that the knowledge adds.
    pub fn class_of(&self, mag: &Graph, control: &Control) -> Result<Graph> {
        if self.hidden { self.knowledge.pag_of(mag, control) } else { self.knowledge.cpdag_of(mag, control) }
    }

    /// A number that is greater for a vertex of a later tier.
    pub fn lateness(&self, v: Vertex) -> usize {
        self.unaffected.get(v).map_or(0, |set| set.count_ones(..))
    }

    /// Whether the edge on the pair, if there is one, and the directed paths through it are allowed.
    pub fn allow(&self, graph: &Graph, a: Vertex, b: Vertex) -> bool {
        let knowledge = self.knowledge;
        let Some(link) = graph.link(a, b) else { return !knowledge.adjacent_required(a, b) };
        if knowledge.adjacent_forbidden(a, b) || !self.hidden && link.near == link.far {
            false
        } else if link.is_spouse() {
            !knowledge.is_exogenous(a) && !knowledge.is_exogenous(b)
        } else if self.unaffected.is_empty() {
            true
        } else {
            let (parent, child) = if link.is_child() { (a, b) } else { (b, a) };
            let effects = graph.descendants([child]);
            let is_allowed = |cause: Vertex| self.unaffected[cause].is_disjoint(&effects);
            !link.is_neighbor() && graph.ancestors([parent]).ones().all(is_allowed)
        }
    }

    /// Whether every known cause is still an ancestor of its effect, after edits to these pairs.
    pub fn keep_causes(&self, before: &Graph, after: &Graph, edited: &[(Vertex, Vertex)]) -> bool {
        let causes = self.knowledge.causes();
        let is_lost = |&(a, b): &(Vertex, Vertex)| has_arrow(before, a, b) && !has_arrow(after, a, b);
        causes.is_empty()
            || edited.iter().flat_map(|&(a, b)| [(a, b), (b, a)]).filter(is_lost).all(|(parent, child)| {
                let (above, below) = (before.ancestors([parent]), before.descendants([child]));
                causes.iter().all(|&(a, b)| !(above[a] && below[b]) || is_ancestor(after, a, b))
            })
    }

    /// A MAG that agrees with the knowledge and has as many edges of `dag` as fit in. An edge is bidirected
    /// only where it is required and neither end may cause the other.
    pub fn conform(&self, dag: Graph, control: &Control) -> Result<Graph> {
        if self.unaffected.is_empty() && self.knowledge.adjacent().is_empty() {
            return Ok(dag);
        }
        let mut graph = Graph::empty(dag.vertex_count());
        let (apart, direct): (Vec<_>, Vec<_>) =
            self.knowledge.causes().iter().partition(|&&(a, b)| self.knowledge.adjacent_forbidden(a, b));
        for (a, b) in direct.into_iter().chain(apart) {
            control.check()?;
            if !is_ancestor(&graph, a, b) && !self.connect(&mut graph, a, b) {
                let text = "found no way for {0} to cause {1} that the rest of the knowledge allows; say through \
                            which variable it does";
                return Err(Error::graph(text, [a, b]));
            }
        }
        let mut places = vec![0; dag.vertex_count()];
        dag.topological_order()?.into_iter().enumerate().for_each(|(place, v)| places[v] = place);
        let mut confounded = Vec::new();
        for &(a, b) in self.knowledge.adjacent() {
            let (a, b) = if places[a] < places[b] { (a, b) } else { (b, a) };
            if self.hidden && !self.may_cause(a, b) && !self.may_cause(b, a) {
                confounded.push(Edge::bidirected(a, b));
            } else if !self.try_edge(&mut graph, a, b) && !self.try_edge(&mut graph, b, a) {
                return Err(Error::graph(
                    "found no edge between {0} and {1} that the knowledge allows",
                    [a, b],
                ));
            }
        }
        for child in dag.vertices() {
            control.check()?;
            for parent in dag.parents(child) {
                self.try_edge(&mut graph, parent, child);
            }
        }
        if confounded.is_empty() {
            return Ok(graph);
        }
        confounded.into_iter().for_each(|edge| graph.set_edge(edge));
        let mag = to_mag(&graph, Hidden::default(), control)?;
        if let Some(Edge { a, b, .. }) =
            mag.edges().find(|edge| self.knowledge.adjacent_forbidden(edge.a, edge.b))
        {
            return Err(Error::graph(
                "found no way to keep {0} and {1} apart that the knowledge allows",
                [a, b],
            ));
        }
        Ok(mag)
    }

    fn try_edge(&self, graph: &mut Graph, parent: Vertex, child: Vertex) -> bool {
        if let Some(link) = graph.link(parent, child) {
            return link.is_child();
        }
        graph.set_edge(Edge::directed(parent, child));
        let fits = !is_ancestor(graph, child, parent) && self.allow(graph, parent, child);
        if !fits {
            graph.remove_edge(parent, child);
        }
        fits
    }

    /// Adds a shortest allowed directed path from `cause` to `effect`.
    fn connect(&self, graph: &mut Graph, cause: Vertex, effect: Vertex) -> bool {
        let (mut reached, mut paths) = (graph.set_of([cause]), VecDeque::from([vec![cause]]));
        while let Some(path) = paths.pop_front() {
            let (last, mut trial) = (path[path.len() - 1], graph.clone());
            path.windows(2).for_each(|step| trial.set_edge(Edge::directed(step[0], step[1])));
            if self.try_edge(&mut trial, last, effect) {
                *graph = trial;
                return true;
            }
            for next in graph.vertices().filter(|&v| v != effect && self.may_cause(v, effect)) {
                if !reached.contains(next) && self.try_edge(&mut trial, last, next) {
                    reached.insert(next);
                    paths.push_back([&path[..], &[next]].concat());
                }
            }
        }
        false
    }
}

fn has_arrow(graph: &Graph, a: Vertex, b: Vertex) -> bool {
    graph.link(a, b).is_some_and(|link| link.is_child())
}

fn is_ancestor(graph: &Graph, a: Vertex, b: Vertex) -> bool {
    has_arrow(graph, a, b) || graph.descendants([a]).contains(b)
}
