"""Benchmarks. Times depend on the machine, so compare only figures from the same run."""
