# `just --list` shows these. Each recipe runs in the pinned environment that ./run sets up.

benchmark := "./run python -m benchmarks"

# Run the tests. Those that need a missing outside tool skip by name.
test *ARGS:
    ./run pytest {{ARGS}}

# Lint, check formatting and check types.
lint:
    ./run ruff check
    ./run ruff format --check
    ./run mypy

# Install llc 19 to 22, clang 14, 22 and 23, ptxas and the rest that the tests can use.
tools:
    .ci/install-tools

# Write counterexamples/ again from the built-in behaviours.
counterexamples:
    rm -rf counterexamples
    ./run laneproof prove --save counterexamples

# Write every generated file again. The findings need `just tools`.
generated: counterexamples
    LANEPROOF_REGENERATE=1 ./run pytest tests/table/test_builtin.py -k fresh
    ./run python -m proofs.findings

# Measure every figure in the docs that needs only `just tools`. It takes half an hour.
bench: bench-speed bench-trust

# The figures of time, memory and growth.
bench-speed:
    {{benchmark}}.proofs_cost packing sparse tensor_core regions params
    {{benchmark}}.packing_peers
    {{benchmark}}.lanes_growth
    {{benchmark}}.tables
    {{benchmark}}.check_cases
    {{benchmark}}.check_esbmc benchmarks/arithmetic/*.cpp
    {{benchmark}}.no_harness
    {{benchmark}}.patch_growth
    {{benchmark}}.review_speed
    {{benchmark}}.audit_speed
    {{benchmark}}.audit_speed --vary

# The differential tests, the fuzzers and the mutants of the repaired models.
bench-trust:
    {{benchmark}}.differential_python --programs 12000
    {{benchmark}}.differential_python --floats
    {{benchmark}}.differential_python --loops
    {{benchmark}}.differential_cpp --loops --programs 500
    {{benchmark}}.differential_cpp --programs 3000
    {{benchmark}}.differential_against
    {{benchmark}}.respelling
    {{benchmark}}.differential_function
    {{benchmark}}.differential_kernels
    {{benchmark}}.differential_ir --programs 7000
    {{benchmark}}.differential_ir --floats
    {{benchmark}}.differential_since
    {{benchmark}}.fuzz_readers
    {{benchmark}}.review_filecheck
    {{benchmark}}.review_pasted
    {{benchmark}}.review_placement
    for name in packing sparse tensor_core regions params; do ./run laneproof tests $name --strict; done

# One benchmark that takes outside material (a peer, a recording, a clone of IGC). Its page gives the arguments.
bench-with NAME *ARGS:
    {{benchmark}}.{{NAME}} {{ARGS}}
