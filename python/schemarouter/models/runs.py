"""How a request is run, and what is reported about it."""

from datetime import datetime
from typing import Any, Literal

from pydantic import Field

from .base import Model

EventName = Literal[
    "run.start", "plan.end", "tool.start", "tool.end", "tool.error", "tool.fallback", "run.end", "run.error"
]


class ExecutionBudget(Model):
    """What one request may spend. Fallbacks count."""

    max_tool_calls: int | None = Field(default=None, ge=0)
    max_attempts: int | None = Field(default=None, ge=0)
    max_elapsed_seconds: float | None = Field(default=None, gt=0)
    max_cost_units: int | None = Field(default=None, ge=0)


class RetryPolicy(Model):
    """How often a read that was unavailable is tried."""

    max_attempts: int = Field(default=1, ge=1, le=100)
    initial_backoff_seconds: float = Field(default=0.0, ge=0)
    backoff_multiplier: float = Field(default=2.0, ge=1)
    max_backoff_seconds: float = Field(default=30.0, ge=0)
    retry_non_read_only: bool = False


class RunConfig(Model):
    """The settings of one run."""

    run_id: str | None = None
    tags: list[str] = []
    metadata: dict[str, Any] = {}
    max_concurrency: int = Field(default=8, ge=1)
    max_batch_size: int = Field(default=256, ge=1)
    execution_mode: Literal["sequential", "parallel_read_only"] = "sequential"
    max_parallel_calls: int = Field(default=8, ge=1)
    """A plan with more calls than this runs them one after another."""
    include_payloads: bool = False
    retry: RetryPolicy = Field(default_factory=RetryPolicy)
    budget: ExecutionBudget = Field(default_factory=ExecutionBudget)


class RunEvent(Model):
    """One step of a run. It holds results only with `include_payloads`."""

    event: EventName
    run_id: str
    sequence: int
    timestamp: datetime
    tags: list[str] = []
    metadata: dict[str, Any] = {}
    tool: str | None = None
    endpoint: str | None = None
    data: dict[str, Any] = {}
