"""The best configuration that Inductor found for each of its Triton kernels.

Inductor's remote cache for these is not used, since turning it on is written into the kernels. They
would then look for Redis in a later run without jitc.

There is no lease: a worker looks the result up, and the program measures it at the first launch.
"""

from __future__ import annotations

import os
from typing import Any, Callable

from torch._inductor.runtime import autotune_cache
from torch._inductor.runtime.cache_dir_utils import cache_dir

from ..client import Machine
from . import job
from .builds import Build, put, stepping_aside
from .hooks import Hook

DRIVER = "torch.compile"
NAME = "autotuning"


def _key(path: str) -> tuple[object, ...]:
    """The file's name is a hash of the kernel's source and of PyTorch."""
    return NAME, os.path.basename(path), job.machine(Machine.GPUS)


def _get(function: Callable[..., Any], cache: Any, /, key: str, sample: Any) -> Any:
    best = function(cache, key, sample)
    if best is None:
        with stepping_aside(DRIVER):
            best = Build(DRIVER, NAME, _key(key), lease=False).value
    return best


def _put(function: Callable[..., Any], cache: Any, /, key: str, value: Any, sample: Any) -> None:
    # A graph from another machine names the cache directory that it had there.
    if not os.path.isdir(os.path.dirname(key)):
        key = os.path.join(cache_dir(), *key.split(os.sep)[-2:])
    function(cache, key, value, sample)
    with stepping_aside(DRIVER):
        put(DRIVER, NAME, _key(key), value, value.get("time_taken_ms", 0) / 1000)


def attach() -> None:
    cache = autotune_cache.LocalAutotuneCache
    reader, writer = (
        Hook(cache, "_get", "self", "key", "sample"),
        Hook(cache, "_put", "self", "key", "value", "sample"),
    )
    reader.wrap(_get)
    writer.wrap(_put)
