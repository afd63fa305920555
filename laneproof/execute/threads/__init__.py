"""Kernels: every thread of a launch at once, at symbolic sizes. It knows neither clang nor any target."""
