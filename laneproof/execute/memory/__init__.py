"""Objects of concrete or symbolic size, and the memory that others see."""
