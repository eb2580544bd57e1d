//! The pairs that the sampler visits. All others count as no edge.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::OnceLock;

use smallvec::{SmallVec, smallvec};

use crate::Vertex;
use crate::moments::Correlations;

/// A pair, lower vertex first, with the correlation that speaks for it.
pub(super) type Proposal = (u32, u32, f64);

/// One of a vertex's candidate neighbors.
#[derive(Clone, Copy)]
pub(super) struct Slot {
    pub vertex: u32,
    pub pair: u32,
}

#[derive(Clone, Copy)]
pub(super) struct Pair {
    pub ends: [u32; 2],
    pub correlation: f64,
    /// The test of the correlation, by the pair's own effective rows.
    pub z: f64,
    /// What brings a test given other variables to those rows.
    pub rescaling: f64,
}

impl Pair {
    #[inline]
    pub(super) fn vertices(&self) -> [Vertex; 2] {
        [self.ends[0] as Vertex, self.ends[1] as Vertex]
    }
}

/// A pair as one end sees it: that end, and which of its slots holds the other.
#[derive(Clone, Copy)]
pub(super) struct End {
    pub vertex: Vertex,
    pub slot: usize,
}

pub(super) struct Candidates<'a> {
    correlations: &'a Correlations,
    pub pairs: Vec<Pair>,
    /// Runs of the pairs, within which none shares an end with another.
    pub colors: Vec<Range<usize>>,
    /// For each pair, its place among the slots of each end.
    places: Vec<[u32; 2]>,
    /// The slots of vertex `v` are `slots[starts[v]..starts[v + 1]]`, in the order of the pairs.
    starts: Vec<usize>,
    slots: Vec<Slot>,
    /// For each slot, its correlations with the other slots of the same vertex, once they were needed.
    among_slots: Vec<OnceLock<Box<[f64]>>>,
}

impl<'a> Candidates<'a> {
    pub(super) fn new(correlations: &'a Correlations, pairs: Vec<Pair>, colors: Vec<Range<usize>>) -> Self {
        let mut starts = vec![0; correlations.vertex_count() + 1];
        let mut next_place = |v: u32| {
            starts[v as Vertex + 1] += 1;
            starts[v as Vertex + 1] as u32 - 1
        };
        let places: Vec<[u32; 2]> = pairs.iter().map(|pair| pair.ends.map(&mut next_place)).collect();
        for v in 1..starts.len() {
            starts[v] += starts[v - 1];
        }
        let mut slots = vec![Slot { vertex: 0, pair: 0 }; 2 * pairs.len()];
        for ((&Pair { ends: [a, b], .. }, [at_a, at_b]), pair) in pairs.iter().zip(&places).zip(0..) {
            slots[starts[a as Vertex] + *at_a as usize] = Slot { vertex: b, pair };
            slots[starts[b as Vertex] + *at_b as usize] = Slot { vertex: a, pair };
        }
        let cached = if correlations.is_matrix { 0 } else { slots.len() };
        Self {
            correlations,
            pairs,
            colors,
            places,
            starts,
            slots,
            among_slots: vec![OnceLock::new(); cached],
        }
    }

    pub(super) fn find(&self, a: Vertex, b: Vertex) -> Option<usize> {
        let (from, to) = if self.slots(a).len() <= self.slots(b).len() { (a, b) } else { (b, a) };
        self.slots(from).iter().find(|slot| slot.vertex as Vertex == to).map(|slot| slot.pair as usize)
    }

    #[inline]
    pub(super) fn slots(&self, v: Vertex) -> &[Slot] {
        &self.slots[self.starts[v]..self.starts[v + 1]]
    }

    #[inline]
    pub(super) fn ends(&self, pair: usize) -> [End; 2] {
        let ([a, b], [at_a, at_b]) = (self.pairs[pair].vertices(), self.places[pair]);
        [End { vertex: a, slot: at_a as usize }, End { vertex: b, slot: at_b as usize }]
    }

    /// Works out `among_slots` for several slots of a vertex at once, which is faster.
    pub(super) fn prepare(&self, vertex: Vertex, slots: impl Iterator<Item = usize>) {
        let Some(cached) = self.among_slots.get(self.starts[vertex]..self.starts[vertex + 1]) else { return };
        let wanted: SmallVec<[usize; 16]> = slots.filter(|&slot| cached[slot].get().is_none()).collect();
        if wanted.is_empty() {
            return;
        }
        let all: SmallVec<[Vertex; 32]> =
            self.slots(vertex).iter().map(|slot| slot.vertex as Vertex).collect();
        let own: SmallVec<[Vertex; 16]> = wanted.iter().map(|&slot| all[slot]).collect();
        let mut rows: SmallVec<[f64; 128]> = smallvec![0.0; own.len() * all.len()];
        self.correlations.between(&own, &all, &mut rows);
        for (slot, row) in wanted.into_iter().zip(rows.chunks(all.len())) {
            cached[slot].get_or_init(|| row.into());
        }
    }

    /// The correlations of the variable in one slot with those in all slots of the same vertex.
    pub(super) fn among_slots(&self, End { vertex, slot }: End) -> Cow<'_, [f64]> {
        self.prepare(vertex, [slot].into_iter());
        if let Some(row) = self.among_slots.get(self.starts[vertex] + slot).and_then(OnceLock::get) {
            return Cow::Borrowed(row);
        }
        let slots = self.slots(vertex);
        slots
            .iter()
            .map(|other| self.correlations.get(slots[slot].vertex as Vertex, other.vertex as Vertex))
            .collect()
    }
}
