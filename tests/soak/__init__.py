"""Long runs: the fault campaign and the batch job."""
