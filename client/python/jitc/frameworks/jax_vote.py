"""Has the processes that share an executable all use the stored one, or all compile.

XLA divides the autotuning among the processes that compile together, so each needs all the others.
Executables from different compiles may also order their collectives differently. So a compile has a
name, which is stored with the executable, and a hit needs the same name in every process.

The processes use the key-value store of jax.distributed. Each writes the name that it found. One
decision is written, by whoever is first, and all follow it:

- the first process writes a hit once it has seen its own name from all the others;
- any process writes a new name if it found none, or when it has waited long enough.
"""

from __future__ import annotations

import collections
import contextlib
import time
import uuid
from typing import Any

# How much longer than the compile took a process waits for the others. After a wait in vain, as when
# a process does not run under jitc, this is not granted again until there has been a hit.
PATIENCE_SECONDS = 10

_rounds: collections.Counter[str] = collections.Counter()
_is_patient = True


def decide(
    store: Any, subject: str, processes: list[int], own: int, found: str | None, seconds: float
) -> str:
    """Returns `found` if all use their stored executable, or else the name of their new compile."""
    global _is_patient
    _rounds[subject] += 1
    folder = f"jitc/{subject}/{_rounds[subject]}/"
    deadline = time.monotonic() + seconds + PATIENCE_SECONDS * _is_patient

    def wait_for(name: object) -> str | None:
        global _is_patient
        milliseconds = max(1, round((deadline - time.monotonic()) * 1000))
        try:
            return str(store.blocking_key_value_get(f"{folder}{name}", milliseconds))
        except RuntimeError:
            _is_patient = False
            return None

    store.key_value_set(f"{folder}{own}", found or "none", allow_overwrite=True)
    proposal = uuid.uuid4().hex
    if found and own == processes[0]:
        proposal = found if all(wait_for(other) == found for other in processes[1:]) else proposal
    elif found:
        wait_for("decision")
    with contextlib.suppress(RuntimeError):
        store.key_value_set(folder + "decision", proposal)
    decision = str(store.key_value_try_get(folder + "decision"))
    _is_patient |= decision == found
    return decision
