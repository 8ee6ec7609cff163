"""Timings beside peers, and long simulations. Run ``python -m benchmarks --help``."""
