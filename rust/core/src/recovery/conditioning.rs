//! Which of an end's neighbors a test is given.
//!
//! Conditioning on all of them is always valid, but each costs power. Only those on another route between
//! the ends are needed, so each has a weight: how far the graph, or the data, suggest such a route.

use super::forest::Route;
use super::network::{Network, Tie};
use super::routes::Reach;
use crate::Vertex;
use crate::independence::Residual;
use crate::moments::Correlations;

/// A neighbor with a lower weight is not given, and one with a higher weight is given outright.
const NEGLIGIBLE: f64 = 0.12;
pub(super) const CERTAIN: f64 = 0.95;
/// The squared z of a neighbor with the far end at which a route between them becomes as likely as not.
const SURPRISING: f64 = 6.0;
/// The odds of a route that each row per variable adds: with power to spare, every neighbor is taken.
const CAUTION: f64 = 0.03;
/// How many times more ties make a neighbor a rival for the far end, and the far end one for the near.
const PULL: f64 = 2.0;
const CROWD: f64 = 8.0;
/// A neighbor that leaves less than this share of what the far end leaves of the near one is a near copy.
pub(super) const NEAR_COPY: f64 = 0.2;
const MOST_COPIES: usize = 32;

/// A pair as its near end sees it.
pub(super) struct View<'a> {
    pub network: &'a Network,
    pub near: Vertex,
    pub far: Vertex,
    pub marginal: f64,
    /// For each tie of the near end.
    pub short: &'a [Reach],
    pub long: Option<Route>,
}

#[derive(Clone, Copy)]
pub(super) struct Given {
    pub vertex: Vertex,
    pub with_near: f64,
    pub with_far: f64,
    pub weight: f64,
}

#[derive(Default)]
pub(super) struct Conditioning {
    pub given: Vec<Given>,
    /// A long route, by its first tie and its product onward. What it carries is taken off the far end.
    pub known: Option<(Tie, f64)>,
    /// Near copies of the near end, each with the share of its variance that they leave.
    copies: Vec<(Vertex, f64)>,
}

impl Conditioning {
    pub(super) fn choose(&mut self, correlations: &Correlations, rows: f64, strict: bool, view: &View) {
        let &View { network, far, marginal, .. } = view;
        let (ties, left_by_far) = (network.ties(view.near), 1.0 - marginal * marginal);
        let caution = CAUTION * rows / network.vertex_count() as f64;
        self.given.clear();
        self.copies.clear();
        self.known = None;
        for (tie, reach) in ties.iter().zip(view.short).filter(|(tie, _)| tie.to as Vertex != far) {
            let (vertex, with_near, adjacent) = (tie.to as Vertex, tie.marginal, f64::from(reach.adjacent));
            let with_far = correlations.get(vertex, far);
            let Residual { xx, xy, yy } = Residual::after_one(with_far, with_near, marginal);
            let surprise = rows * xy * xy / (xx * yy);
            if xx < NEAR_COPY * left_by_far && adjacent < 0.5 && surprise < 2.0 * SURPRISING {
                self.copies.push((vertex, xx));
                continue;
            }
            let mut odds = (surprise / SURPRISING).powi(4) + rows * f64::from(reach.two_steps) + caution;
            // The far end may belong to this neighbor instead, the more so if the neighbor is a hub.
            let own_ties = network.ties(vertex).len();
            let pull = own_ties as f64 / ties.len() as f64;
            if strict || pull > PULL {
                odds += pull * (left_by_far / (1.0 - with_far * with_far)).powf(rows / 2.0);
            }
            // Likewise if the far end is a hub: one of its many neighbors can take its place by chance.
            let crowd = network.ties(far).len() as f64 / own_ties.max(ties.len()) as f64;
            let usurps =
                if crowd >= CROWD && adjacent > 0.0 { crowd * (2.0 - surprise / 2.0).exp() } else { 0.0 };
            let weight =
                f64::from(tie.probability).sqrt() / (1.0 + usurps) * (1.0 - (1.0 - adjacent) / (1.0 + odds));
            if weight > NEGLIGIBLE {
                self.given.push(Given { vertex, with_near, with_far, weight });
            }
            if let Some(route) =
                view.long.filter(|route| route.step == vertex && adjacent == 0.0 && weight < CERTAIN)
            {
                self.known = Some((*tie, route.onward));
            }
        }
        self.look_past_copies(correlations, view);
    }

    /// Given a near copy, an end has no edges, and the copy none given the end. So a copy that has not
    /// taken the edge counts as part of the end, and its neighbors are given in its place.
    fn look_past_copies(&mut self, correlations: &Correlations, view: &View) {
        let mut next = 0;
        while let Some(&(copy, left)) = self.copies.get(next) {
            next += 1;
            for tie in view.network.ties(copy).iter().filter(|tie| tie.probability > 0.5).take(MOST_COPIES) {
                let vertex = tie.to as Vertex;
                if [view.near, view.far].contains(&vertex)
                    || self.copies.iter().any(|&(other, _)| other == vertex)
                {
                    continue;
                }
                let (with_near, with_far) =
                    (correlations.get(vertex, view.near), correlations.get(vertex, view.far));
                // Copies of one variable are about equally far apart; along a chain the distance doubles.
                let as_close = 1.0 - with_near * with_near < 1.25 * left && self.copies.len() < MOST_COPIES;
                if as_close
                    && !view
                        .network
                        .ties(view.far)
                        .iter()
                        .any(|other| other.to == tie.to && other.probability >= 0.5)
                {
                    self.copies.push((vertex, left));
                } else {
                    self.given.retain(|given| given.vertex != vertex);
                    self.given.push(Given { vertex, with_near, with_far, weight: 1.0 });
                    self.known = self.known.filter(|(first, _)| first.to != tie.to);
                }
            }
        }
    }
}
