"""Where things are in a file that need not compile. Only clang says what they mean."""
