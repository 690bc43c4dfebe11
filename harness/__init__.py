"""Drivers shared by the tests and the benchmarks. This package imports neither."""
