"""What CUDA adds to C++, on IR alone: the runtime, the order of streams, and what device code calls."""
