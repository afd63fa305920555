"""Each behaviour's claims, tables, audit suites and C++ harnesses."""
