"""What the system tests, the benchmarks and the demo share: throwaway clusters, a deployment and row comparisons."""
