"""Runs the IR of a source program: undefined behaviour fails at once, and calls are followed."""
