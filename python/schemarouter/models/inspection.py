"""A router's state, and the changes to a tool."""

from datetime import datetime
from typing import Any, Literal

from .base import Model
from .plans import PlanCoverage, PlanExplanation
from .specs import FieldSpec

Severity = Literal["compatible", "breaking", "security"]


class HealthProbeSnapshot(Model):
    """What a route's probe last said."""

    tool: str
    endpoint: str
    status: Literal["unknown", "healthy", "unhealthy"] = "unknown"
    last_checked_at: datetime | None = None
    last_error_type: str | None = None


class EndpointInspection(Model):
    """One endpoint, without its input and output schemas."""

    name: str
    method: str | None
    path: str | None
    read_only: bool | None
    destructive: bool | None
    auth_required: bool
    operation_aliases: list[str]
    parameter_count: int
    required_parameter_count: int
    output_field_count: int
    fields: list[FieldSpec]
    fingerprint: str


class ToolInspection(Model):
    """One tool, without its metadata."""

    key: str
    name: str
    namespace: str | None
    description: str
    source_type: str | None
    license: str | None
    provider: str | None
    access_mode: str | None
    remote: bool
    fingerprint: str
    endpoint_count: int
    endpoints: list[EndpointInspection]


class RegistryInspection(Model):
    """The tools, and how many endpoints have each effect."""

    version: int
    tool_count: int
    endpoint_count: int
    read_only_endpoints: int
    mutating_endpoints: int
    unclassified_endpoints: int
    tools: list[ToolInspection]


class PlannerInspection(Model):
    """What reads a request."""

    analyzer: str = "deterministic"
    decision_backend: str | None = None
    """The plugin or the model under `[decision]`."""


class ExecutionInspection(Model):
    """What can be called now."""

    policy: dict[str, Any] | None
    """`None` if the policy is a configuration file's."""
    bound_tools: list[str]
    binding_states: dict[str, str]
    unavailable_access_paths: list[str]
    health_probes: list[HealthProbeSnapshot]


class DecisionTrace(Model):
    """Why a plan has its routes. It holds neither the query nor the arguments."""

    registry_version: int
    routes: list[str]
    explanations: list[PlanExplanation | None]
    fallbacks: list[str]
    coverage: PlanCoverage | None


class RouterInspection(Model):
    """A router's tools and bindings, with the report that `schemarouter inspect --json` gives."""

    registry: RegistryInspection
    planner: PlannerInspection
    execution: ExecutionInspection
    decision_traces: tuple[DecisionTrace, ...] = ()
    engine: dict[str, Any]


class SchemaChange(Model):
    """One difference between two versions of a tool."""

    path: str
    kind: str
    severity: Severity
    old: Any = None
    new: Any = None
    message: str = ""


class SchemaDiffReport(Model):
    """All the differences, and the worst of them."""

    compatibility: Literal["identical", "compatible", "breaking", "security_review"]
    old_fingerprint: str
    new_fingerprint: str
    changes: list[SchemaChange]
