"""The contracts of some tools, which several routers can share."""

import threading
import weakref
from collections.abc import Callable
from typing import Protocol

from .errors import RegistrationError
from .models.specs import EndpointSpec, ToolSpec


class _Follower(Protocol):
    """A router's catalogue."""

    def take(self, tool: ToolSpec) -> None: ...

    def drop(self, key: str) -> None: ...


class InMemoryRegistry:
    """Tools by key. Reads return copies. Each router that uses it has its own bindings and policy."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._version = 0
        # An imported tool's model is made when it is first needed.
        self._tools: dict[str, Callable[[], ToolSpec]] = {}
        self._followers: weakref.WeakSet[_Follower] = weakref.WeakSet()

    @property
    def version(self) -> int:
        """Rises with every change."""
        return self._version

    def register(self, tool: ToolSpec, *, replace: bool = False) -> str:
        """Adds a tool without an invoker. One that was bound to another contract goes stale."""
        own = tool.model_copy(deep=True)
        with self._lock:
            self._check_free(own.key, replacing=replace)
            self._put(own.key, lambda: own)
        return own.key

    def unregister(self, key: str) -> ToolSpec:
        with self._lock:
            tool = self.get(key)
            for follower in self._followers:
                follower.drop(key)
            del self._tools[key]
            self._version += 1
            return tool

    def get(self, key: str) -> ToolSpec:
        return self._original(key).model_copy(deep=True)

    def tools(self) -> tuple[ToolSpec, ...]:
        with self._lock:
            return tuple(map(self.get, self._tools))

    def keys(self) -> tuple[str, ...]:
        return tuple(self._tools)

    def endpoint(self, tool_key: str, endpoint_name: str) -> EndpointSpec:
        return self._original(tool_key).endpoint(endpoint_name).model_copy(deep=True)

    def _original(self, key: str) -> ToolSpec:
        if key not in self._tools:
            raise KeyError(f"there is no tool `{key}`")
        return self._tools[key]()

    def _check_free(self, key: str, *, replacing: bool) -> None:
        if key in self._tools and not replacing:
            raise RegistrationError(f"the tool `{key}` is already registered; pass `replace=True` to replace it")

    def _put(self, key: str, read: Callable[[], ToolSpec], origin: _Follower | None = None) -> None:
        """Stores a tool, and gives it to each router but the one that it came from."""
        for follower in self._followers:
            if follower is not origin:
                follower.take(read())
        self._tools[key] = read
        self._version += 1

    def _follow(self, follower: _Follower) -> None:
        with self._lock:
            for read in self._tools.values():
                follower.take(read())
            self._followers.add(follower)
