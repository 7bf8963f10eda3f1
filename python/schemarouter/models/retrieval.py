"""What retrieval returns, and the typed state that it can be filtered by."""

from typing import Any, Literal

from pydantic import Field

from .base import Model
from .plans import ScoreComponent
from .specs import FieldSpec, ParameterSpec


class CapabilityRouteCandidate(Model):
    """A ranked route, without its schemas."""

    rank: int
    route_id: str
    tool: str
    endpoint: str
    score: float
    matched_fields: list[str] = Field(default_factory=list)
    score_components: list[ScoreComponent] = Field(default_factory=list)
    selection_source: str = "deterministic"
    read_only: bool | None = None
    destructive: bool | None = None
    source_type: str | None = None
    license: str | None = None
    provider: str | None = None
    access_mode: str | None = None
    tool_fingerprint: str
    endpoint_fingerprint: str


class CapabilityCandidate(CapabilityRouteCandidate):
    """A ranked route with its whole contract. Finding it permits nothing."""

    tool_description: str = ""
    endpoint_description: str = ""
    parameters: list[ParameterSpec] = Field(default_factory=list)
    input_schema: dict[str, Any] = Field(default_factory=dict)
    output_fields: list[FieldSpec] = Field(default_factory=list)
    output_schema: dict[str, Any] = Field(default_factory=dict)


class _Retrieval(Model):
    query: str
    registry_version: int
    requested_k: int
    total_ranked: int


class CapabilityRetrieval(_Retrieval):
    """The best routes for a query."""

    executable_only: bool = False
    candidates: list[CapabilityCandidate] = Field(default_factory=list)


class CapabilityRouteRetrieval(_Retrieval):
    """The best routes for a query, without their schemas."""

    executable_only: bool = False
    candidates: list[CapabilityRouteCandidate] = Field(default_factory=list)


class CapabilityFieldContract(Model):
    """The meaning and type of a value that a host has, or that a route needs."""

    semantic_id: str
    json_schema: dict[str, Any] = Field(default_factory=dict)
    unit: str | None = None
    dimension: str | None = None
    qualifiers: dict[str, str] = Field(default_factory=dict)


class CapabilityPrecondition(Model):
    """A test on an observed field's `stable_identifier`."""

    semantic_id: str
    operator: Literal["exists", "equals", "contains"] = "exists"
    value: Any = None


class ObservedStateField(Model):
    """One value that the host has."""

    contract: CapabilityFieldContract
    stable_identifier: str | None = None


class TypedExecutionState(Model):
    """What the host knows so far. Only `observed_fields` bears on eligibility."""

    original_request_ref: str | None = None
    completed_route_ids: tuple[str, ...] = ()
    observed_fields: list[ObservedStateField] = Field(default_factory=list)
    last_status: str = "unknown"
    error_class: str | None = None
    task_incomplete: bool = False


class StateEligibilityReason(Model):
    """One way in which a state falls short."""

    code: str
    semantic_id: str
    detail: str


class StateEligibility(Model):
    """Whether a route can be used in a state."""

    status: Literal["eligible", "missing_required_state", "incompatible_state", "precondition_failed"]
    reasons: list[StateEligibilityReason] = Field(default_factory=list)

    @property
    def eligible(self) -> bool:
        return self.status == "eligible"


class StateAwareCapabilityCandidate(Model):
    """A candidate, with the rank that it had before filtering."""

    candidate: CapabilityCandidate
    eligibility: StateEligibility


class StateAwareCapabilityRetrieval(_Retrieval):
    """Those of the best `k` routes that are eligible."""

    candidates: list[StateAwareCapabilityCandidate] = Field(default_factory=list)


class StateConditionedCapabilityRetrieval(StateAwareCapabilityRetrieval):
    """The best `k` eligible routes, and those that were passed over."""

    excluded: list[StateAwareCapabilityCandidate] = Field(default_factory=list)
