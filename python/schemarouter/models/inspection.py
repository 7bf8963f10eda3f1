"""A router's state."""

from typing import Any

from .base import Model
from .specs import ToolSpec


class HealthSnapshot(Model):
    """What a route's probe last said: `None` if it has not run."""

    tool: str
    endpoint: str
    healthy: bool | None = None
    error: str | None = None


class RegistryInspection(Model):
    """The tools, and how many endpoints have each effect."""

    version: int
    tool_count: int
    endpoint_count: int
    read_only_endpoints: int
    mutating_endpoints: int
    unclassified_endpoints: int
    tools: list[ToolSpec]


class ExecutionInspection(Model):
    """What can be called now."""

    policy: dict[str, Any] | None
    """`None` if the policy is a configuration file's."""
    bound_tools: list[str]
    binding_states: dict[str, str]
    unavailable_access_paths: list[tuple[str, str]]
    health_probes: list[HealthSnapshot]


class RouterInspection(Model):
    """A router's tools and bindings, with the report that `schemarouter inspect --json` gives."""

    registry: RegistryInspection
    execution: ExecutionInspection
    engine: dict[str, Any]
