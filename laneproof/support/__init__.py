"""Errors, files, outside tools and results: what every layer needs."""
