"""Where pip has put the rest of jitc. In the wheel, this is jitc/_folder.py."""

import os


def _find() -> str:
    """The packages are in the prefix itself (--target), or in lib/python or lib/pythonX.Y/*-packages."""
    prefix = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    for _ in range(4):
        folder = os.path.join(prefix, "libexec", "jitc", "python")
        if os.path.isdir(folder):
            return os.path.realpath(folder)
        prefix = os.path.dirname(prefix)
    raise ImportError("jitc's libexec folder is gone: install the wheel again")


FOLDER = _find()
