"""Requests, plans and results."""

from typing import Any, Literal

from pydantic import Field

from .base import Model


class EvidenceRequirements(Model):
    """What every field of the answer must declare."""

    provenance: bool = False
    license: bool = False
    units: bool = False
    source_type: str | None = None


class PlanRequest(Model):
    """A query, and the bounds within which to answer it."""

    query: str
    concepts: list[str] = []
    preferred_tools: list[str] = []
    arguments: dict[str, Any] = {}
    evidence: EvidenceRequirements = Field(default_factory=EvidenceRequirements)
    field_evidence: dict[str, EvidenceRequirements] = {}
    max_calls: int = Field(default=1, ge=1, le=32)
    retrieval_mode: Literal["coverage", "corroborate"] = "coverage"
    fallback_scope: Literal["disabled", "same_provider", "cross_provider"] = "disabled"
    max_fallbacks: int = Field(default=2, ge=0, le=8)


class ToolCall(Model):
    """One planned call. It permits nothing."""

    tool: str
    endpoint: str
    arguments: dict[str, Any] = {}
    fields: list[str] = []
    schema_fingerprint: str
    tool_fingerprint: str | None = None
    missing_required_arguments: list[str] = []
    score: float = 0.0
    units: dict[str, str] = {}
    """The units that the query asks for, by field."""
    conditions: list[dict[str, Any]] = []
    """Conditions that the upstream applies."""
    answers: list[int] = []
    """The positions in the plan's `need` that it answers."""

    @property
    def executable(self) -> bool:
        return not self.missing_required_arguments


class FallbackRoute(Model):
    """Equivalent calls, to try in order while one call's route is unavailable."""

    primary_call_index: int = Field(ge=0)
    alternatives: list[ToolCall] = []


class SemanticFieldRequirement(Model):
    """One concept that a request asks for."""

    semantic_id: str
    qualifiers: dict[str, str] = {}


class PlanCoverage(Model):
    """How much of what was asked for the calls supply."""

    required: list[SemanticFieldRequirement] = []
    covered: list[SemanticFieldRequirement] = []
    uncovered: list[SemanticFieldRequirement] = []
    complete: bool = False


class ExecutionPlan(Model):
    """The calls that answer a request."""

    query: str
    registry_version: int
    calls: list[ToolCall] = []
    fallback_routes: list[FallbackRoute] = []
    warnings: list[str] = []
    coverage: PlanCoverage | None = None
    need: list[dict[str, Any]] = []
    """The concepts asked for, from which the engine derives the calls again before it runs them."""
    unresolved: str | None = None
    """Why it cannot run: the query is ambiguous, or holds a value that has no place."""

    @property
    def executable(self) -> bool:
        return bool(self.calls) and not self.unresolved and all(call.executable for call in self.calls)

    def fallback_route(self, index: int) -> FallbackRoute | None:
        return next((route for route in self.fallback_routes if route.primary_call_index == index), None)


class ResultFieldContract(Model):
    """What one field of a result means."""

    semantic_id: str | None = None
    json_schema: dict[str, Any] = {}
    source_unit: str | None = None
    unit: str | None = None
    dimension: str | None = None
    qualifiers: dict[str, str] = {}


class ToolResult(Model):
    """One call's validated data."""

    tool: str
    endpoint: str
    data: Any
    projected_fields: list[str] = Field(default_factory=list)
    field_contracts: dict[str, ResultFieldContract] = Field(default_factory=dict)
    truncated: bool = False
    """Whether there were more records than these."""
    warnings: list[str] = Field(default_factory=list)
