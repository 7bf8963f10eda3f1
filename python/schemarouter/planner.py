"""Retrieving and planning, which call nothing. A method that starts with `a` is the async twin of the one without."""

from typing_extensions import NotRequired, TypedDict, Unpack

from . import _eligibility, _retrieval
from ._catalogue import Catalogue
from ._driver import Blocking, Concurrent, Driver, complete
from ._planning import Request, make_plan
from .callables import check_options
from .models.plans import ExecutionPlan
from .models.retrieval import (
    CapabilityRetrieval,
    CapabilityRouteRetrieval,
    StateAwareCapabilityRetrieval,
    StateConditionedCapabilityRetrieval,
    TypedExecutionState,
)


class StateOptions(TypedDict):
    """The host's state, and what routes ask of it, by route id."""

    execution_state: TypedExecutionState
    k: NotRequired[int]
    state_requirements: NotRequired[_eligibility.Requirements | None]
    state_preconditions: NotRequired[_eligibility.Preconditions | None]


class Base:
    """What each group of a router's methods works with."""

    def __init__(self, catalogue: Catalogue, blocking: Blocking, concurrent: Concurrent) -> None:
        self._catalogue = catalogue
        self._blocking = blocking
        self._concurrent = concurrent


class Retriever(Base):
    """Ranks routes."""

    def retrieve(self, request: Request, *, k: int = 5) -> CapabilityRetrieval:
        """The `k` best routes, with their whole contracts. Those that do not match come last, scored 0."""
        return complete(_retrieval.retrieve(self._blocking, self._catalogue, request, k))

    async def aretrieve(self, request: Request, *, k: int = 5) -> CapabilityRetrieval:
        return await _retrieval.retrieve(self._concurrent, self._catalogue, request, k)

    def retrieve_executable(self, request: Request, *, k: int = 5) -> CapabilityRetrieval:
        """The same, among the routes that are bound and available."""
        return complete(_retrieval.retrieve(self._blocking, self._catalogue, request, k, executable=True))

    async def aretrieve_executable(self, request: Request, *, k: int = 5) -> CapabilityRetrieval:
        return await _retrieval.retrieve(self._concurrent, self._catalogue, request, k, executable=True)

    def retrieve_routes(self, request: Request, *, k: int = 5) -> CapabilityRouteRetrieval:
        """The `k` best routes, without schemas or descriptions."""
        return _retrieval.without_schemas(self.retrieve(request, k=k))

    async def aretrieve_routes(self, request: Request, *, k: int = 5) -> CapabilityRouteRetrieval:
        return _retrieval.without_schemas(await self.aretrieve(request, k=k))

    def retrieve_state_aware(self, request: Request, **options: Unpack[StateOptions]) -> StateAwareCapabilityRetrieval:
        """Those of the `k` best routes that the state makes eligible."""
        return _eligibility.without_excluded(complete(self._in_state(self._blocking, request, options, backfill=False)))

    async def aretrieve_state_aware(
        self, request: Request, **options: Unpack[StateOptions]
    ) -> StateAwareCapabilityRetrieval:
        return _eligibility.without_excluded(await self._in_state(self._concurrent, request, options, backfill=False))

    def reretrieve_state_aware(
        self, request: Request, **options: Unpack[StateOptions]
    ) -> StateConditionedCapabilityRetrieval:
        """Goes on down the same ranking until `k` routes are eligible."""
        return complete(self._in_state(self._blocking, request, options, backfill=True))

    async def areretrieve_state_aware(
        self, request: Request, **options: Unpack[StateOptions]
    ) -> StateConditionedCapabilityRetrieval:
        return await self._in_state(self._concurrent, request, options, backfill=True)

    async def _in_state(
        self, driver: Driver, request: Request, options: StateOptions, *, backfill: bool
    ) -> StateConditionedCapabilityRetrieval:
        check_options(options, StateOptions)
        conditions = options["execution_state"], options.get("state_requirements"), options.get("state_preconditions")
        return await _eligibility.retrieve_in_state(
            driver, self._catalogue, request, options.get("k", 5), conditions, backfill=backfill
        )


class SchemaPlanner(Retriever):
    """Ranks routes and plans calls. It is a router's `planner`."""

    def plan(self, request: Request) -> ExecutionPlan:
        """Plans a request, whether or not its routes can be called now."""
        return complete(make_plan(self._blocking, self._catalogue, request))

    async def aplan(self, request: Request) -> ExecutionPlan:
        return await make_plan(self._concurrent, self._catalogue, request)

    def plan_executable(self, request: Request) -> ExecutionPlan:
        """The same, among the routes that are bound and available."""
        return complete(make_plan(self._blocking, self._catalogue, request, executable=True))

    async def aplan_executable(self, request: Request) -> ExecutionPlan:
        return await make_plan(self._concurrent, self._catalogue, request, executable=True)
