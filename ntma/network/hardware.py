"""Devices, precision and threads."""

import threading
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache

import numpy as np
import torch
from threadpoolctl import ThreadpoolController

from ntma.errors import InputError

CPU = torch.device("cpu")
_MOST_THREADS = 8  # more only queue for the interpreter


def pick_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    kind, _, index = str(name).partition(":")
    if kind not in ("cpu", "cuda") or (index and not index.isdigit()):
        raise InputError(f"There is no device {name!r}. Use 'auto', 'cpu' or 'cuda'.")
    if kind == "cpu":
        return CPU
    if int(index or 0) >= torch.cuda.device_count():
        raise InputError(
            f"PyTorch finds no GPU for device {name!r}. Use 'cpu', or install a CUDA build of it."
        )
    # With its index, since each thread has a current GPU of its own.
    return torch.device("cuda", int(index) if index else torch.cuda.current_device())


def send(array: np.ndarray, device: torch.device) -> torch.Tensor:
    return torch.from_numpy(array).to(device, non_blocking=True)


def has_bfloat16(device: torch.device) -> bool:
    """In hardware: emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    abilities = torch.cpu.get_capabilities()
    return bool(abilities.get("avx512_bf16") or abilities.get("amx_bf16"))


def mixed_precision(device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, dtype=torch.bfloat16, enabled=has_bfloat16(device))


class _Settings:
    """Process-wide settings, changed by the first caller in any thread and put back by the last."""

    def __init__(self) -> None:
        self.lock, self.undo = threading.Lock(), ExitStack()
        self.callers: Counter[int] = Counter()
        self.threads = 1

    def enter(self, device: torch.device) -> int:
        with self.lock:
            if not self.callers.total():
                self.threads = torch.get_num_threads()
                self.undo.enter_context(_blas().limit(limits=1))
            if device.type == "cuda" and not torch.get_deterministic_debug_mode():
                # Sums by index are otherwise taken in whatever order the GPU's threads arrive.
                torch.set_deterministic_debug_mode("warn")
                self.undo.callback(torch.set_deterministic_debug_mode, "default")
                torch.linalg.qr(
                    torch.eye(2, device=device)
                )  # loads a library, which two threads at once cannot
            self.callers[threading.get_ident()] += 1
            _use_one_thread()
            return self.threads

    def leave(self) -> None:
        with self.lock:
            self.callers -= Counter([threading.get_ident()])
            if threading.get_ident() not in self.callers:
                torch.set_num_threads(self.threads)
            if not self.callers.total():
                self.undo.close()


_SETTINGS = _Settings()


@contextmanager
def side_by_side(device: torch.device = CPU) -> Iterator[Executor]:
    """Give each operation one thread, and yield a pool in which whole jobs use the other cores.

    Our operations are small. Split over threads they wait for each other, many times over when another
    process is busy, and their sums depend on the number of cores.
    """
    threads = _SETTINGS.enter(device)
    pool = ThreadPoolExecutor(min(threads, _MOST_THREADS), initializer=_use_one_thread)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)
        _SETTINGS.leave()


def _use_one_thread() -> None:
    torch.get_num_threads()  # sets a new thread up; left to its first operation, that would undo this
    torch.set_num_threads(1)


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
