"""`laneproof review`: judges a lit test's CHECK lines."""
