"""Benchmarks. Each measures trailhub and built-in logical replication in the same run; only the ratios travel."""
