"""When memory is collected, and when it goes back to the system."""

import atexit
import ctypes
import gc
import platform

_YOUNGER_COLLECTIONS = 1_000  # between two full ones; Python's own figure is 10


def spare_full_collections() -> None:
    """For a process that does one job and ends.

    They walk every object of torch and transformers: a second while those load, and another at exit.
    Young objects are collected as before, so short-lived cycles give their arrays back as soon.
    """
    gc.set_threshold(*gc.get_threshold()[:2], _YOUNGER_COLLECTIONS)
    atexit.register(gc.freeze)


def return_free_memory() -> None:
    """glibc keeps what a thread has freed for that thread alone, which after a large job is a gigabyte."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
