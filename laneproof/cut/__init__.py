"""Checks C++ that has no harness: cuts code out of its file, and generates the C++ that gives it symbolic inputs."""
