"""Symbolic execution of LLVM IR. It knows neither clang nor any target."""
