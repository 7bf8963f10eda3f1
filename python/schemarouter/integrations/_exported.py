"""A route as another framework's tool."""

import hashlib
import re
from collections.abc import Iterable
from typing import Any

from .._contracts import input_schema_of
from .._driver import Driver, Json
from .._requests import Config
from .._routes import Route
from ..errors import StaleExportedToolError
from ..router import SchemaRouter

_LONGEST_NAME = 64


class Exported:
    """Calls one route through the gate, for as long as its contract stays the same."""

    def __init__(self, router: SchemaRouter, tool_key: str, endpoint: str, config: Config) -> None:
        self._router, self._config, self._viewer = router, router._settings(config), _viewer(router, config)
        self._route = route = router._catalogue.route(tool_key, endpoint, self._viewer)
        self.route_id = route.id
        self.name = _name(route)
        self.description = route.endpoint.description or route.tool.description or route.id
        self.schema = {"type": "object", "properties": {}, **input_schema_of(route.endpoint)}

    def call(self, arguments: Json) -> Any:
        return self._router.call(*self._current(), arguments, config=self._config).data

    async def acall(self, arguments: Json) -> Any:
        return (await self._router.acall(*self._current(), arguments, config=self._config)).data

    def _current(self) -> tuple[str, str]:
        try:
            now = self._router._catalogue.entry(self._route.key, self._viewer).fingerprint
        except KeyError:
            now = None
        if now != self._route.tool_fingerprint:
            raise StaleExportedToolError(f"`{self.route_id}` has changed since it was exported; export it again")
        return self._route.key, self._route.endpoint.name


def routes_of(router: SchemaRouter, tool_keys: Iterable[str] | None, config: Config) -> list[tuple[str, str]]:
    keys, viewer = router.registry.keys() if tool_keys is None else tool_keys, _viewer(router, config)
    return [(key, endpoint) for key in keys for endpoint in router._catalogue.entry(key, viewer).routes]


def _viewer(router: SchemaRouter, config: Config) -> Driver:
    """A model is shown only what the configuration's principal may see."""
    settings = router._settings(config)
    return router._blocking.acting_for(settings.principal if settings else None)


def _name(route: Route) -> str:
    """A name that model providers accept. One that had to be changed ends in a hash, so that no two are the same."""
    plain = route.tool.key if route.endpoint.name == "call" else f"{route.tool.key}__{route.endpoint.name}"
    safe = re.sub(r"[^A-Za-z0-9_-]", "_", plain)
    if safe == plain and len(safe) <= _LONGEST_NAME and "__" not in route.tool.key:
        return safe
    return f"{safe[: _LONGEST_NAME - 9]}_{hashlib.sha256(route.id.encode()).hexdigest()[:8]}"
