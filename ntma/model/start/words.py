"""Moved to `ntma.topics.documents`."""

from ntma.topics.documents import fit_topics, infer_shares

__all__ = ["fit_topics", "infer_shares"]
