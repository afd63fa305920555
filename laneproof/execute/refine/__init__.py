"""Refinement, as Alive2 has it: a target may be more defined than its source, and must otherwise agree with it.

Both sides run on one `Environment`, and each leaves a `Trace`. Nothing fails at once: a lane carries its poison, and
undefined behaviour is a condition in the trace. A `Comparison` turns two traces into obligations, and `settle` decides
them. Inputs on which a run was cut short are compared in no way, and make the verdict `unknown`.
"""
