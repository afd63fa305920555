"""C++ as it is written: clang's unoptimised IR, run by a merging executor, with failures replayed natively."""
