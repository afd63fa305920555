"""From a problem to its verdict: narrowings, the minimiser, the replay policy and workers."""
