"""Decides what the data need and applies it: the one door for every function that takes data."""
