from ntma.model.linear.baseline import baseline_scores  # noqa: F401
