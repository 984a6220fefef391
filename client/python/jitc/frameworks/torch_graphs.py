"""torch.compile's FX graph and AOTAutograd caches.

PyTorch's remote caches speak only Redis, keep one entry for a key, and do not say when a compile
has failed. So jitc's entries are offered after PyTorch's own, where it goes through its candidates,
and are taken where it writes to its directory.

An AOTAutograd entry takes no lease: it is complete only after the first backward pass, and the
program may wait for other ranks before that.
"""

from __future__ import annotations

import contextlib
import pickle
import time
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Callable

from torch._functorch._aot_autograd.autograd_cache import (
    AOTAutogradCache,
    should_bundle_autograd_cache,
)
from torch._inductor import compile_fx
from torch._inductor.codecache import FxGraphCache, GuardedCache

from . import job, loaded_code, torch_keys
from .builds import Build, attempt, pass_through, stepping_aside
from .hooks import Hook

DRIVER = "torch.compile"

# A key has an entry for each set of guards on its shapes. The last one is overwritten.
VARIANTS = 8


@dataclass
class Compile:
    """A call that looks a graph up. `needs` is None if jitc stays out of it."""

    cache: type
    needs: set[str] | None = None
    collective_count: int = 0
    # The build that a write to PyTorch's directory fulfils.
    key: str = ""
    build: Build | None = None
    started: float = field(default_factory=time.monotonic)
    seconds: float | None = None


_current: ContextVar[Compile | None] = ContextVar("jitc_compile", default=None)
_unsaved_autograd: dict[str, Compile] = {}

# An AOTAutograd entry names its FX graphs by key alone, so it carries what their keys need.
_graph_needs: dict[str, set[str]] = {}


@contextlib.contextmanager
def _compiling(cache: type, graph_module: Any, inputs: Any) -> Iterator[Compile]:
    current = Compile(cache)
    with stepping_aside(DRIVER):
        if torch_keys.compile_is_collective():
            pass_through(DRIVER, "the compile may involve other ranks")
        else:
            current.collective_count = torch_keys.collective_count()
            needs = torch_keys.needs_of(getattr(graph_module, "gm", graph_module), inputs)
            if cache is AOTAutogradCache:
                # Unless it is bundled, this entry only names the FX graphs that hold the code.
                needs -= set() if should_bundle_autograd_cache() else {"cpu"}
                needs |= {"rank"} if job.torch_rank() else set()
            current.needs = needs
    token = _current.set(current)
    try:
        with attempt():
            yield current
    finally:
        _current.reset(token)


def _compile_graph(
    function: Callable[..., Any], /, gm: Any, example_inputs: Any, *more: Any, **kw: Any
) -> Any:
    # The tracing is over, and what follows is counted with the FX graph.
    for traced in _unsaved_autograd.values():
        traced.seconds = traced.seconds or time.monotonic() - traced.started
    with _compiling(FxGraphCache, gm, example_inputs):
        return function(gm, example_inputs, *more, **kw)


def _load_autograd(
    function: Callable[..., Any], /, mod: Any, args: Any, *more: Any, **kw: Any
) -> Any:
    with _compiling(AOTAutogradCache, mod, args) as current:
        outcome = function(mod, args, *more, **kw)
    # Later versions return the compiled function in a tuple.
    is_hit = (outcome[0] if isinstance(outcome, tuple) else outcome) is not None
    if current.build and not is_hit:
        _unsaved_autograd[current.key] = current
    return outcome


def _stored_entries(cache: Any, key: str, current: Compile, needs: set[str]) -> Iterator[Any]:
    """Yields each entry with its pickle, until the caller takes one."""
    is_own = cache is current.cache
    parts = torch_keys.key_parts(needs)
    for variant in range(VARIANTS):
        name = f"{cache.__name__.removesuffix('Cache')} {key}"
        build = Build(DRIVER, name, (name, parts, variant), is_own and cache is FxGraphCache)
        if is_own:
            current.key, current.build, current.started = key, build, time.monotonic()
        if build.value is None:
            return
        content, graph_needs, files = build.value
        build.value = None
        if not loaded_code.are_unchanged(files):
            build.reject("an installed module has changed")
            return
        try:
            entry = pickle.loads(content)
        except Exception:
            build.reject("the stored graph does not load")
            return
        _graph_needs.update(graph_needs)
        try:
            yield entry, content, *_candidate_extras
        except GeneratorExit:
            # The entry was taken. Ranks may share the directory, and its keys lack the rank.
            if "rank" not in needs:
                with contextlib.suppress(OSError):
                    _writers[cache].function(key, content)
            raise
        build.reject("the graph is for other shapes", asks_again=variant + 1 < VARIANTS)


def _needs_for(cache: type, key: str, current: Compile) -> set[str] | None:
    if current.needs is None or cache not in _writers:
        return None
    if cache is not current.cache:
        return _graph_needs.get(key)
    if cache is FxGraphCache:
        _graph_needs[key] = current.needs
    return current.needs


def _candidates(
    function: Callable[..., Any], /, cls: type, local: bool, remote_cache: Any, key: str
) -> Iterator[Any]:
    current = _current.get()
    needs = _needs_for(cls, key, current) if current and local else None
    yield from function(cls, local, remote_cache, key)
    if current and needs is not None:
        with stepping_aside(DRIVER):
            yield from _stored_entries(cls, key, current, needs)


def _write_graph(function: Callable[..., Any], /, key: str, content: bytes) -> None:
    function(key, content)
    current = _current.get()
    with stepping_aside(DRIVER):
        if not (current and current.build and current.key == key):
            return
        # A compile that did a collective must be a miss on every rank, in every run.
        if current.collective_count == torch_keys.collective_count():
            current.build.reject("the stored graph does not load")
            current.build.store((content, {}, torch_keys.traced_files(current.needs or set())))


def _write_autograd(function: Callable[..., Any], /, key: str, content: bytes) -> None:
    function(key, content)
    traced = _unsaved_autograd.pop(key, None)
    if traced and traced.build:
        graphs = {name: needs for name, needs in _graph_needs.items() if name.encode() in content}
        traced.build.reject("its FX graphs are not stored")
        files = torch_keys.traced_files(traced.needs or set())
        traced.build.store((content, graphs, files), traced.seconds)


_writers = {
    cache: Hook(cache, "_write_to_local_cache", "key", "content")
    for cache in (FxGraphCache, AOTAutogradCache)
}

# Later versions add to each candidate whether it came from PyTorch's directory.
_iterate = Hook(GuardedCache, "iterate_over_candidates", "cls", "local", "remote_cache", "key")
_candidate_extras = {
    "tuple[T, bytes]": (),
    "tuple[T, bytes, bool]": (False,),
}[_iterate.function.__annotations__["return"].removeprefix("Generator[").rsplit(", ", 2)[0]]


def attach() -> None:
    graph = Hook(compile_fx, "_compile_fx_inner", "gm", "example_inputs", ...)
    autograd = Hook(AOTAutogradCache, "try_load", "mod", "args", ...)
    graph.wrap(_compile_graph)
    autograd.wrap(_load_autograd)
    _iterate.wrap(_candidates)
    _writers[FxGraphCache].wrap(_write_graph)
    _writers[AOTAutogradCache].wrap(_write_autograd)
