"""Timing through real JACK ports: `python -m benchmarks.live [SCENARIO...]`."""
