"""ntma against its peers: `python -m benchmarks.model DATA --peers PYTHON`."""
