"""The time that Triton's autotuner measured for each configuration.

TRITON_CACHE_AUTOTUNING is not used, since it changes what a program does: a hit skips
`reset_to_zero`, a key that JSON cannot hold raises an error, and ranks that tune together can hit
apart. Here only the measuring is replaced, and the autotuner does the rest as it always does.
"""

from __future__ import annotations

import os
import re
from contextvars import ContextVar
from pathlib import Path
from typing import Any, Callable

from triton import knobs
from triton._C.libtriton import get_cache_invalidating_env_vars
from triton.compiler import make_backend
from triton.runtime import Autotuner, JITFunction, driver
from triton.runtime.cache import triton_key

from ..client import Machine
from . import job
from .builds import Build, attempt, pass_through, stepping_aside
from .hooks import Hook

DRIVER = "triton"

# To wait for another rank, a kernel needs a loop with no fixed count, or an outside function or
# assembly that has side effects.
MAY_WAIT = re.compile(rb"\bscf\.while\b|\bpure = false\b|\bdistributed\.\w+ ")

_waiting_kernels: set[str] = set()
_measuring: ContextVar[Build | None] = ContextVar("jitc_measuring", default=None)


def note_kernel(group: dict[str, str]) -> None:
    """Is told of each kernel's files before the kernel can be launched."""
    for name, path in group.items():
        if name.endswith((".source", ".ttir")) and MAY_WAIT.search(Path(path).read_bytes()):
            _waiting_kernels.add(name.rpartition(".")[0])
            if build := _measuring.get():
                build.give_way()


def _kernel_of(tuner: Any) -> Any:
    function = tuner.fn
    while not isinstance(function, JITFunction):
        function = function.fn
    return function


def _is_collective(tuner: Any, config: Any) -> bool:
    """Whether other ranks may need this one to run the benchmark."""
    has_hooks = tuner.user_defined_pre_hook or tuner.user_defined_post_hook or config.pre_hook
    return _kernel_of(tuner).__name__[:150] in _waiting_kernels or (
        bool(has_hooks or tuner._do_bench) and job.has_other_ranks()
    )


def _specialization(value: Any) -> object:
    """What Triton compiles into a kernel of an argument that is not constant."""
    if isinstance(value, tuple):
        return [_specialization(each) for each in value]
    if isinstance(value, int):
        return value == 1, value % 16 == 0, -(2**31) <= value < 2**31, value < 2**63
    if hasattr(value, "data_ptr"):
        return str(getattr(value, "dtype", "")), value.data_ptr() % 16 == 0
    base = getattr(value, "base", value)
    return value is None, str(getattr(base, "dtype", ""))


def _key(tuner: Any, config: Any, keywords: dict[str, Any]) -> tuple[object, ...]:
    """Beyond the autotuner's own key, this has all that decides whether a configuration builds."""
    kernel = _kernel_of(tuner)
    variables = {parameter.name for parameter in kernel.params if not parameter.is_constexpr}
    has_heuristics = kernel is not tuner.fn
    arguments: list[tuple[str, object]] = []
    for name, value in sorted({**tuner.nargs, **keywords}.items()):
        arguments.append((name, _specialization(value)))
        is_constant = name not in variables and name != "grid"
        if is_constant or name in tuner.keys or (has_heuristics and isinstance(value, int)):
            arguments.append((name, str(getattr(value, "cache_key", value))))

    active = driver.active
    properties = active.utils.get_device_properties(active.get_current_device())
    device = job.machine(Machine.GPUS), sorted(properties.items())
    backend = make_backend(active.get_current_target()).hash()
    compiler = triton_key(), backend, sorted(get_cache_invalidating_env_vars().items())
    return "timing", compiler, device, kernel.cache_key, arguments, str(config)


def attach(manager: type) -> None:
    def is_wanted() -> bool:
        is_turned_off = "TRITON_CACHE_AUTOTUNING" in os.environ and not knobs.autotuning.cache
        is_watched = knobs.autotuning.print or knobs.compilation.always_compile
        is_other_code = knobs.runtime.interpret or knobs.compilation.override
        return knobs.cache.manager_class is manager and not (
            is_turned_off or is_watched or is_other_code
        )

    def measure(
        function: Callable[..., Any], tuner: Any, /, *args: Any, config: Any, **keywords: Any
    ) -> Any:
        with attempt():
            build = None
            with stepping_aside(DRIVER):
                if is_wanted() and _is_collective(tuner, config):
                    pass_through(DRIVER, "the autotuning may involve other ranks")
                elif is_wanted():
                    name = _kernel_of(tuner).__name__ + " (timing)"
                    build = Build(DRIVER, name, _key(tuner, config, keywords))
            if build and build.value is not None:
                return build.value

            token = _measuring.set(build)
            try:
                timings = function(tuner, *args, config=config, **keywords)
            finally:
                _measuring.reset(token)
            with stepping_aside(DRIVER):
                if build and not _is_collective(tuner, config):
                    is_list = isinstance(timings, (list, tuple))
                    build.store([float(each) for each in timings] if is_list else float(timings))
            return timings

    Hook(Autotuner, "_bench", "self", "args", "config", "meta").wrap(measure)
