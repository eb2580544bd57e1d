//! The coefficients of a vertex's equations.
//!
//! Each column of a vertex has the equation Σ coefficient × column = error, where the error has variance 1.
//! Its own coefficient is its scale. The others are those of its parents' columns, which are its weights, and
//! those of the vertex's earlier columns. A vertex that regimes target has its equations once more for each
//! of them, and then all have an intercept.

use super::super::data::{Column, Data, Part};
use super::super::score::Vertices;
use crate::Vertex;

/// Stands for the regimes that do not target a vertex.
pub const SHARED: Vertex = u32::MAX as Vertex;

#[derive(Clone, Copy, Debug)]
pub struct Coefficient {
    regime: u32,
    row: u32,
    column: u32,
    /// `u32::MAX` unless it is a weight.
    parent: u32,
    pub value: f64,
}

impl Coefficient {
    /// The regime in which its equation holds, or `SHARED`.
    #[inline(always)]
    pub fn regime(&self) -> Vertex {
        self.regime as Vertex
    }

    #[inline(always)]
    pub fn column(&self) -> Column {
        self.column as Column
    }

    /// For a weight, the vertex that it multiplies.
    #[inline(always)]
    pub fn parent(&self) -> Option<Vertex> {
        (self.parent != u32::MAX).then_some(self.parent as Vertex)
    }

    #[inline(always)]
    pub fn is_scale(&self) -> bool {
        self.row == self.column
    }

    #[inline(always)]
    pub fn shares_regime(&self, other: &Self) -> bool {
        self.regime == other.regime
    }

    #[inline(always)]
    pub fn shares_equation(&self, other: &Self) -> bool {
        (self.regime, self.row) == (other.regime, other.row)
    }
}

/// The rows in which a vertex with these parents has its equations of `regime`.
pub fn rows_of<'a>(data: &'a Data, parents: &[Vertex], regime: Vertex) -> Part<'a> {
    match regime {
        SHARED => data.without(parents.iter().copied().filter(|&u| data.is_regime(u))),
        _ => data.within(regime),
    }
}

/// Lists in `new` the coefficients of `v` with these parents: by regime, by equation, and each scale first.
/// They keep their values in `old`, which is in the same order.
pub fn lay_out(data: &Data, v: Vertex, parents: &[Vertex], old: &[Coefficient], new: &mut Vec<Coefficient>) {
    let regimes: Vertices = parents.iter().copied().filter(|&u| data.is_regime(u)).collect();
    let is_ever_shared = regimes.len() < data.regimes().len().max(1);
    let mut next = 0;
    new.clear();
    for regime in is_ever_shared.then_some(SHARED).into_iter().chain(regimes.iter().copied()) {
        for (index, row) in data.columns(v).enumerate() {
            let mut push = |column: Column, parent: Option<Vertex>| {
                let (regime, row, column) = (regime as u32, row as u32, column as u32);
                let is_it = |c: &Coefficient| (c.regime, c.row, c.column) == (regime, row, column);
                let place = old[next..].iter().take(LOOKAHEAD).position(is_it).map(|offset| next + offset);
                next = place.map_or(next, |place| place + 1);
                let value = place.map_or(f64::from(row == column), |place| old[place].value);
                new.push(Coefficient {
                    regime,
                    row,
                    column,
                    parent: parent.map_or(u32::MAX, |u| u as u32),
                    value,
                });
            };
            push(row, None);
            if !regimes.is_empty() {
                push(data.constant(), None);
            }
            for &parent in parents.iter().filter(|&&u| !data.is_regime(u)) {
                data.columns(parent).for_each(|column| push(column, Some(parent)));
            }
            data.columns(v).take(index).for_each(|column| push(column, None));
        }
    }
}

/// Removing an edge removes its coefficients, so that only an intercept can be left to pass over.
const LOOKAHEAD: usize = 2;

/// The geometric mean of the scales of the first regime that is listed.
pub fn mean_scale(coefficients: &[Coefficient]) -> f64 {
    let first = coefficients.iter().take_while(|c| c.shares_regime(&coefficients[0]));
    match first.filter(|c| c.is_scale()).fold((1.0, 0), |(product, count), c| (product * c.value, count + 1))
    {
        (scale, 1) => scale,
        (product, count) => product.powf(1.0 / f64::from(count)),
    }
}
