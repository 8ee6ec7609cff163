"""Each module lists its ``WORKLOADS``."""
