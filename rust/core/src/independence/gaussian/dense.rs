//! Orders 0 and 1 where many pairs are correlated, as in real expression data.
//!
//! All correlations are kept to 16 bits, so that a test runs along whole rows with vector instructions.
//! Each such test allows for the table's error: it either proves what float64 would find, or hands the
//! case to float64.

use rayon::prelude::*;

use super::Gaussian;
use super::first_order::Weakest;
use crate::independence::partial::Residual;
use crate::independence::test::{Adjacency, Sweep, Swept};
use crate::moments::Correlations;
use crate::moments::tiles::{BAND, PANEL, Tile, Tiles};
use crate::numeric::{Buffer, lanes_where, set_lanes, vectorized};
use crate::{Control, Result, Vertex};

const ONE: f32 = i16::MAX as f32;
/// Entries tested between two looks at whether any passed.
const CHUNK: usize = PANEL;
/// How many of the strongest neighbors may be tried against a whole row.
const LEADERS: usize = 64;
/// So few targets are taken one by one.
const FEW: usize = 8;
/// Marks for a vertex that has no separator yet, and for one that needs none.
const OPEN: u32 = u32::MAX;
const IDLE: u32 = u32::MAX - 1;

pub(super) struct Table {
    entries: Buffer<i16>,
    stride: usize,
    /// A bound on any entry's error, with room for the float32 arithmetic on it.
    error: f32,
}

impl Table {
    /// The table, and the pairs whose correlation is beyond `critical`.
    pub(super) fn new(
        correlations: &Correlations,
        critical: f64,
        control: &Control,
    ) -> Result<(Self, Adjacency)> {
        let p = correlations.vertex_count();
        let tiles = Tiles::new(correlations, (0..p).collect(), 0.0, control)?;
        let (stride, error) = (p.next_multiple_of(CHUNK), tiles.error() + 0.6 / ONE);
        let mut entries = Buffer::zeroed(p * stride)?;
        let (low, high) =
            (((critical as f32 - error) * ONE) as i16, ((critical as f32 + error) * ONE + 1.0) as i16);
        control.begin("order 0", p.div_ceil(BAND) * stride / PANEL);
        let band = |found: &mut Vec<u32>, (index, band): (usize, &mut [i16])| {
            let rows = index * BAND..index * BAND + band.len() / stride;
            tiles.along(rows.clone(), 0, control, |tile| {
                quantize(&mut band[(tile.rows.start - rows.start) * stride..], stride, tile)
            })?;
            let neighbors = |(a, row): (Vertex, &mut [i16])| {
                row[a] = 0;
                let exact =
                    |b: Vertex| b < p && b != a && correlations.get(a.min(b), a.max(b)).abs() > critical;
                let count = beyond(row, low, high, exact, found);
                found[..count].to_vec()
            };
            Ok(rows.zip(band.chunks_mut(stride)).map(neighbors).collect::<Vec<_>>())
        };
        let scratch = || vec![0; stride + 8];
        let bands: Vec<_> = entries
            .par_chunks_mut(BAND * stride)
            .enumerate()
            .map_init(scratch, band)
            .collect::<Result<_>>()?;
        (0..p).for_each(|a| entries[a * stride + a] = i16::MAX);
        Ok((Self { entries, stride, error }, bands.into_iter().flatten().collect()))
    }

    /// Whole rows are wasted on a vertex with few neighbors.
    pub(super) fn suits(&self, sweep: &Sweep) -> bool {
        sweep.candidates.len() * 64 > self.stride
    }

    #[inline(always)]
    fn row(&self, v: u32) -> &[i16] {
        &self.entries[v as usize * self.stride..][..self.stride]
    }
}

/// Writes a tile into the table's `rows`, which begin with its first.
fn quantize(rows: &mut [i16], stride: usize, tile: &Tile) {
    // Adding 1.5 · 2²³ leaves the nearest integer in the low bits, and unlike a cast it vectorizes.
    let rounded = |value: f32| (value.clamp(-1.0, 1.0) * ONE + 12_582_912.0).to_bits() as i16;
    vectorized(
        #[inline(always)]
        || {
            for (out, row) in rows.chunks_mut(stride).zip(tile.rows.clone()) {
                out[tile.panel * PANEL..]
                    .iter_mut()
                    .zip(&tile.row(row))
                    .for_each(|(to, &from)| *to = rounded(from));
            }
        },
    );
}

/// For each byte, the positions of its set bits.
static POSITIONS: [[u32; 8]; 256] = {
    let mut table = [[0; 8]; 256];
    let mut entry = 0;
    while entry < 256 * 8 {
        let (byte, bit) = (entry / 8, entry % 8);
        table[byte][(byte & ((1 << bit) - 1)).count_ones() as usize] = bit as u32;
        entry += 1;
    }
    table
};

/// Lists in `found` the entries above `high`, and those from `low` up that pass `exact`. Returns how many.
fn beyond(row: &[i16], low: i16, high: i16, exact: impl Fn(Vertex) -> bool, found: &mut [u32]) -> usize {
    vectorized(
        #[inline(always)]
        || {
            let mut count = 0;
            for (index, chunk) in row.as_chunks::<CHUNK>().0.iter().enumerate() {
                let mut passed = lanes_where(|i| chunk[i].abs() > high);
                for i in set_lanes(lanes_where(|i| chunk[i].abs() >= low) & !passed) {
                    passed |= u64::from(exact(index * CHUNK + i)) << i;
                }
                for (k, byte) in passed.to_le_bytes().map(usize::from).into_iter().enumerate() {
                    let first = (index * CHUNK + k * 8) as u32;
                    found[count..count + 8].copy_from_slice(&POSITIONS[byte].map(|bit| first + bit));
                    count += byte.count_ones() as usize;
                }
            }
            count
        },
    )
}

pub(super) fn sweep(test: &Gaussian, table: &Table, sweep: &Sweep, control: &Control) -> Result<Swept> {
    let own = table.row(sweep.x as u32);
    let common = sweep.covariance_graph.map_or(-1.0, |_| test.critical(0) as f32);
    let mut rows = Rows { test, table, sweep, common, with_x: vec![f32::NAN; table.stride] };
    let mut separators = vec![IDLE; table.stride];
    let mut swept = Swept::default();
    vectorized(
        #[inline(always)]
        || {
            sweep.candidates.iter().for_each(|&w| rows.with_x[w as usize] = ONE.recip());
            rows.with_x.iter_mut().zip(own).for_each(|(with_x, &entry)| *with_x *= f32::from(entry));
            sweep.targets.iter().for_each(|&y| separators[y as usize] = OPEN);
            swept.tests = rows.try_leaders(&mut separators);
            let critical = test.critical(1);
            for &y in sweep.targets {
                if separators[y as usize] != OPEN {
                    continue;
                }
                control.check()?;
                swept.tests += sweep.candidates.len() as u64 - 1;
                match rows.weakest(y) {
                    (weakest, w) if weakest.within(critical) => separators[y as usize] = w,
                    (weakest, _) => swept.kept.push((y, test.outcome(weakest.correlation, 1))),
                }
            }
            swept.separated = sweep.targets.to_vec();
            swept.separated.retain(|&y| separators[y as usize] != OPEN);
            swept.sets = swept.separated.iter().map(|&y| separators[y as usize]).collect();
            control.spend(swept.tests, swept.tests).map(|()| swept)
        },
    )
}

struct Rows<'a> {
    test: &'a Gaussian<'a>,
    table: &'a Table,
    sweep: &'a Sweep<'a>,
    /// The correlation with the target that a separator must exceed: the T-set rule, where it applies.
    common: f32,
    /// Each candidate's correlation with `x`. Any other vertex has NaN, which fails every comparison.
    with_x: Vec<f32>,
}

impl Rows<'_> {
    /// Tries strong neighbors against all targets at once, for as long as that pays. Returns the tests run.
    #[inline(always)]
    fn try_leaders(&self, separators: &mut [u32]) -> u64 {
        let targets = self.sweep.targets;
        let span = targets[0] as usize / CHUNK * CHUNK
            ..(targets[targets.len() - 1] as usize + 1).next_multiple_of(CHUNK);
        let (error, threshold) = (self.table.error, self.test.critical(1).powi(2) as f32);
        let (mut open, mut tests, mut idle) = (targets.len(), 0, 0);
        for w in if open < FEW { Vec::new() } else { self.leaders() } {
            if open < 4 || idle == 3 {
                break;
            }
            let xw = self.with_x[w as usize];
            let bound = threshold * (1.0 - xw * xw - 2.0 * error).max(0.0);
            let mut closed = 0u32;
            let lanes = separators[span.clone()]
                .iter_mut()
                .zip(&self.with_x[span.clone()])
                .zip(&self.table.row(w)[span.clone()]);
            for ((separator, &xy), &entry) in lanes {
                let yw = f32::from(entry) * ONE.recip();
                let most = (xy - xw * yw).abs() + 3.0 * error;
                let proved =
                    (most * most < bound * (1.0 - 2.0 * error - yw * yw)) & (yw.abs() > self.common + error);
                let closes = proved & (*separator == OPEN);
                *separator = if closes { w } else { *separator };
                closed += u32::from(closes);
            }
            tests += open as u64;
            open -= closed as usize;
            idle = if closed == 0 { idle + 1 } else { 0 };
        }
        tests
    }

    /// The strongest candidate in each of `LEADERS` interleaved groups, strongest first.
    #[inline(always)]
    fn leaders(&self) -> Vec<u32> {
        let (mut sizes, mut places) = ([0f32; LEADERS], [0u32; LEADERS]);
        for (index, with_x) in self.with_x.as_chunks::<LEADERS>().0.iter().enumerate() {
            for lane in 0..LEADERS {
                let stronger = with_x[lane].abs() > sizes[lane];
                sizes[lane] = if stronger { with_x[lane].abs() } else { sizes[lane] };
                places[lane] = if stronger { (index * LEADERS + lane) as u32 } else { places[lane] };
            }
        }
        let key = |lane: usize| u64::from(!sizes[lane].to_bits()) << 32 | u64::from(places[lane]);
        let mut keys: Vec<u64> = (0..LEADERS).filter(|&lane| sizes[lane] > 0.0).map(key).collect();
        keys.sort_unstable();
        keys.into_iter().map(|key| key as u32).collect()
    }

    /// The weakest test of `y` and the candidate that gives it. One pass bounds every candidate's squared
    /// partial correlation from below; float64 then takes those that could be the smallest.
    #[inline(always)]
    fn weakest(&mut self, y: u32) -> (Weakest, u32) {
        let (correlations, x, error) = (self.test.correlations, self.sweep.x, self.table.error);
        let xy = correlations.get(x, y as Vertex);
        let own = std::mem::replace(&mut self.with_x[y as usize], f32::NAN);
        let (entries, with_x) =
            (self.table.row(y).as_chunks::<CHUNK>().0, self.with_x.as_chunks::<CHUNK>().0);
        // A key is a floor's bits, which order as the floor does, with the chunk in place of the lowest.
        let (rough, common, chunk_bits) =
            (xy as f32, self.common - error, with_x.len().next_power_of_two() as u32 - 1);
        let key = |chunk: usize, entry: i16, xw: f32| {
            let yw = f32::from(entry) * ONE.recip();
            let gap = (rough - xw * yw).abs() - 3.0 * error;
            let gap = if gap < 0.0 { 0.0 } else { gap };
            let floor = gap * gap / ((1.0 + 2.0 * error - xw * xw) * (1.0 + 2.0 * error - yw * yw));
            if yw.abs() > common { floor.to_bits() & !chunk_bits | chunk as u32 } else { u32::MAX }
        };
        let (mut lowest, mut second) = ([u32::MAX; CHUNK], [u32::MAX; CHUNK]);
        for (chunk, (entries, with_x)) in entries.iter().zip(with_x).enumerate() {
            for lane in 0..CHUNK {
                let key = key(chunk, entries[lane], with_x[lane]);
                second[lane] = second[lane].min(lowest[lane].max(key));
                lowest[lane] = lowest[lane].min(key);
            }
        }
        let (mut weakest, mut giver) = (Weakest::default(), OPEN);
        let mut consider = |key: u32, lane: usize| {
            let w = (key & chunk_bits) as usize * CHUNK + lane;
            let yw = correlations.get(y as Vertex, w);
            let admitted = self.sweep.covariance_graph.is_none() || yw.abs() > self.test.critical(0);
            if admitted && weakest.lower(Residual::after_one(xy, correlations.get(x, w), yw)) {
                giver = w as u32;
            }
            weakest.correlation.map_or(2.0, |r| (r * r) as f32).to_bits() | chunk_bits
        };
        // First the lowest floor, whose true value then rules out nearly all the others.
        let best = lowest.into_iter().fold(u32::MAX, u32::min);
        let mut limit = 2f32.to_bits();
        if let Some(lane) =
            set_lanes(lanes_where(|lane| lowest[lane] == best)).next().filter(|_| best <= limit)
        {
            limit = consider(std::mem::replace(&mut lowest[lane], second[lane]), lane);
        }
        for lane in set_lanes(lanes_where(|lane| lowest[lane] <= limit)) {
            if second[lane] > limit {
                consider(lowest[lane], lane);
                continue;
            }
            let keys = (0..with_x.len()).map(|chunk| key(chunk, entries[chunk][lane], with_x[chunk][lane]));
            for key in keys.filter(|&key| key <= limit) {
                consider(key, lane);
            }
        }
        self.with_x[y as usize] = own;
        (weakest, giver)
    }
}
