"""Training in several processes at once, under `torchrun`."""

import atexit
import os
from typing import TypeVar

import torch
from torch import distributed

T = TypeVar("T", int, float)


def join_torchrun(device: torch.device) -> torch.device:
    """Under `torchrun`, join the other processes and give this one's own GPU. Elsewhere, do nothing."""
    if not (distributed.is_available() and distributed.is_torchelastic_launched()):
        return device
    if device.type == "cuda":
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    if not distributed.is_initialized():
        distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
        atexit.register(distributed.destroy_process_group)
    return device


def rank_and_size() -> tuple[int, int]:
    """This process's place among those that train together."""
    if distributed.is_available() and distributed.is_initialized():
        return distributed.get_rank(), distributed.get_world_size()
    return 0, 1


def agreed(value: T) -> T:
    """The first process's number, so that all take the same turn."""
    if rank_and_size()[1] == 1:
        return value
    sent = torch.tensor(
        value, dtype=torch.float64, device="cuda" if distributed.get_backend() == "nccl" else "cpu"
    )
    distributed.broadcast(sent, 0)
    return type(value)(sent.item())
