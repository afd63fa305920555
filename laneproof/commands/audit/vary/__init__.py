"""`--vary`: mutation-based translation validation, in the neighbourhood of a file's globals and functions.

drafts.py holds IR in a form that can be edited. edits.py, retyping.py and initializers.py list the edits, and plan.py
picks the variants. trials.py compiles and checks them in batches, reduction.py makes a failure small, and search.py
puts all that together.
"""
