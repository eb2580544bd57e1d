//! The legal PAG nearest to what the tests said.
//!
//! One wrong test can make the orientation rules give marks that no MAG has. A MAG is then built on the same
//! adjacencies, and its class is the answer:
//!
//! 1. The marks that knowledge gives are set.
//! 2. The verdicts on the unshielded triples, collider or not, are taken in order of support, and the tied
//!    ones last. One that contradicts those before it is given up.
//! 3. The remaining circles are filled in, with as few new colliders as can be found.
//! 4. Where an inducing path would join two vertices that the tests separated, one of its arrowheads goes.

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::colliders::Colliders;
use super::marks::{Marks, arrow, collider};
use super::skeleton::Skeleton;
use crate::discovery::knowledge::{Knowledge, Pair};
use crate::graph::Mark::{Arrow, Circle, Tail};
use crate::graph::{CardinalityOrder, Edge, Graph, Lineage, Link};
use crate::independence::Test;
use crate::separation::{Hidden, check_mag, inducing_path, missing_edges};
use crate::transform::{Marked, Orientation, representative, to_mag};
use crate::{Control, Error, Result, Vertex};

/// A PAG with the marks that knowledge adds, and a MAG that has all its marks.
pub(super) struct Legal {
    pub pag: Graph,
    pub mag: Graph,
}

/// What the tests said.
pub(super) struct Verdicts<'a> {
    pub skeleton: &'a Skeleton<'a>,
    pub colliders: &'a Colliders<'a>,
    /// The last three vertices of each discriminating path that was decided, and whether they are a collider.
    pub discriminated: &'a [([Vertex; 3], bool)],
}

/// `by_rules` itself if it is legal. With `selection`, the MAG may have undirected edges.
pub(super) fn nearest(
    by_rules: &Graph,
    verdicts: &Verdicts,
    knowledge: &Knowledge,
    selection: bool,
    control: &Control,
) -> Result<Legal> {
    let mag = representative(by_rules);
    let may_stand = selection || mag.vertices().all(|v| mag.neighbors(v).next().is_none());
    if may_stand
        && is_mag(&mag, control)?
        && obeys(&mag, knowledge)
        && knowledge.pag_of(&mag, control)? == *by_rules
    {
        return Ok(Legal { pag: by_rules.clone(), mag });
    }
    let ranked = by_support(verdicts, control)?;
    control.begin("a legal PAG", ranked.len());
    let mut marks = Marks::new(&verdicts.skeleton.graph, knowledge);
    set_known_marks(&mut marks, knowledge, control)?;
    for verdict in &ranked {
        control.advance(1)?;
        if verdict.is_collider {
            marks.try_with_consequences(&collider(verdict.triple));
        } else {
            marks.try_noncollider(verdict.triple);
        }
    }
    for &([a, b, c], is_collider) in verdicts.discriminated {
        control.check()?;
        match is_collider {
            true => marks.try_with_consequences(&[(b, a, Arrow), (b, c, Arrow), (c, b, Arrow)]),
            false => marks.try_with_consequences(&arrow(b, c)),
        };
    }
    direct_known_causes(&mut marks, knowledge, control)?;
    let selected =
        by_rules.vertices().filter(|&v| selection && by_rules.neighbors(v).next().is_some()).collect_vec();
    let mag = made_maximal(filled_in(marks, &selected, control)?, &ranked, knowledge, control)?;
    // A known cause for which the MAG has no path must not direct edges against it.
    let agreed =
        |v: Vertex, link: Link| if mag.mark(v, link.to) == Some(link.near) { link.near } else { Circle };
    let pag = knowledge.pag_of(&mag, control)?;
    Ok(Legal { pag: if knowledge.causes().is_empty() { pag } else { pag.with_marks(agreed) }, mag })
}

fn is_mag(graph: &Graph, control: &Control) -> Result<bool> {
    match check_mag(graph, control) {
        Ok(()) => Ok(true),
        Err(Error::Graph(_)) => Ok(false),
        Err(other) => Err(other),
    }
}

/// Whether no directed path leads where the knowledge says that none does.
fn obeys(graph: &Graph, knowledge: &Knowledge) -> bool {
    let is_allowed = |a: Vertex| graph.descendants([a]).ones().all(|b| !knowledge.cause_forbidden(a, b));
    !knowledge.concerns_causes() || graph.vertices().all(is_allowed)
}

struct Ranked {
    triple: [Vertex; 3],
    is_collider: bool,
    is_tied: bool,
    support: f64,
}

/// The verdicts, the best supported first. The support for `a *-> b <-* c` is the log of the factor by which
/// the p-value of a and c falls when b joins their separator, and that for no collider is its opposite. Its
/// sign settles a tied vote.
fn by_support(verdicts: &Verdicts, control: &Control) -> Result<Vec<Ranked>> {
    let Verdicts { skeleton, colliders, .. } = verdicts;
    let supported = |([a, b, c], verdict): ([Vertex; 3], Option<bool>)| {
        control.check()?;
        let log_p = |given: &[Vertex]| -> Result<f64> {
            let outcome = skeleton.test.test(a, c, given)?;
            Ok(outcome.map_or(0.0, |outcome| outcome.p_value.max(f64::MIN_POSITIVE).ln()))
        };
        let mut given = skeleton.separator(a, c).unwrap_or_default();
        given.retain(|w| *w != b);
        let without = log_p(&given)?;
        given.push(b);
        let fall = without - log_p(&given)?;
        let is_collider = verdict.unwrap_or(fall > 0.0);
        let support = if is_collider { fall } else { -fall };
        Ok(Ranked { triple: [a, b, c], is_collider, is_tied: verdict.is_none(), support })
    };
    let triples = colliders.all().collect_vec();
    let mut ranked: Vec<Ranked> =
        triples.into_par_iter().with_min_len(128).map(supported).collect::<Result<_>>()?;
    ranked.sort_unstable_by(|first, second| {
        let by_support = second.support.total_cmp(&first.support);
        first.is_tied.cmp(&second.is_tied).then(by_support).then(first.triple.cmp(&second.triple))
    });
    Ok(ranked)
}

/// Each edge from both its ends.
fn ends(graph: &Graph) -> Vec<Pair> {
    graph.vertices().flat_map(|a| graph.links(a).iter().map(move |link| (a, link.to))).collect()
}

fn set_known_marks(marks: &mut Marks, knowledge: &Knowledge, control: &Control) -> Result<()> {
    if !knowledge.concerns_causes() {
        return Ok(());
    }
    let mut evidence = Marked(&marks.graph);
    let mut known = Orientation::new(marks.graph.clone(), &mut evidence, knowledge.rules(), control);
    knowledge.mark(&mut known);
    let known = known.into_graph();
    for wanted in [Arrow, Tail] {
        for (a, b) in ends(&known).into_iter().filter(|&(a, b)| known.mark(a, b) == Some(wanted)) {
            control.check()?;
            marks.try_alone(&if wanted == Tail { arrow(a, b).to_vec() } else { vec![(a, b, Arrow)] });
        }
    }
    Ok(())
}

/// Tries `b -> c` for each unshielded `a *-> b o-* c`, which could otherwise become a collider.
fn direct_away_from_arrowheads(marks: &mut Marks, control: &Control) -> Result<()> {
    for (b, c) in ends(&marks.graph) {
        control.check()?;
        let graph = &marks.graph;
        let mut heads = graph.linked(b, |link| link.near == Arrow);
        if graph.mark(b, c) == Some(Circle) && heads.any(|a| !graph.adjacent(a, c)) {
            drop(heads);
            marks.try_with_consequences(&arrow(b, c));
        }
    }
    Ok(())
}

/// Directs a shortest possible path for each known cause that has no directed one yet.
fn direct_known_causes(marks: &mut Marks, knowledge: &Knowledge, control: &Control) -> Result<()> {
    for &(cause, effect) in knowledge.causes() {
        control.check()?;
        if marks.graph.descendants([cause])[effect] {
            continue;
        }
        let is_usable = |link: Link| {
            link.is_possible_child()
                && !knowledge.cause_forbidden(cause, link.to)
                && !knowledge.cause_forbidden(link.to, effect)
        };
        if let Some(path) = marks.graph.shortest_path(cause, effect, is_usable) {
            let claims = path.into_iter().tuple_windows().flat_map(|(a, b)| arrow(a, b)).collect_vec();
            if !marks.try_with_consequences(&claims) {
                marks.try_alone(&claims);
            }
        }
    }
    Ok(())
}

/// An ancestral graph with all the marks. As in `representative`, `o->` becomes `->` and the `o-o` edges
/// follow a maximum cardinality search, where they can.
fn filled_in(mut marks: Marks, selected: &[Vertex], control: &Control) -> Result<Graph> {
    direct_away_from_arrowheads(&mut marks, control)?;
    let rank = CardinalityOrder::new(&marks.graph, Link::is_circle).rank;
    let is_undirected = marks.graph.set_of(undirected_part(&marks.graph, selected));
    let is_open = |graph: &Graph, (a, b): Pair| graph.mark(a, b) == Some(Circle);
    let mut open = ends(&marks.graph);
    open.retain(|&(a, b)| is_open(&marks.graph, (a, b)) && !(is_undirected[a] && is_undirected[b]));
    // No arrowhead may come to the undirected part, so the edges that leave it are first.
    open.sort_by_key(|&(a, b)| (!is_undirected[a], marks.graph.mark(b, a) == Some(Circle), rank[a], rank[b]));
    for (a, b) in open {
        control.check()?;
        if !is_open(&marks.graph, (a, b)) {
            continue;
        }
        // A tail at a if it can be, and else an arrowhead; without new colliders if it can be.
        let (tail, head) = (arrow(a, b), [(a, b, Arrow)]);
        if !is_undirected[a] && (marks.try_with_consequences(&tail) || marks.try_with_consequences(&head)) {
            continue;
        }
        if !marks.try_alone(&tail) {
            marks.try_alone(&head);
        }
    }
    // A circle that faces a new arrowhead had its turn as well, so only the undirected part is left.
    Ok(marks.graph.with_marks(|_, link| if link.near == Circle { Tail } else { link.near }))
}

/// The `o-o` components that have no arrowhead, and a vertex to which the rules gave an undirected edge.
fn undirected_part(graph: &Graph, selected: &[Vertex]) -> Vec<Vertex> {
    let is_root = |&v: &Vertex| graph.links(v).iter().all(|link| link.near != Arrow);
    let components = selected.iter().map(|&v| graph.reach([v], Link::is_circle).ones().collect_vec());
    components.unique().filter(|part| part.iter().all(is_root)).flatten().collect()
}

/// Breaks each inducing path between vertices that are not adjacent, by turning its least supported arrowhead
/// into a tail. If the knowledge allows none of them to turn, the path's ends are joined.
fn made_maximal(
    mut graph: Graph,
    ranked: &[Ranked],
    knowledge: &Knowledge,
    control: &Control,
) -> Result<Graph> {
    loop {
        let mut changed = false;
        let missing = missing_edges(&graph, control)?;
        if missing.is_empty() {
            return Ok(graph);
        }
        let mut places = FxHashMap::default();
        for (place, verdict) in ranked.iter().enumerate().filter(|(_, verdict)| verdict.is_collider) {
            for (at, other, _) in collider(verdict.triple) {
                places.entry((at, other)).or_insert(place);
            }
        }
        for (x, y) in missing {
            control.check()?;
            let Some(path) = inducing_path(&graph, x, y, Hidden::default()) else { continue };
            let heads = path.into_iter().tuple_windows().flat_map(|(a, b)| [(a, b), (b, a)]);
            let may_turn = |&(a, b): &Pair| {
                let (causes, effects) = (graph.ancestors([a]), graph.descendants([b]));
                graph.link(a, b).is_some_and(Link::is_spouse)
                    && causes.ones().all(|u| effects.ones().all(|w| !knowledge.cause_forbidden(u, w)))
            };
            let weakest = heads.filter(may_turn).max_by_key(|head| places.get(head).unwrap_or(&usize::MAX));
            if let Some((a, b)) = weakest {
                graph.set_edge(Edge::directed(a, b));
                graph = with_ancestral_tails(&graph)?;
                changed = true;
            }
        }
        if !changed {
            return to_mag(&graph, Hidden::default(), control);
        }
    }
}

/// The graph with `a -> b` for each `a <-> b` whose a is an ancestor of b.
fn with_ancestral_tails(graph: &Graph) -> Result<Graph> {
    let (mut lineage, mut mended) = (Lineage::new(graph)?, graph.clone());
    for a in graph.vertices() {
        for b in graph.spouses(a).filter(|&b| lineage.is_ancestor(a, b)) {
            mended.set_mark(a, b, Tail);
        }
    }
    Ok(mended)
}
