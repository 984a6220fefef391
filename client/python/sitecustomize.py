"""Turns jitc on when a program imports a framework, and runs the sitecustomize that this one hides.

Every Python under `jitcctl run` starts with this file, whatever its version. So it imports nothing
new, and its types are in comments, which Python 2 can read.
"""

import os
import sys

MYPY = False
if MYPY:
    from importlib.machinery import ModuleSpec
    from typing import Optional


class JitcTrigger:
    """A finder that waits for the first import of a framework."""

    is_waiting = True

    def find_spec(self, name, path=None, target=None):
        # type: (str, object, object) -> Optional[ModuleSpec]
        if not self.is_waiting or name not in ("jax", "torch", "triton"):
            return None
        self.is_waiting = False
        try:
            from jitc.frameworks.imports import watch
        except (ImportError, OSError):
            # The program has a jitc of its own, or this Python cannot load the library.
            return None
        return watch().find_spec(name)


def run_hidden_sitecustomize():
    # type: () -> None
    folder = os.path.dirname(__file__)
    places = [index for index, entry in enumerate(sys.path) if entry == folder]
    if not places:
        return
    this_module = sys.modules.pop("sitecustomize")
    del sys.path[places[0]]
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if getattr(error, "name", "sitecustomize") != "sitecustomize":
            raise
    finally:
        sys.path.insert(places[0], folder)
        sys.modules.setdefault("sitecustomize", this_module)


if sys.version_info >= (3, 9) and os.environ.get("JITC_PYTHON"):
    sys.meta_path.insert(0, JitcTrigger())
run_hidden_sitecustomize()
