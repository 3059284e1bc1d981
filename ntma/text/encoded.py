"""Moved to `ntma.text.vocabulary`."""

from ntma.text.vocabulary import *  # noqa: F403
