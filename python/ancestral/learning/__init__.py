"""Learning graphs from data: what all learners share, and those that give undirected graphs."""
