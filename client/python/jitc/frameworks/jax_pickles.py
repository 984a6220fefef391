"""Lets a program serialize an executable that was a hit.

XLA leaves out the kernels when it serializes an executable for the CPU that it has loaded rather
than compiled. So the program gets the bytes from which it was loaded.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

from .hooks import Hook

# An executable takes no weak reference, so its fingerprint tells it from a later one at its address.
_loaded: dict[int, tuple[object, bytes]] = {}


def remember(executable: Any, serialized: bytes) -> None:
    _loaded[id(executable)] = executable.fingerprint, serialized


def _persistent_id(function: Callable[..., Any], /, pickler: Any, obj: Any) -> Any:
    known = _loaded.get(id(obj))
    if known and type(obj).__name__ == "LoadedExecutable" and obj.fingerprint == known[0]:
        return "exec", known[1]
    return function(pickler, obj)


def attach() -> None:
    pickler = sys.modules["jax.experimental.serialize_executable"]._JaxPjrtPickler
    Hook(pickler, "persistent_id", "self", "obj").wrap(_persistent_id)
