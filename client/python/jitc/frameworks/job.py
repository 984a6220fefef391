"""What this process is: its place in a distributed job, its Python and its machine."""

from __future__ import annotations

import functools
import os
import sys

from ..client import Machine, machine_id

WORLD_SIZE_VARIABLES = ("WORLD_SIZE", "OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS")

machine = functools.cache(machine_id)


def python_abi() -> tuple[object, ...]:
    return sys.implementation.cache_tag, sys.abiflags, machine(Machine(0))


def torch_rank() -> tuple[int, int] | None:
    """The rank and the number of ranks, if torch.distributed has more than one."""
    distributed = sys.modules.get("torch.distributed")
    if not (distributed and distributed.is_available() and distributed.is_initialized()):
        return None
    size = distributed.get_world_size()
    return (distributed.get_rank(), size) if size > 1 else None


def has_other_ranks() -> bool:
    sizes = (os.environ.get(name, "1") for name in WORLD_SIZE_VARIABLES)
    return bool(torch_rank()) or any(size != "1" for size in sizes)
