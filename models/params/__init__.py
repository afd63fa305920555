"""How NVPTX splits a parameter or return value into pieces of a `.param` array, and into registers."""
