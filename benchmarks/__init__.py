"""Scripts that measure ntma. Timings live here, and never in the tests."""
