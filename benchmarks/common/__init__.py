"""Data sets, metrics and command-line options that several benchmarks use."""
