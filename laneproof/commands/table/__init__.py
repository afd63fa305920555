"""`laneproof table`: lists every legal configuration, and proves that none is missing."""
