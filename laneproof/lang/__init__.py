"""The language that models and claims are written in, on concrete values. It needs no solver."""
