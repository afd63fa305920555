"""Terms, the solver, and every rewrite that a pass trusts."""
