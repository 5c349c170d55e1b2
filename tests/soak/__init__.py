"""Long runs: overlapping faults, random mixes of operations, and a large batch job."""
