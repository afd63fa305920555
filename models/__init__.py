"""Each behaviour's specification and implementations, as ordinary Python: no solver and no I/O."""
