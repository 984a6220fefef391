"""Attaches each adapter when the part of the framework that it changes has been imported."""

from __future__ import annotations

import functools
import importlib
import importlib.util
import os
import sys
import threading
from importlib.machinery import ModuleSpec
from types import ModuleType

from .._folder import FOLDER
from .builds import stepping_aside

# A framework's module, the name under which its builds are counted, and its adapter.
ADAPTERS = {
    "jax": ("jax", "jax_executables"),
    "triton": ("triton", "triton_kernels"),
    "torch._inductor.compile_fx": ("torch.compile", "torch_graphs"),
    "torch._inductor.runtime.autotune_cache": ("torch.compile", "torch_tuning"),
}


class Watcher:
    """A finder that leaves the finding to the others, and has their loader report back."""

    def __init__(self) -> None:
        self._unattached = dict(ADAPTERS)
        self._finding = threading.local()

    def attach(self, name: str) -> None:
        row = self._unattached.pop(name, None)
        if row:
            with stepping_aside(row[0]):
                importlib.import_module("." + row[1], __package__).attach()

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in self._unattached or getattr(self._finding, "name", None) == name:
            return None
        self._finding.name = name
        try:
            spec = None if name in sys.modules else importlib.util.find_spec(name)
        finally:
            self._finding.name = None
        # A mere folder has no origin, and the class that loads built-in modules takes no changes.
        if (
            spec
            and spec.origin
            and spec.loader
            and type(getattr(spec.loader, "__dict__", 0)) is dict
        ):
            execute = spec.loader.exec_module

            def execute_and_attach(module: ModuleType) -> None:
                execute(module)
                self.attach(module.__name__)

            vars(spec.loader)["exec_module"] = execute_and_attach
        return spec


@functools.cache
def watch() -> Watcher:
    watcher = Watcher()
    sys.meta_path.insert(0, watcher)
    for name in ADAPTERS:
        if name in sys.modules:
            watcher.attach(name)
    return watcher


def enable() -> None:
    """Caches the builds of PyTorch, Triton and JAX in this process and the Pythons that it starts.

    It may be called before or after those are imported, and imports none of them.
    """
    watch()
    others = [entry for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry]
    if others[:1] != [FOLDER]:
        os.environ["PYTHONPATH"] = os.pathsep.join([FOLDER, *others])
    os.environ["JITC_PYTHON"] = FOLDER
    # Inductor gives its workers this process's sys.path as their PYTHONPATH.
    if FOLDER not in sys.path[:2]:
        sys.path.insert(1, FOLDER)
