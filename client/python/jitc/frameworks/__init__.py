"""Adapters for PyTorch, Triton and JAX. Each is imported only after its framework."""

import importlib
import os
import sys

from .._folder import FOLDER
from .builds import stepping_aside


def attach(driver: str, adapter: str) -> None:
    with stepping_aside(driver):
        importlib.import_module("." + adapter, __name__).attach()


def enable() -> None:
    """Caches the builds of PyTorch, Triton and JAX in this process and the Pythons that it starts.

    It may be called before or after those are imported, and imports none of them.
    """
    others = [entry for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry]
    if others[:1] != [FOLDER]:
        os.environ["PYTHONPATH"] = os.pathsep.join([FOLDER, *others])
    os.environ["JITC_PYTHON"] = FOLDER
    # Inductor gives its workers this process's sys.path as their PYTHONPATH.
    if FOLDER not in sys.path[:2]:
        sys.path.insert(1, FOLDER)
    importlib.import_module("jitc_imports").watch()
