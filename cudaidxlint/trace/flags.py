"""What a number was computed from, one bit each."""

FOREIGN = 1
"""Something other than built-ins and constants."""
BLOCK = 2
"""blockIdx or gridDim."""
ORDERED = 4
"""A comparison such as <."""
GRID = (8, 16, 32)
"""gridDim, by axis."""
ANY_GRID = sum(GRID)
ALONG_X = 64
"""blockIdx.x or gridDim.x."""
GUESSED = 1 << 12
"""A value that is only guessed to have 32 bits."""
