"""Extracts a function, with what it needs, from a file that does not compile alone."""
