# `just --list` shows these. Each recipe runs in the pinned environment that ./run sets up.

# Run the tests. Those that need a missing outside tool skip by name.
test *ARGS:
    ./run pytest {{ARGS}}

# Lint, check formatting and check types.
lint:
    ./run ruff check
    ./run ruff format --check
    ./run mypy

# Install llc 19 to 22, clang 22 and 23, ptxas and the rest that the tests can use.
tools:
    .ci/install-tools

# Write counterexamples/ again from the built-in behaviours.
counterexamples:
    rm -rf counterexamples
    ./run laneproof prove --save counterexamples
