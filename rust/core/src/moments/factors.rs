//! Common factors: the leading principal components, and which of them no observed variables explain.

use itertools::Itertools;
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, s};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::correlations::Correlations;
use super::projection::{eigen, product, whitening};
use crate::numeric::{DETERMINED, each};
use crate::{Control, Result, Vertex};

/// Among fewer variables, a factor cannot be told from a dense graph.
const FEWEST_VARIABLES: usize = 28;
const MOST_FACTORS: usize = 20;
/// A cause of fewer variables than this is a module of the network, and stays in it.
const VARIABLES_PER_FACTOR: usize = 25;
/// A factor's eigenvalue is at least this many times the largest that noise gives.
const SPIKE: f64 = 1.5;
/// A factor's loadings are spread over this share of the variables, or over so many that their clique would
/// swamp any network.
const SPREAD_SHARE: f64 = 0.05;
const SPREAD_COUNT: f64 = 150.0;
/// How many variables are probed, from how many of their strongest correlates how many are chosen.
const PROBES: usize = 96;
const POOL: usize = 24;
const CHOSEN: usize = 7;

/// The change in an eigenvalue at which the iteration ends: for components that were asked for, and for a search.
const EXACT: f64 = 1e-7;
const ROUGH: f64 = 1e-3;

struct Components {
    values: Array1<f64>,
    /// Unit eigenvectors, as columns.
    vectors: Array2<f64>,
}

impl Correlations {
    /// The weights of the first `count` principal components, as columns, scaled to give unit variance.
    pub fn principal_components(&self, count: usize, control: &Control) -> Result<Array2<f64>> {
        let found = self.components(count + 8, EXACT, |_| count, control)?;
        let count = count.min(found.values.len());
        Ok(&found.vectors.slice(s![.., ..count]) / &found.values.slice(s![..count]).mapv(f64::sqrt))
    }

    /// The weights of the strong, widespread components that look like hidden causes.
    ///
    /// In a sparse graph a variable is independent of the rest given a few neighbors, even if a hub or a
    /// long chain makes a large eigenvalue. Under a hidden factor it still correlates with the component.
    pub fn hidden_factors(&self, control: &Control) -> Result<Array2<f64>> {
        let p = self.vertex_count();
        let none = Array2::zeros((p, 0));
        let most = MOST_FACTORS.min((p / VARIABLES_PER_FACTOR).max(2)).min((self.rows / 10.0) as usize);
        if p < FEWEST_VARIABLES || most == 0 {
            return Ok(none);
        }
        // The weakest factor's eigenvalue is this many times the next. Small graphs have gaps of their own.
        let gap = 1.25 + 70.0 / p as f64;
        let count = |values: &Array1<f64>| {
            let stands_out =
                |&k: &usize| self.above_noise(values.view(), k) && values[k - 1] > gap * values[k];
            (1..values.len().min(most + 1)).rev().find(stands_out).unwrap_or(0)
        };
        let mut found = self.components(8, ROUGH, count, control)?;
        if self.above_noise(found.values.view(), found.values.len().min(6)) {
            found = self.components(most + 8, ROUGH, count, control)?;
        }
        let least = SPREAD_COUNT.min(SPREAD_SHARE * p as f64);
        let spread = |k: &usize| participation(found.vectors.column(*k).mapv(|u| u * u).view()) > least;
        let wide: Vec<usize> = (0..count(&found.values)).filter(spread).collect();
        if wide.is_empty() {
            return Ok(none);
        }
        let (vectors, roots) =
            (found.vectors.select(Axis(1), &wide), found.values.select(Axis(0), &wide).mapv(f64::sqrt));
        let (weights, loadings) = (&vectors / &roots, &vectors * &roots);
        let left = self.unexplained(weights.view(), loadings.view(), control)?;

        // With few rows a graph's weak edges go unseen, and leave some correlation too.
        let telling = 0.035 + 0.95 / self.rows.sqrt();
        // Components of like size are mixtures of the same causes, so the evidence for all counts for each.
        let least = if left.mean() > Some(telling) { telling / 2.0 } else { telling };
        let hidden: Vec<usize> = (0..wide.len()).filter(|&k| left[k] > least).collect();
        Ok(weights.select(Axis(1), &hidden))
    }

    /// Whether the `k`th eigenvalue stands clear of the Marchenko–Pastur edge of what the first `k` leave.
    fn above_noise(&self, values: ArrayView1<f64>, k: usize) -> bool {
        let p = self.vertex_count() as f64;
        let edge = (1.0 + (p / self.rows).sqrt()).powi(2);
        values[k - 1] > SPIKE * edge * (1.0 - values.slice(s![..k]).sum() / p)
    }

    /// Subspace iteration on `width` vectors, until the leading `wanted(values)` of them have settled.
    fn components(
        &self,
        width: usize,
        tolerance: f64,
        wanted: impl Fn(&Array1<f64>) -> usize,
        control: &Control,
    ) -> Result<Components> {
        const FEWEST_STEPS: usize = 4;
        const MOST_STEPS: usize = 60;
        let (p, mut random) = (self.vertex_count(), Pcg64Mcg::seed_from_u64(0));
        // The start turns with the sign of each variable, so that no decision depends on those signs.
        let signs: Vec<f64> = (0..p).map(|v| self.get(0, v).signum()).collect();
        let mut image =
            Array2::from_shape_fn((p, width.min(p)), |(v, _)| signs[v] * (random.random::<f64>() - 0.5));
        let mut previous: Array1<f64> = Array1::zeros(0);
        control.begin("factors", 0);
        for step in 1.. {
            let basis = product(image.view(), whitening(product(image.t(), image.view()).view()).view());
            image = self.times(basis.view(), control)?;
            let (values, rotation) = eigen(product(basis.t(), image.view()).view());
            let settled = values
                .iter()
                .zip(&previous)
                .take(wanted(&values))
                .all(|(new, old)| new - old < tolerance * new);
            if (settled && step >= FEWEST_STEPS) || step == MOST_STEPS {
                return Ok(Components { vectors: product(basis.view(), rotation.view()), values });
            }
            previous = values;
        }
        unreachable!("the last step returns")
    }

    /// The probes' partial correlations with each component, averaged with their loadings as weights. A
    /// probe is given the variables that best stand in for the components, and its own best predictors.
    fn unexplained(
        &self,
        weights: ArrayView2<f64>,
        loadings: ArrayView2<f64>,
        control: &Control,
    ) -> Result<Array1<f64>> {
        let (p, k) = loadings.dim();
        let stand_ins = stand_ins(loadings);
        let communalities = loadings.map_axis(Axis(1), |row| row.dot(&row));
        let mut ranked: Vec<Vertex> = (0..p).filter(|v| !stand_ins.contains(v)).collect();
        ranked.sort_by(|&a, &b| communalities[b].total_cmp(&communalities[a]));
        // Most variables may have nothing to do with the components, as rare genes have with cell types.
        let involved = (participation(communalities.view()) as usize).clamp(PROBES.min(p / 3), p / 3);
        let probes = ranked[..involved].iter().copied().step_by(involved.div_ceil(PROBES)).collect_vec();
        let indicators = Array2::from_shape_fn((p, probes.len()), |(v, i)| f64::from(probes[i] == v));
        let correlates = self.times(indicators.view(), control)?;
        let probe = |(i, &x): (usize, &Vertex)| {
            let mut pool: Vec<(f64, Vertex)> =
                correlates.column(i).iter().map(|r| -r.abs()).zip(0..).collect();
            pool.retain(|(_, v)| *v != x && !stand_ins.contains(v));
            pool.select_nth_unstable_by(POOL, |a, b| a.0.total_cmp(&b.0));
            let others = stand_ins.iter().copied().chain(pool[..POOL].iter().map(|&(_, v)| v));
            self.partial_with_components(
                &[x].into_iter().chain(others).collect::<Vec<_>>(),
                weights,
                loadings,
            )
        };
        let partials: Vec<Array1<f64>> = each(probes.iter().enumerate().collect(), |item| Ok(probe(item)))?;
        let partials = Array2::from_shape_fn((probes.len(), k), |(i, j)| partials[i][j]);
        let loadings = loadings.select(Axis(0), &probes);
        Ok((&partials * &loadings).sum_axis(Axis(0)) / loadings.abs().sum_axis(Axis(0)))
    }

    /// For `vertices[0]`, given the next k vertices and the best few of the rest. Its own term is left out
    /// of the components.
    fn partial_with_components(
        &self,
        vertices: &[Vertex],
        weights: ArrayView2<f64>,
        loadings: ArrayView2<f64>,
    ) -> Array1<f64> {
        let (m, k, block) = (vertices.len(), loadings.ncols(), self.block(vertices));
        let (weight, loading) = (weights.row(vertices[0]), loadings.row(vertices[0]));
        let mut joint = Array2::from_shape_fn((m + k, m + k), |(i, j)| match (i.min(j), i.max(j)) {
            (a, b) if b < m => block[(a, b)],
            (a, b) if a < m => loadings[[vertices[a], b - m]] - weight[b - m] * block[(a, 0)],
            (a, b) => {
                let (a, b) = (a - m, b - m);
                f64::from(a == b) + weight[a] * (weight[b] - loading[b]) - weight[b] * loading[a]
            }
        });
        for step in 1..=k + CHOSEN {
            let gain = |&i: &usize| joint[[0, i]].powi(2) / joint[[i, i]].max(DETERMINED);
            let best =
                if step <= k { Some(step) } else { (k + 1..m).max_by(|a, b| gain(a).total_cmp(&gain(b))) };
            // The best of many predictors fits some of the component by chance, so it must be significant.
            let significant =
                |i: usize| self.rows * gain(&i) > 2.0 * (self.vertex_count() as f64).ln() * joint[[0, 0]];
            if let Some(pivot) = best.filter(|&i| joint[[i, i]] > DETERMINED && (step <= k || significant(i)))
            {
                let column = joint.slice(s![.., pivot..=pivot]).to_owned();
                joint -= &(&column * &column.t() / column[[pivot, 0]]);
            }
        }
        let (values, vectors) = eigen(joint.slice(s![m.., m..]));
        let scales = values.mapv(|value| (value.max(DETERMINED) * joint[[0, 0]].max(DETERMINED)).sqrt());
        let covariances: ArrayView1<f64> = joint.slice(s![0, m..]);
        let partial: Array1<f64> = vectors.dot(&(vectors.t().dot(&covariances) / scales));
        // A hub among the probes is never explained by a few neighbors; it must not carry the mean.
        &partial * (0.6 / partial.dot(&partial).sqrt()).min(1.0)
    }
}

/// How many equal `shares` would be as evenly spread as these.
fn participation(shares: ArrayView1<f64>) -> f64 {
    shares.sum().powi(2) / shares.dot(&shares)
}

/// Greedily, the variables that best span the components.
fn stand_ins(loadings: ArrayView2<f64>) -> Vec<Vertex> {
    let mut left = loadings.to_owned();
    let next = |_| {
        let sizes = left.map_axis(Axis(1), |row| row.dot(&row));
        let best =
            (0..sizes.len()).max_by(|&a, &b| sizes[a].total_cmp(&sizes[b])).expect("there are variables");
        let direction = left.slice(s![best..=best, ..]).to_owned() / sizes[best].sqrt();
        left -= &(&product(left.view(), direction.t()) * &direction);
        best
    };
    (0..loadings.ncols()).map(next).collect()
}
