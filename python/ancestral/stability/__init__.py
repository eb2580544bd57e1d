"""How much of a learned graph comes back in resamples."""
