"""Slices a function into typed integer expressions, with no build."""
