from ntma.model.start.words import fit_topics, infer_shares  # noqa: F401
