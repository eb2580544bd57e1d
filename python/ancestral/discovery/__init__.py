"""Learning with hidden variables."""
