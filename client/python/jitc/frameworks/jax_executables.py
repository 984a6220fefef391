"""JAX's executables.

JAX has no hook for a cache other than a directory. This wraps the private function that compiles
after JAX's own cache has missed. That function is given JAX's key whether or not there is a
directory, and is not called if the program has turned caching off.
"""

from __future__ import annotations

import hashlib
import os
import time
from types import SimpleNamespace
from typing import Any, Callable

import jax
from jax._src import compiler, config, distributed, lib

from ..client import Machine
from . import jax_pickles, jax_vote, job
from .builds import Build, attempt, pass_through, stepping_aside
from .hooks import Hook

DRIVER = "jax"

COMPILE_PARAMETERS = (
    "backend",
    "computation",
    "executable_devices",
    "compile_options",
    "host_callbacks",
    "module_name",
    "cache_key",
)
WRITE_PARAMETERS = ("cache_key", "compile_time_secs", "module_name", "backend", "executable")

_compile = Hook(compiler, "_compile_and_write_cache", *COMPILE_PARAMETERS)
_cache_write = Hook(compiler, "_cache_write", *WRITE_PARAMETERS, ...)


def _reason_to_pass(call: SimpleNamespace, processes: list[int]) -> str | None:
    options = call.compile_options.executable_build_options
    overrides = (name for name, _ in call.compile_options.env_option_overrides)
    if call.host_callbacks:
        return "the function calls back into Python"
    if options.debug_options.xla_dump_to or any("dump" in name for name in overrides):
        return "XLA is asked for dumps"
    if options.fdo_profile or config.enable_pgle.value:
        return "the compile uses a profile"
    if "CompileOnly" in type(call.backend).__name__:
        return "the compile is for devices that are not here"
    if len(processes) > 1 and (
        not distributed.global_state.client or config.share_binary_between_hosts.value
    ):
        return "the processes cannot agree on a hit"
    return None


def _key(call: SimpleNamespace) -> tuple[object, ...]:
    """JAX's key names the kind of device and jaxlib, but not the libraries that run the code."""
    parts: list[object] = [call.cache_key, jax.__version__, job.machine(Machine(0))]
    if call.backend.platform == "cpu":
        parts += job.machine(Machine.CPU | Machine.LIBC), len(os.sched_getaffinity(0))
    else:
        parts += job.machine(Machine.GPUS), sorted({each.device_kind for each in call.devices})
        if versions := getattr(lib, "cuda_versions", None):
            parts += versions.cudnn_get_version(), versions.cublas_get_version()
    return tuple(parts)


def _load(call: SimpleNamespace, build: Build) -> Any:
    try:
        executable = call.backend.deserialize_executable(
            build.value[0], call.executable_devices, call.compile_options
        )
    except RuntimeError:
        build.reject("the stored executable does not load")
        return None
    if call.backend.platform == "cpu":
        jax_pickles.remember(executable, build.value[0])
    return executable


def _fill_own_cache(call: SimpleNamespace, build: Build) -> None:
    """A directory that the program has set gets the entry, as if JAX had compiled it."""
    stand_in = SimpleNamespace(serialize=lambda: build.value[0])
    more = [getattr(call, name) for name in _cache_write.parameters[len(WRITE_PARAMETERS) :]]
    _cache_write.function(
        call.cache_key, build.seconds, call.module_name, call.backend, stand_in, *more
    )


def _find(call: SimpleNamespace) -> tuple[Build | None, Any, str]:
    """Returns the build, the executable if it is a hit, and the name of a shared compile."""
    processes = sorted({device.process_index for device in call.devices})
    if reason := _reason_to_pass(call, processes):
        pass_through(DRIVER, reason)
        return None, None, ""

    build = Build(DRIVER, call.module_name, _key(call), lease=len(processes) == 1)
    executable = _load(call, build) if build.value else None
    if len(processes) == 1:
        return build, executable, ""

    found = build.value[1] if executable else None
    store, own = distributed.global_state.client, call.backend.process_index()
    # JAX's key may differ between the processes. The program's text does not.
    text = call.computation.operation.get_asm(binary=True, large_elements_limit=16)
    subject = hashlib.sha256(text + ascii(processes).encode()).hexdigest()
    name = jax_vote.decide(store, subject, processes, own, found, build.seconds)
    if name != found:
        build.reject("another process does not have it")
        executable = None
    return build, executable, name


def _compile_or_load(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    call = SimpleNamespace(**dict(zip(_compile.parameters, args)), **kwargs)
    build, executable, name = None, None, ""
    with attempt():
        with stepping_aside(DRIVER):
            call.devices = list(call.executable_devices)
            build, executable, name = _find(call)
            if build and executable and config.compilation_cache_dir.value:
                _fill_own_cache(call, build)
        if executable:
            return executable

        started = time.monotonic()
        executable = function(*args, **kwargs)
        seconds = time.monotonic() - started
        if build:
            try:
                build.store((executable.serialize(), name), seconds)
            except Exception:
                pass_through(DRIVER, "the executable cannot be serialized")
        return executable


def attach() -> None:
    _compile.wrap(_compile_or_load)
