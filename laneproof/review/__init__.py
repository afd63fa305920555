"""Reviews a lit test of NVPTX global initializers: are its CHECK lines right, and which faults would it miss?"""
