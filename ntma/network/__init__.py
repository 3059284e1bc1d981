"""TAM in tensors alone. Needs only torch, numpy, scipy and scikit-learn."""
