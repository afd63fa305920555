"""`laneproof check --since`: what a patch does to integer arithmetic, with no build and no harness."""
