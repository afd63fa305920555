"""`laneproof audit`: IR against what a real compiler made of it."""
