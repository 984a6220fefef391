"""A jitc_client whose waits Ctrl-C can interrupt."""

from __future__ import annotations

import ctypes
import threading
import weakref
from collections.abc import Generator
from typing import Callable

from ._library import KeepWaiting, Options, check, lib


def _run_signal_handlers(raised: list[BaseException]) -> Generator[bool, object, None]:
    """Answers the library's keep_waiting, and keeps what a signal's handler raises meanwhile.

    Python runs the handlers as soon as it gets control. In a function that may be before its `try`
    begins, and ctypes would then drop the exception. A generator resumes inside its `try`.
    """
    while True:
        try:
            while True:
                yield not raised
        except GeneratorExit:
            return
        except BaseException as error:
            raised.append(error)


class Connection:
    """Handlers run in the main thread alone, so that thread has a handle of its own.

    The handles are closed when the last reference goes, since no call or lease may outlive them.
    """

    def __init__(self, socket: bytes | None, autostart: bool) -> None:
        self._socket, self._autostart = socket, autostart
        self._raised: list[BaseException] = []
        answers = _run_signal_handlers(self._raised)
        next(answers)
        self._keep_waiting = KeepWaiting(answers.send)
        self._handles: dict[bool, ctypes.c_void_p] = {}
        self._handle()

    def _handle(self) -> ctypes.c_void_p:
        is_main = threading.current_thread() is threading.main_thread()
        if is_main not in self._handles:
            options = Options(ctypes.sizeof(Options), self._socket, not self._autostart)
            if is_main:
                options.keep_waiting = self._keep_waiting
            handle = ctypes.c_void_p()
            check(lib.jitc_open(options, handle))
            weakref.finalize(self, lib.jitc_close, handle).atexit = False
            self._handles.setdefault(is_main, handle)
        return self._handles[is_main]

    def call(self, function: Callable[..., int], *arguments: object) -> int:
        """Calls a function of the library with the client as its first argument."""
        code = function(self._handle(), *arguments)
        if self._raised and threading.current_thread() is threading.main_thread():
            raise self._raised.pop()
        return code
