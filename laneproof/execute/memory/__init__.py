"""Objects of known size, and the memory that others see."""
