"""A router's tools: the models that Python reads, kept in step with the engine's catalogue."""

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Protocol

from ._contracts import describe, tool_of
from ._driver import Blocking, Json, complete
from ._schemas import dotted
from .errors import RegistrationError, SchemaDriftError, refuse_unsupported
from .models.plans import ToolCall
from .models.specs import EndpointSpec, FieldSpec, ToolSpec


class CallInvoker(Protocol):
    """An invoker that wants the whole call, with its planned fields."""

    def invoke_call(self, call: ToolCall, /) -> Any: ...


Invoker = Callable[[str, dict[str, Any]], Any] | CallInvoker


@dataclass(frozen=True)
class Binding:
    """An invoker, and the contract that it was given for."""

    invoker: Invoker
    offload: bool
    fingerprint: str


@dataclass
class Route:
    """One endpoint as it was registered. Its models are never handed out, only copies."""

    tool: ToolSpec
    endpoint: EndpointSpec
    tool_fingerprint: str
    contract: str
    """The engine's fingerprint."""
    imported: bool
    candidate: str | None = None
    """Its part of a retrieval as JSON, once it has been retrieved."""
    field_words: list[tuple[str, set[str]]] | None = None
    """The words of each name of each field, likewise."""

    @cached_property
    def id(self) -> str:
        return f"{self.tool.key}.{self.endpoint.name}"

    @cached_property
    def fingerprint(self) -> str:
        return self.endpoint.fingerprint

    @cached_property
    def by_name(self) -> dict[str, FieldSpec]:
        return {spec.name: spec for spec in self.endpoint.output_fields}

    @cached_property
    def by_path(self) -> dict[str, FieldSpec]:
        return {dotted(spec.projection_path): spec for spec in self.endpoint.output_fields}

    def name_of(self, planned: Json) -> str:
        """What Python calls one of the fields of the engine's plan."""
        spec = self.by_path.get(planned.get("path", ""))
        return spec.name if spec else str(planned["name"])


@dataclass(frozen=True)
class Entry:
    """One tool as it was registered."""

    tool: ToolSpec
    fingerprint: str
    routes: dict[str, Route] = field(default_factory=dict)
    binding: Binding | None = None

    @property
    def binding_state(self) -> str:
        if self.binding is None:
            return "unbound"
        return "ready" if self.binding.fingerprint == self.fingerprint else "stale"


class InMemoryRegistry:
    """The tools of one router. Reads return copies."""

    def __init__(self, driver: Blocking, cooldown: float) -> None:
        self._driver = driver
        self._cooldown = cooldown
        self._lock = threading.RLock()
        self._version = 0
        # An imported tool's model is made when it is first needed.
        self._entries: dict[str, Entry | None] = {}
        self._imported: dict[str, str | None] = {}
        """The namespace of each tool that the engine loaded."""

    @property
    def version(self) -> int:
        """Rises with every change."""
        return self._version

    def register(self, tool: ToolSpec, *, replace: bool = False) -> str:
        """Adds a tool without an invoker. One that was bound to another contract goes stale."""
        return self._add(tool, None, offload=False, replacing=replace)

    def unregister(self, key: str) -> ToolSpec:
        with self._lock:
            tool = self.get(key)
            complete(self._driver.perform("unregister", key))
            del self._entries[key]
            self._imported.pop(key, None)
            self._version += 1
            return tool

    def get(self, key: str) -> ToolSpec:
        return self._entry(key).tool.model_copy(deep=True)

    def tools(self) -> tuple[ToolSpec, ...]:
        return tuple(map(self.get, self.keys()))

    def keys(self) -> tuple[str, ...]:
        return tuple(self._entries)

    def endpoint(self, tool_key: str, endpoint_name: str) -> EndpointSpec:
        return self._route(tool_key, endpoint_name).endpoint.model_copy(deep=True)

    def _entry(self, key: str) -> Entry:
        if key not in self._entries:
            raise KeyError(f"there is no tool `{key}`")
        return self._entries[key] or self._read_imported(key)

    def _route(self, key: str, endpoint: str) -> Route:
        route = self._entry(key).routes.get(endpoint)
        if route is None:
            raise KeyError(f"`{key}` has no endpoint `{endpoint}`")
        return route

    def _route_with(self, key: str, endpoint: str, contract: str) -> Route:
        """The route that the engine has named. A configured source may have been loaded again by itself."""
        # The lock waits for a registration that the engine already knows of.
        with self._lock:
            route = self._entry(key).routes.get(endpoint) if key in self._entries else None
            if (route is None or route.contract != contract) and key in self._imported:
                route = self._read_imported(key).routes.get(endpoint)
        if route is None or route.contract != contract:
            raise SchemaDriftError(f"`{key}.{endpoint}` changed during the request; ask again")
        return route

    def _check_free(self, key: str, *, replacing: bool) -> None:
        if key in self._entries and not replacing:
            raise RegistrationError(f"the tool `{key}` is already registered; pass `replace=True` to replace it")

    def _add(self, tool: ToolSpec, invoker: Invoker | None, *, offload: bool, replacing: bool) -> str:
        if not (invoker is None or callable(invoker) or hasattr(invoker, "invoke_call")):
            raise RegistrationError("an invoker is a function of an endpoint's name and its arguments")
        tool = tool.model_copy(deep=True)
        key, fingerprint = tool.key, tool.fingerprint
        self._check_fields(tool)
        with self._lock:
            self._check_free(key, replacing=replacing)
            earlier = self._entries.get(key)
            kept = earlier.binding if earlier else None
            entry = Entry(
                tool, fingerprint, binding=kept if invoker is None else Binding(invoker, offload, fingerprint)
            )
            state = {"revision": fingerprint, "bound": entry.binding_state == "ready", "cooldown": self._cooldown}
            contracts = complete(self._driver.perform("register", describe(tool) | state))
            self._entries[key] = _with_routes(entry, contracts, imported=False)
            self._imported.pop(key, None)
            self._version += 1
        return key

    def _adopt(self, key: str, namespace: str | None = None) -> None:
        """Takes note of a source that the engine has loaded."""
        with self._lock:
            self._entries[key], self._imported[key] = None, namespace
            self._version += 1

    def _read_imported(self, key: str) -> Entry:
        with self._lock:
            described = complete(self._driver.perform("contracts", key))
            # Policy may hide all of a source.
            tool = tool_of(described, self._imported[key]) if described else ToolSpec(name=key, endpoints=[])
            contracts = [endpoint.execution_metadata["contract"] for endpoint in tool.endpoints]
            entry = self._entries[key] = _with_routes(Entry(tool, tool.fingerprint), contracts, imported=True)
            return entry

    def _check_fields(self, tool: ToolSpec) -> None:
        for endpoint in tool.endpoints:
            projection = endpoint.server_projection
            refuse_unsupported("`ServerProjectionSpec`", field_map=projection and projection.field_map)
            for spec in endpoint.output_fields:
                place = f"the field `{spec.name}` of `{tool.key}.{endpoint.name}`"
                if spec.result_projection_path != spec.projection_path and "*" in (*spec.path, *spec.result_path):
                    raise RegistrationError(f"{place} cannot be moved by `result_path` into or out of an array")
                if spec.unit_normalization:
                    self._check_normalization(place, spec)

    def _check_normalization(self, place: str, spec: FieldSpec) -> None:
        given = spec.unit_normalization
        if not (given and spec.unit):
            raise RegistrationError(f"{place} needs a `unit` to be normalized from")
        truth = complete(self._driver.perform("convert", {"from": spec.unit, "to": given.canonical_unit}))
        claimed = (given.offset, given.offset + given.scale)
        points = zip(truth["points"] or (math.nan, math.nan), claimed, strict=True)
        if truth["known"] and not all(math.isclose(true, said, rel_tol=1e-4) for true, said in points):
            conversion = f"how `{spec.unit}` converts to `{given.canonical_unit}`"
            raise RegistrationError(f"the `unit_normalization` of {place} contradicts {conversion}")


def _with_routes(entry: Entry, contracts: list[str], *, imported: bool) -> Entry:
    pairs = zip(entry.tool.endpoints, contracts, strict=True)
    routes = {spec.name: Route(entry.tool, spec, entry.fingerprint, contract, imported) for spec, contract in pairs}
    return replace(entry, routes=routes)
