"""The genome encoding, the metric grid and the lookup tables of a chord window."""
