"""NVIDIA's PTX: its reader, opcodes, ABI and initializers."""
