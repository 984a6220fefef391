"""What this process is: its place in a distributed job, its Python, and the code that it loaded."""

from __future__ import annotations

import functools
import hashlib
import os
import sys
import sysconfig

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


@functools.cache
def _file_digest(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return hashlib.sha256(file.read()).hexdigest()
    except OSError:
        return ""


def loaded_code(ignored: str) -> str:
    """Covers the installed packages by their versions, and other loaded modules by their text."""
    packages = [path for path in sys.path if path.endswith("-packages") and os.path.isdir(path)]
    parts = {name for path in packages for name in os.listdir(path) if name.endswith("-info")}
    covered = (*packages, sysconfig.get_path("stdlib"), ignored)
    for module in list(sys.modules.values()):
        path = getattr(module, "__dict__", {}).get("__file__")
        if isinstance(path, str) and not path.startswith(covered):
            parts.add(_file_digest(path))
    return hashlib.sha256(ascii(sorted(parts)).encode()).hexdigest()
