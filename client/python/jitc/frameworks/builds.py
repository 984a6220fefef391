"""The blob calls as the adapters need them: a fault of jitc's costs a compile and nothing else."""

from __future__ import annotations

import contextlib
import marshal
import time
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any

from .._library import Error
from ..client import Blob, Client

# This is well below the ten minutes after which NCCL gives up on a rank.
LONGEST_WAIT_SECONDS = 240
RETRY_SECONDS = 10

_client: Client | None = None
_resting_until = 0.0
_attempt: ContextVar[list[Build] | None] = ContextVar("jitc_attempt", default=None)


def _connected() -> Client | None:
    global _client, _resting_until
    if not _client and time.monotonic() >= _resting_until:
        try:
            _client = Client()
        except Error:
            _resting_until = time.monotonic() + RETRY_SECONDS
    return _client


def pass_through(driver: str, reason: str) -> None:
    if client := _connected():
        with contextlib.suppress(Error):
            client.count_bypass(driver, reason)


@contextlib.contextmanager
def stepping_aside(driver: str) -> Iterator[None]:
    """Goes around an adapter's own steps, which a new version of the framework may break."""
    try:
        yield
    except Exception as error:
        pass_through(driver, f"this version is not supported ({error!s:.80})")


@contextlib.contextmanager
def attempt() -> Iterator[None]:
    """Goes around a framework's compile. The leases taken inside end with it, however it ends."""
    builds: list[Build] = []
    token = _attempt.set(builds)
    try:
        yield
    finally:
        _attempt.reset(token)
        for build in builds:
            build.give_way()


def _key_of(parts: tuple[object, ...]) -> bytes:
    return ascii(parts).encode()


def _pack(value: object) -> bytes:
    # Every Python reads version 4.
    return marshal.dumps(value, 4)  # type: ignore[arg-type]


def put(driver: str, name: str, key: tuple[object, ...], value: object, seconds: float) -> None:
    if client := _connected():
        with contextlib.suppress(Error):
            client.put(
                _key_of(key), _pack(value), driver=driver, name=name, compile_seconds=seconds
            )


class Build:
    """Something that a framework is about to make. `value` is what was stored, or None.

    Keys and values are made of Python's plain types. A miss takes the lease only in an attempt().
    """

    def __init__(self, driver: str, name: str, key: tuple[object, ...], lease: bool = True) -> None:
        self.value: Any = None
        self.seconds = 0.0
        self._blob: Blob | None = None
        builds = _attempt.get() if lease else None
        client = _connected()
        if not client:
            return
        try:
            self._blob = client.blob(
                _key_of(key),
                driver=driver,
                name=name,
                lease=builds is not None,
                timeout=LONGEST_WAIT_SECONDS,
            )
        except Error as error:
            pass_through(driver, str(error))
            return
        if builds is not None:
            builds.append(self)
        if result := self._blob.result:
            self.value, self.seconds = marshal.loads(result.binary), result.compile_seconds

    def reject(self, reason: str, asks_again: bool = False) -> None:
        """Says that the stored value is not used after all."""
        self.value = None
        if self._blob:
            with contextlib.suppress(Error):
                self._blob.count_unused(reason, asks_again)

    def store(self, value: object, seconds: float | None = None) -> None:
        if self._blob:
            with contextlib.suppress(Error):
                self._blob.store(_pack(value), seconds)

    def give_way(self) -> None:
        """Lets those who wait for this build go on."""
        if self._blob:
            self._blob.close()
