//! What every stage of the search reads.

use super::Settings;
use super::budget::Budget;
use super::constraints::Constraints;
use crate::discovery::knowledge::Knowledge;
use crate::{Control, Result, Vertex};

/// Costs throughout are −2 log L / n, up to a constant, plus `price` for each edge.
pub struct Problem<'a> {
    pub size: usize,
    /// The correlations, by rows.
    pub table: &'a [f64],
    pub rows: f64,
    pub price: f64,
    pub constraints: Constraints<'a>,
    pub budget: Budget,
    pub control: &'a Control,
}

impl<'a> Problem<'a> {
    pub fn new(
        size: usize,
        table: &'a [f64],
        knowledge: &'a Knowledge,
        settings: Settings,
        control: &'a Control,
    ) -> Result<Self> {
        Ok(Self {
            size,
            table,
            rows: settings.rows,
            price: settings.edge_cost / settings.rows,
            constraints: Constraints::new(knowledge, size, settings.hidden, control)?,
            budget: Budget::new(size, settings, control),
            control,
        })
    }

    #[inline(always)]
    pub fn row(&self, v: Vertex) -> &[f64] {
        &self.table[v * self.size..][..self.size]
    }

    #[inline(always)]
    pub fn correlation(&self, a: Vertex, b: Vertex) -> f64 {
        self.table[a * self.size + b]
    }

    /// Costs that differ by less than this are equal.
    pub fn resolution(&self) -> f64 {
        0.01 / self.rows
    }

    /// Whether there are so few variables that every step can be fitted, however poor it looks.
    pub fn is_tiny(&self) -> bool {
        self.size <= 7
    }

    /// With nearly as many parents as rows, any regression fits.
    pub fn most_parents(&self) -> usize {
        ((self.rows - 2.0) / 2.0) as usize
    }
}
