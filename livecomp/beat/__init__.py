"""Causal tracking of a performer's beat, tempo and bar position, and a clock that follows them."""
