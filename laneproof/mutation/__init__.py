"""Makes plausible faults by mutating a model, and finds the inputs that show them."""
