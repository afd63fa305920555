// Before version 21, clang's wrapper includes this header, which CUDA 13 has dropped.
