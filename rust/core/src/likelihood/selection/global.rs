//! The bound from the Newton step, which is close also in dense graphs.

use itertools::Itertools;
use ndarray::s;

use super::contender::{Bound, Contender};
use super::model::Model;
use crate::likelihood::undirected::information;
use crate::numeric::Cholesky;
use crate::{Control, Result};

/// About how many refits take as long as `tightened`, and at least one.
pub fn cost_in_refits(model: &Model) -> usize {
    let (vertices, edges) = (model.graph.vertex_count() as f64, model.graph.edge_count() as f64);
    1 + ((vertices + edges).powi(2) / (200.0 * vertices)) as usize
}

/// The step's squared length is 2 d² / v, where d is the misfit, and v is the variance of the pair's product that
/// the model's own products leave.
pub fn tightened(batch: Vec<Contender>, model: &Model, control: &Control) -> Result<Vec<Contender>> {
    let own = model.graph.edges().map(|edge| (edge.a, edge.b)).chain(model.graph.vertices().map(|v| (v, v)));
    let entries = own.chain(batch.iter().map(|contender| contender.pair)).collect_vec();
    if batch.len() < 2 || !control.has_room(16.0 * entries.len().pow(2) as f64) {
        return Ok(batch);
    }
    let (mut all, count) =
        (information(model.implied.view(), &entries, control)?, entries.len() - batch.len());
    let Ok(factor) = Cholesky::new(all.slice(s![..count, ..count]).to_owned(), 0.0, control)? else {
        return Ok(batch);
    };
    factor.forward(all.slice_mut(s![count.., ..count]), 0, control)?;
    let tighten = |(contender, row): (Contender, usize)| {
        let whitened = all.slice(s![row, ..count]);
        let left = all[[row, row]] - whitened.dot(&whitened);
        contender.at_most(Bound::of_length(model.misfit(contender.pair).abs() * (2.0 / left).sqrt()))
    };
    Ok(batch.into_iter().zip(count..).map(tighten).collect())
}
