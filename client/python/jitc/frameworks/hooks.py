"""Putting an adapter's function around one of a framework's."""

from __future__ import annotations

import functools
import inspect
import sys
from typing import Any, Callable


class Hook:
    """A function of a module or class, whose parameters must have the given names.

    A last `...` stands for any more. An adapter makes all its hooks before it wraps any, so that it attaches whole or not at all.
    """

    def __init__(self, owner: Any, name: str, *parameters: object) -> None:
        self._owner, self._name = owner, name
        self._member = inspect.getattr_static(owner, name)
        self.function: Callable[..., Any] = getattr(self._member, "__func__", self._member)
        self.parameters = tuple(inspect.signature(self.function).parameters)
        if parameters[-1] is ...:
            parameters = parameters[:-1] + self.parameters[len(parameters) - 1 :]
        if self.parameters != parameters:
            raise TypeError(f"{name} has other parameters")

    def wrap(self, around: Callable[..., Any]) -> None:
        """From now on `around` is called, with the framework's function as its first argument."""
        function = self.function

        @functools.wraps(function)
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            return around(function, *args, **kwargs)

        if inspect.isclass(self._owner):
            is_plain = self._member is function
            setattr(self._owner, self._name, wrapper if is_plain else type(self._member)(wrapper))
            return
        # The framework's other modules may have imported the function by name.
        package = self._owner.__name__.partition(".")[0]
        for name, module in list(sys.modules.items()):
            members = getattr(module, "__dict__", {}) if name.partition(".")[0] == package else {}
            if members.get(self._name) is function:
                members[self._name] = wrapper
