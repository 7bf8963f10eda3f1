"""A tool as a router holds it. Its models are never handed out, only copies."""

import inspect
from collections.abc import Callable
from functools import cached_property
from typing import Any, Protocol

from ._cards import Card
from ._driver import Json
from ._schemas import dotted, element
from .errors import RegistrationError
from .models.plans import ToolCall
from .models.specs import EndpointSpec, FieldSpec, ToolSpec


class CallInvoker(Protocol):
    """An invoker that wants the whole call, with its planned fields."""

    def invoke_call(self, call: ToolCall, /) -> Any: ...


Invoker = Callable[[str, dict[str, Any]], Any] | CallInvoker


class Binding:
    """An invoker, and the contract that it was given for."""

    def __init__(self, invoker: Invoker, fingerprint: str, *, offload: bool) -> None:
        self.wants_call = hasattr(invoker, "invoke_call")
        self.function: Any = getattr(invoker, "invoke_call", invoker)
        if not callable(self.function):
            raise RegistrationError("an invoker is a function of an endpoint's name and its arguments")
        self.offload = offload and not inspect.iscoroutinefunction(self.function)
        self.fingerprint = fingerprint


class Route:
    """One endpoint."""

    compiled_at = -1
    """The generation of the catalogue in which the engine has compiled its validators."""

    def __init__(
        self, tool: ToolSpec, endpoint: EndpointSpec, tool_fingerprint: str, contract: str, *, imported: bool
    ) -> None:
        self.tool, self.endpoint, self.imported = tool, endpoint, imported
        self.key, self.id = tool.key, f"{tool.key}.{endpoint.name}"
        self.tool_fingerprint = tool_fingerprint
        self.contract = contract
        """The engine's fingerprint."""

    @cached_property
    def fingerprint(self) -> str:
        return self.endpoint.fingerprint

    @cached_property
    def card(self) -> Card:
        return Card(self.tool, self.endpoint, self.tool_fingerprint, self.fingerprint)

    @cached_property
    def by_name(self) -> dict[str, FieldSpec]:
        return {spec.name: spec for spec in self.endpoint.output_fields}

    @cached_property
    def by_path(self) -> dict[str, FieldSpec]:
        return {dotted(spec.projection_path): spec for spec in self.endpoint.output_fields}

    @cached_property
    def gives_records(self) -> bool:
        """Whether a result by concept stays a list, even of one record."""
        return self.imported or element(self.endpoint.output_schema, self.endpoint.output_schema)[1]

    def name_of(self, planned: Json) -> str:
        """What Python calls one of the fields of the engine's plan."""
        spec = self.by_path.get(planned.get("path", ""))
        return spec.name if spec else str(planned["name"])

    def path_of(self, name: str) -> str:
        """Where the engine finds what Python calls `name`."""
        return dotted(self.by_name[name].projection_path) if name in self.by_name else name


class Entry:
    """One tool. `contracts` has the engine's fingerprint of each endpoint."""

    def __init__(
        self, tool: ToolSpec, fingerprint: str, contracts: list[str], binding: Binding | None, *, imported: bool
    ) -> None:
        self.tool, self.fingerprint, self.binding = tool, fingerprint, binding
        pairs = zip(tool.endpoints, contracts, strict=True)
        self.routes = {it.name: Route(tool, it, fingerprint, contract, imported=imported) for it, contract in pairs}

    @property
    def binding_state(self) -> str:
        if self.binding is None:
            return "unbound"
        return "ready" if self.binding.fingerprint == self.fingerprint else "stale"
