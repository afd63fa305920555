"""`laneproof check` and `equiv`."""
