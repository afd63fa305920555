"""All that knows C and C++."""
