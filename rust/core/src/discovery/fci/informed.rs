//! A test that leaves out the edges and conditioning sets that knowledge makes needless.

use std::collections::BTreeMap;

use crate::discovery::knowledge::Knowledge;
use crate::independence::{Adjacency, Outcome, Sweep, Swept, Test};
use crate::{Control, Result, Vertex};

pub(super) struct Informed<'a> {
    pub test: &'a dyn Test,
    pub knowledge: &'a Knowledge,
    /// Whether sweeps leave out the candidates that cannot separate.
    pub narrows_sweeps: bool,
}

impl Informed<'_> {
    /// A minimal separator holds only ancestors of its ends.
    pub fn may_separate(&self, w: Vertex, x: Vertex, y: Vertex) -> bool {
        !(self.knowledge.cause_forbidden(w, x) && self.knowledge.cause_forbidden(w, y))
    }
}

impl Test for Informed<'_> {
    fn vertex_count(&self) -> usize {
        self.test.vertex_count()
    }

    fn alpha(&self) -> f64 {
        self.test.alpha()
    }

    fn test(&self, x: Vertex, y: Vertex, given: &[Vertex]) -> Result<Option<Outcome>> {
        self.test.test(x, y, given)
    }

    fn independent(&self, x: Vertex, y: Vertex, given: &[Vertex]) -> Result<bool> {
        self.test.independent(x, y, given)
    }

    fn max_order(&self) -> usize {
        self.test.max_order()
    }

    fn cost(&self) -> f64 {
        self.test.cost()
    }

    fn obeys_t_set_rule(&self) -> bool {
        self.test.obeys_t_set_rule()
    }

    fn marginal(&self, control: &Control) -> Result<Adjacency> {
        self.test.marginal(control)
    }

    /// Edges that are known to be there are kept untested.
    fn sweep(&self, sweep: &Sweep, control: &Control) -> Result<Swept> {
        let is_required = |y: &u32| self.knowledge.adjacent_required(sweep.x, *y as Vertex);
        if !sweep.targets.iter().any(is_required) {
            return self.narrowed_sweep(sweep, control);
        }
        let (required, open): (Vec<u32>, Vec<u32>) = sweep.targets.iter().copied().partition(is_required);
        let mut swept = match open.is_empty() {
            true => Swept::default(),
            false => self.narrowed_sweep(&Sweep { targets: &open, ..*sweep }, control)?,
        };
        swept.kept.extend(required.into_iter().map(|y| (y, None)));
        Ok(swept)
    }
}

impl Informed<'_> {
    /// Targets that may use the same candidates share a sweep.
    fn narrowed_sweep(&self, sweep: &Sweep, control: &Control) -> Result<Swept> {
        if !(self.narrows_sweeps && self.knowledge.concerns_causes()) {
            return self.test.sweep(sweep, control);
        }
        let doubtful = |&w: &u32| self.knowledge.cause_forbidden(w as Vertex, sweep.x);
        let doubtful: Vec<u32> = sweep.candidates.iter().copied().filter(doubtful).collect();
        if doubtful.is_empty() {
            return self.test.sweep(sweep, control);
        }
        let mut groups: BTreeMap<Vec<u32>, Vec<u32>> = BTreeMap::new();
        for &y in sweep.targets {
            let useless = |&w: &u32| self.knowledge.cause_forbidden(w as Vertex, y as Vertex);
            groups.entry(doubtful.iter().copied().filter(useless).collect()).or_default().push(y);
        }
        let mut all = Swept::default();
        for (useless, targets) in &groups {
            let candidates: Vec<u32> =
                sweep.candidates.iter().copied().filter(|w| useless.binary_search(w).is_err()).collect();
            all.merge(self.test.sweep(&Sweep { candidates: &candidates, targets, ..*sweep }, control)?);
        }
        Ok(all)
    }
}
