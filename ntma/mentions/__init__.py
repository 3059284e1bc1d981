"""Which passages of a text raise which topics. NumPy and SciPy only."""
