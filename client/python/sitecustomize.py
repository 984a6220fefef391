"""Turns jitc on when a program imports a framework, and runs the sitecustomize that this one hides.

Every Python under `jitcctl run` starts with this file, whatever its version. So its type is in a
comment, which Python 2 can read.
"""

import os
import sys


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
    import jitc_imports

    jitc_imports.watch()
run_hidden_sitecustomize()
