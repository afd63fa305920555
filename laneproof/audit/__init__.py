"""Proves that what a real compiler made refines the IR that it was given."""
