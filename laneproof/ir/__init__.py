"""LLVM IR: the one reader (`module.read_module`), what it reads into, and the semantics of integer instructions."""
