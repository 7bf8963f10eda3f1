"""How a request is run, and what is reported about it."""

from datetime import datetime
from typing import Annotated, Any, Literal, Protocol

from pydantic import Field, NonNegativeInt, model_validator
from typing_extensions import Self

from .base import Model

EventName = Literal[
    "run.start", "plan.end", "tool.start", "tool.end", "tool.error", "tool.fallback", "run.end", "run.error"
]
_Cost = Annotated[float, Field(ge=0, allow_inf_nan=False)]
_SENSITIVE_KEYS = (
    "api_key apikey authorization card_number cookie credit_card cvv passwd password private_key secret session_id"
    " social_security_number ssn token"
)


class PrincipalContext(Model):
    """Who a request is made for. The program vouches for it; a configuration's rules test its name and roles."""

    subject: str = Field(min_length=1)
    roles: tuple[str, ...] = ()
    departments: tuple[str, ...] = ()
    teams: tuple[str, ...] = ()
    attributes: dict[str, str] = Field(default_factory=dict)


class TraceRedactionConfig(Model):
    """What events leave out."""

    sensitive_keys: set[str] = Field(default_factory=lambda: set(_SENSITIVE_KEYS.split()))
    """Keys at any depth, also as the last words of a longer key."""
    sensitive_paths: set[str] = Field(default_factory=set)
    """Paths from the event, such as `data.result.data.email`."""
    replacement: str = "[REDACTED]"


class ExecutionBudget(Model):
    """What one request may spend. A fallback is a call, and a retry an attempt."""

    max_tool_calls: int | None = Field(default=None, ge=0)
    max_attempts: int | None = Field(default=None, ge=0)
    max_remote_attempts: int | None = Field(default=None, ge=0)
    max_elapsed_seconds: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    max_cost_units: _Cost | None = None
    per_tool_calls: dict[str, NonNegativeInt] = Field(default_factory=dict)
    cost_units: dict[str, _Cost] = Field(default_factory=dict)
    """What an attempt costs, by route id, by tool key, or for `*`. Any other costs nothing."""


class RetryPolicy(Model):
    """How often a call that was unavailable is tried. A write whose outcome is unknown is never repeated."""

    max_attempts: int = Field(default=1, ge=1, le=100)
    initial_backoff_seconds: float = Field(default=0.0, ge=0)
    backoff_multiplier: float = Field(default=2.0, ge=1)
    max_backoff_seconds: float = Field(default=30.0, ge=0)
    retry_non_read_only: bool = False


class RunConfig(Model):
    """The settings of one run."""

    principal: PrincipalContext | None = None
    run_id: str | None = None
    principal_audit_id: str | None = None
    """Stands for the principal in events, which do not name it."""
    tags: list[str] = Field(default_factory=list)
    metadata: dict[str, Any] = Field(default_factory=dict)
    """The program's own. Only `trace_metadata` goes into events."""
    trace_metadata: dict[str, Any] = Field(default_factory=dict)
    max_concurrency: int = Field(default=8, ge=1)
    max_batch_size: int = Field(default=256, ge=1)
    execution_mode: Literal["sequential", "parallel_read_only"] = "sequential"
    max_parallel_calls: int = Field(default=8, ge=1)
    """A plan with more calls than this runs them one after another."""
    include_payloads: bool = False
    trace_redaction: TraceRedactionConfig = Field(default_factory=TraceRedactionConfig)
    raw_trace_payloads: bool = False
    retry: RetryPolicy = Field(default_factory=RetryPolicy)
    budget: ExecutionBudget = Field(default_factory=ExecutionBudget)

    @model_validator(mode="after")
    def _raw_needs_payloads(self) -> Self:
        if self.raw_trace_payloads and not self.include_payloads:
            raise ValueError("`raw_trace_payloads` needs `include_payloads=True`")
        return self


class RunEvent(Model):
    """One step of a run. It holds results only with `include_payloads`."""

    event: EventName
    run_id: str
    sequence: int
    timestamp: datetime
    tags: list[str] = Field(default_factory=list)
    metadata: dict[str, Any] = Field(default_factory=dict)
    tool: str | None = None
    endpoint: str | None = None
    data: dict[str, Any] = Field(default_factory=dict)


class RunTraceStore(Protocol):
    """Keeps events. `append` may be sync or async, so a list will do."""

    def append(self, event: RunEvent, /) -> object: ...
