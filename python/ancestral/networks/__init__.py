"""Undirected graphs from data."""
