"""Numerical code shared by all trained models: the MLP forward pass and array validation."""
