"""Measurements of quality, speed and memory. Run one with `python -m benchmarks.NAME`.

Each top-level module is a command; docs/benchmarks.md lists them. Shared code is in `common`.
"""
