"""Attaches each adapter when the part of the framework that it changes has been imported.

This module is outside the package because every Python under `jitcctl run` loads it, and so it
imports nothing that a Python has not loaded already. Python calls a finder with its one lock for
all imports held, so the finder must not import anything either.
"""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType

# A framework's module, the name under which its builds are counted, and its adapter.
ADAPTERS = {
    "jax": ("jax", "jax_executables"),
    "jax.experimental.serialize_executable": ("jax", "jax_pickles"),
    "triton": ("triton", "triton_kernels"),
    "torch._inductor.compile_fx": ("torch.compile", "torch_graphs"),
    "torch._inductor.runtime.autotune_cache": ("torch.compile", "torch_tuning"),
}

_unattached = dict(ADAPTERS)


def _attach(name: str) -> None:
    row = _unattached.pop(name, None)
    if not row:
        return
    try:
        from jitc.frameworks import attach
    except (ImportError, OSError):
        # The program has a jitc of its own, or this Python cannot load the library.
        return
    attach(*row)


class Watcher:
    """A finder that leaves the finding to the others, and has their loader report back."""

    def find_spec(
        self, name: str, path: "Sequence[str] | None" = None, target: "ModuleType | None" = None
    ) -> "ModuleSpec | None":
        if name not in _unattached:
            return None
        others = sys.meta_path[sys.meta_path.index(self) + 1 :]
        specs = (
            each.find_spec(name, path, target) for each in others if hasattr(each, "find_spec")
        )
        spec = next(filter(None, specs), None)
        # A mere folder has no origin, and the class that loads built-in modules takes no changes.
        members = getattr(spec and spec.loader, "__dict__", None)
        if spec and spec.origin and spec.loader and isinstance(members, dict):
            execute = spec.loader.exec_module

            def execute_and_attach(module: "ModuleType") -> None:
                execute(module)
                _attach(module.__name__)

            members["exec_module"] = execute_and_attach
        return spec


_watcher = Watcher()


def watch() -> None:
    if _watcher not in sys.meta_path:
        sys.meta_path.insert(0, _watcher)
    for name in ADAPTERS:
        if name in sys.modules:
            _attach(name)
