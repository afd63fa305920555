"""GenX regions: the specification, and IGC's constant folder as released and as repaired."""
