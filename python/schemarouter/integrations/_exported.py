"""A route as another framework's tool."""

import hashlib
import re
from collections.abc import Iterable
from typing import Any

from .._contracts import input_schema_of
from .._driver import Json, complete
from .._requests import Config
from ..errors import StaleExportedToolError
from ..registry import Route
from ..router import SchemaRouter

_LONGEST_NAME = 64


class Exported:
    """Calls one route through the gate, for as long as its contract stays the same."""

    def __init__(self, router: SchemaRouter, tool_key: str, endpoint: str, config: Config) -> None:
        self._router, self._config = router, router._settings(config)
        self._route = route = router.registry._route(tool_key, endpoint)
        self.route_id = route.id
        self.name = _name(route)
        self.description = route.endpoint.description or route.tool.description or route.id
        self.schema = {"type": "object", "properties": {}, **input_schema_of(route.endpoint)}

    def call(self, arguments: Json) -> Any:
        return complete(self._router._call(self._router._blocking, self._current(), arguments, (), self._config)).data

    async def acall(self, arguments: Json) -> Any:
        return (await self._router._call(self._router._concurrent, self._current(), arguments, (), self._config)).data

    def _current(self) -> Route:
        try:
            now = self._router.registry._entry(self._route.tool.key).fingerprint
        except KeyError:
            now = None
        if now != self._route.tool_fingerprint:
            raise StaleExportedToolError(f"`{self.route_id}` has changed since it was exported; export it again")
        return self._route


def routes_of(router: SchemaRouter, tool_keys: Iterable[str] | None) -> list[tuple[str, str]]:
    keys = router.registry.keys() if tool_keys is None else tool_keys
    return [(key, endpoint) for key in keys for endpoint in router.registry._entry(key).routes]


def _name(route: Route) -> str:
    """A name that model providers accept. One that had to be changed ends in a hash, so that no two are the same."""
    plain = route.tool.key if route.endpoint.name == "call" else f"{route.tool.key}__{route.endpoint.name}"
    safe = re.sub(r"[^A-Za-z0-9_-]", "_", plain)
    if safe == plain and len(safe) <= _LONGEST_NAME and "__" not in route.tool.key:
        return safe
    return f"{safe[: _LONGEST_NAME - 9]}_{hashlib.sha256(route.id.encode()).hexdigest()[:8]}"
