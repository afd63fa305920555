"""Runs clang with the build's flags, and reads its debug information."""
