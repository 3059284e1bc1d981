"""Garbage collection in a process that does one job and ends."""

import atexit
import gc

_YOUNGER_COLLECTIONS = 1_000  # between two full ones; Python's own figure is 10


def spare_full_collections() -> None:
    """They walk every object of torch and transformers: a second while those load, and another at exit.

    Young objects are collected as before, so short-lived cycles give their arrays back as soon.
    """
    gc.set_threshold(*gc.get_threshold()[:2], _YOUNGER_COLLECTIONS)
    atexit.register(gc.freeze)
