//! What is known about the graph beforehand.
