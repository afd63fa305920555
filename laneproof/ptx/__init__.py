"""PTX: its syntax, and the meaning of its integer opcodes."""
