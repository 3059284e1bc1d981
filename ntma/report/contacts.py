"""Moved to `ntma.text.contacts`."""

from ntma.text.contacts import *  # noqa: F403
