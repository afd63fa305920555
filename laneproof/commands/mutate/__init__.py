"""`laneproof tests`: mutation testing of a Python model."""
