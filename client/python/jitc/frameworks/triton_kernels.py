"""Triton's kernels and launchers, through its hook for a cache manager.

Triton's own directory is asked first and is still filled. A manager does not learn that a compile
has failed, so the two functions that compile are wrapped too, to end their leases.
"""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any, Callable

from triton import knobs
from triton.compiler import compiler
from triton.runtime import build
from triton.runtime.cache import FileCacheManager

from ..client import Machine
from . import job, triton_tuning
from .builds import Build, attempt, pass_through, stepping_aside
from .hooks import Hook

DRIVER = "triton"
OWN_MANAGER = "the program has a cache manager of its own"


def _is_debugging() -> bool:
    settings = knobs.compilation
    stages_hook = getattr(knobs.runtime, "add_stages_inspection_hook", None)
    return bool(settings.always_compile or settings.override or settings.dump_ir or stages_hook)


class Manager(FileCacheManager):  # type: ignore[misc]
    def __new__(cls, key: str, **kwargs: bool) -> Any:
        if not os.environ.get("TRITON_CACHE_MANAGER"):
            return super().__new__(cls)
        # The program has named a manager since Triton was imported.
        del knobs.cache.manager_class
        pass_through(DRIVER, OWN_MANAGER)
        return knobs.cache.manager_class(key, **kwargs)

    def __init__(self, key: str, override: bool = False, dump: bool = False) -> None:
        super().__init__(key, override, dump)
        self._is_cache = not override and not dump
        self._build: Build | None = None

    def get_group(self, filename: str) -> dict[str, str] | None:
        group: dict[str, str] | None = super().get_group(filename)
        with stepping_aside(DRIVER):
            if not group or filename not in group:
                group = self._fetch_kernel(filename) or group
            triton_tuning.note_kernel(group or {})
        return group

    def _fetch_kernel(self, filename: str) -> dict[str, str] | None:
        if _is_debugging():
            pass_through(DRIVER, "a debugging setting is on")
            return None
        key = ("kernel", self.key, filename, knobs.compilation.store_binary_only)
        self._build = Build(DRIVER, filename.removesuffix(".json"), key)
        if not self._build.value:
            return None
        put = super().put
        group = {name: put(data, name) for name, data in self._build.value.items()}
        super().put_group(filename, group)
        return group

    def put_group(self, filename: str, group: dict[str, str]) -> str:
        path: str = super().put_group(filename, group)
        with stepping_aside(DRIVER):
            triton_tuning.note_kernel(group)
            files = {name: Path(file).read_bytes() for name, file in group.items()}
            # The key covers neither the file of an ir_override, nor the CPU for a back end that
            # makes code for it.
            is_for_gpu = any(name.endswith((".cubin", ".hsaco")) for name in files)
            if self._build and is_for_gpu and b'"ir_override": "' not in files[filename]:
                self._build.store(files)
        return path

    def get_file(self, filename: str) -> str | None:
        path: str | None = super().get_file(filename)
        if path or not self._is_cache or not filename.endswith(".so"):
            return path
        with stepping_aside(DRIVER):
            compiled_by = os.environ.get("CC"), bool(knobs.build.impl)
            made_for = job.python_abi(), job.machine(Machine.LIBC)
            key = ("module", self.key, filename, compiled_by, made_for)
            self._build = Build(DRIVER, filename, key)
            if self._build.value:
                path = super().put(self._build.value, filename)
        return path

    def put(self, data: object, filename: str, binary: bool = True) -> str:
        path: str = super().put(data, filename, binary)
        if self._build and filename.endswith(".so"):
            self._build.reject("the stored module does not load")
            self._build.store(data)
        return path


def _compile(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    with attempt():
        return function(*args, **kwargs)


def attach() -> None:
    if os.environ.get("TRITON_CACHE_MANAGER") or knobs.cache.manager_class:
        pass_through(DRIVER, OWN_MANAGER)
        return
    for hook in Hook(compiler, "compile", ...), Hook(build, "compile_module_from_src", ...):
        hook.wrap(_compile)
    knobs.cache.manager_class = Manager
    triton_tuning.attach(Manager)
