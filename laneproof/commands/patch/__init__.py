"""`laneproof check --since`: what a patch changes, and what it breaks."""
