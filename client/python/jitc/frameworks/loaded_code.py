"""The Python code that a framework may have traced, though its key does not cover it.

Which installed modules are loaded depends on what the process has done so far. So they are not part
of a key: an entry lists them, and holds as long as their files are the same.
"""

from __future__ import annotations

import functools
import hashlib
import os
import sys
import sysconfig
from types import ModuleType

# A larger file is a native library, of which only the size counts.
LARGEST_HASHED_BYTES = 4 << 20


@functools.cache
def _digest(path: str) -> str:
    try:
        if (size := os.path.getsize(path)) > LARGEST_HASHED_BYTES:
            return str(size)
        with open(path, "rb") as file:
            return hashlib.sha256(file.read()).hexdigest()
    except OSError:
        return ""


def _package_folders() -> list[str]:
    folders = (path for path in sys.path if isinstance(path, str) and path.endswith("-packages"))
    return [folder + os.sep for folder in folders if os.path.isdir(folder)]


def _loaded_files() -> set[str]:
    # Asking a lazily loaded module for an attribute in the usual way would load it.
    modules = (each for each in list(sys.modules.values()) if issubclass(type(each), ModuleType))
    paths = (object.__getattribute__(each, "__dict__").get("__file__") for each in modules)
    return {path for path in paths if isinstance(path, str)}


def key(*ignored: str) -> str:
    """Covers the versions of the installed packages, and the text of all other loaded modules."""
    folders = _package_folders()
    parts = {name for folder in folders for name in os.listdir(folder) if name.endswith("-info")}
    covered = (*folders, sysconfig.get_path("stdlib"), *ignored)
    parts |= {_digest(path) for path in _loaded_files() if not path.startswith(covered)}
    return hashlib.sha256(ascii(sorted(parts)).encode()).hexdigest()


def installed_files(*ignored: str) -> dict[str, str]:
    """The digests of the loaded modules of installed packages, by their paths in those."""
    files = [path for path in _loaded_files() if not path.startswith(ignored)]
    return {
        path.removeprefix(folder): _digest(path)
        for folder in _package_folders()
        for path in files
        if path.startswith(folder)
    }


def are_unchanged(files: dict[str, str]) -> bool:
    folders = _package_folders()
    return all(
        next(filter(None, (_digest(folder + path) for folder in folders)), "") == digest
        for path, digest in files.items()
    )
