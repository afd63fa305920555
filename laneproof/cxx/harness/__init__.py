"""Gives a function symbolic inputs, and records its outputs."""
