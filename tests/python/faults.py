"""Makes a framework's compile hang or fail, as FAULT says. The process then stays alive."""

import contextlib
import os
import signal
from pathlib import Path


@contextlib.contextmanager
def fault_in(owner, name):
    def broken(*args, **kwargs):
        Path("compiling").touch()
        if os.environ["FAULT"] == "hang":
            signal.pause()
        with open("go") as fifo:
            fifo.read()
        raise ValueError("the compile fails")

    if not os.environ.get("FAULT"):
        yield
        return
    setattr(owner, name, broken)
    try:
        yield
    except Exception:  # noqa: BLE001
        signal.pause()
