//! Errors that name their culprits by index, for the caller to put labels on.

use std::fmt;

use itertools::Itertools;

use crate::Vertex;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The graph, or a query about it, is at fault.
    #[error("{0}")]
    Graph(Message),
    /// The data are at fault.
    #[error("{0}")]
    Data(Message),
    #[error("interrupted")]
    Interrupted,
    /// A test supplied by the caller failed.
    #[error(transparent)]
    Foreign(Box<dyn std::error::Error + Send + Sync>),
}

impl Error {
    pub fn graph(template: impl Into<String>, vertices: impl IntoIterator<Item = Vertex>) -> Self {
        Self::Graph(Message::new(template, vertices))
    }

    pub fn data(template: impl Into<String>, vertices: impl IntoIterator<Item = Vertex>) -> Self {
        Self::Data(Message::new(template, vertices))
    }
}

/// Text in which `{0}`, `{1}`, … stand for single vertices and `{all}` for the whole list.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Message {
    template: String,
    vertices: Vec<Vertex>,
}

/// How many vertices `{all}` spells out.
const LISTED: usize = 12;

impl Message {
    pub fn new(template: impl Into<String>, vertices: impl IntoIterator<Item = Vertex>) -> Self {
        Self { template: template.into(), vertices: vertices.into_iter().collect() }
    }

    /// The text with each vertex replaced by its label.
    pub fn render(&self, label: impl Fn(Vertex) -> String) -> String {
        let mut text = String::new();
        for (position, piece) in self.template.split(['{', '}']).enumerate() {
            if position % 2 == 0 {
                text += piece;
            } else if let Ok(index) = piece.parse::<usize>() {
                text += &label(self.vertices[index]);
            } else {
                text += &self.vertices.iter().take(LISTED).map(|&v| label(v)).join(", ");
                if self.vertices.len() > LISTED {
                    text += &format!(" and {} more", self.vertices.len() - LISTED);
                }
            }
        }
        text
    }
}

impl fmt::Display for Message {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.render(|v| v.to_string()))
    }
}
