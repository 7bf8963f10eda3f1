"""The ways to put a request to a router."""

import itertools
import uuid
from collections.abc import AsyncGenerator, Callable, Generator, Iterable, Mapping
from contextlib import aclosing
from datetime import datetime, timezone
from typing import Any

from typing_extensions import NotRequired, TypedDict, Unpack

from . import _retrieval, _streams
from ._driver import Blocking, Concurrent, Driver, Json, complete, forbid_running_loop
from ._execution import Execution, Host, Observer
from ._planning import as_request, make_plan
from .callables import check_options
from .errors import PlanningError
from .models.plans import PlanRequest, ToolCall, ToolResult
from .models.retrieval import (
    CapabilityRetrieval,
    CapabilityRouteRetrieval,
    StateAwareCapabilityRetrieval,
    StateConditionedCapabilityRetrieval,
    TypedExecutionState,
)
from .models.runs import EventName, RunConfig, RunEvent

Request = PlanRequest | str
Config = RunConfig | Mapping[str, Any] | None
Outcome = list[ToolResult] | Exception


class StateOptions(TypedDict):
    """The host's state, and what routes ask of it, by route id."""

    execution_state: TypedExecutionState
    k: NotRequired[int]
    state_requirements: NotRequired[_retrieval.Requirements | None]
    state_preconditions: NotRequired[_retrieval.Preconditions | None]


class Requests:
    """Retrieving, invoking, batches and streams. A method that starts with `a` is the async twin of the one without."""

    def __init__(self, host: Host, blocking: Blocking, concurrent: Concurrent, config: RunConfig) -> None:
        self._host = host
        self._blocking = blocking
        self._concurrent = concurrent
        self._config = config

    def retrieve(self, request: Request, *, k: int = 5) -> CapabilityRetrieval:
        """The `k` best routes, with their whole contracts. Those that do not match come last, scored 0."""
        return complete(self._retrieve(self._blocking, request, k))

    async def aretrieve(self, request: Request, *, k: int = 5) -> CapabilityRetrieval:
        return await self._retrieve(self._concurrent, request, k)

    def retrieve_executable(self, request: Request, *, k: int = 5) -> CapabilityRetrieval:
        """The same, among the routes that are bound and available."""
        return complete(self._retrieve(self._blocking, request, k, executable=True))

    async def aretrieve_executable(self, request: Request, *, k: int = 5) -> CapabilityRetrieval:
        return await self._retrieve(self._concurrent, request, k, executable=True)

    def retrieve_routes(self, request: Request, *, k: int = 5) -> CapabilityRouteRetrieval:
        """The `k` best routes, without schemas or descriptions."""
        return _retrieval.without_schemas(self.retrieve(request, k=k))

    async def aretrieve_routes(self, request: Request, *, k: int = 5) -> CapabilityRouteRetrieval:
        return _retrieval.without_schemas(await self.aretrieve(request, k=k))

    def retrieve_state_aware(self, request: Request, **options: Unpack[StateOptions]) -> StateAwareCapabilityRetrieval:
        """Those of the `k` best routes that the state makes eligible."""
        return _retrieval.without_excluded(complete(self._in_state(self._blocking, request, options, backfill=False)))

    async def aretrieve_state_aware(
        self, request: Request, **options: Unpack[StateOptions]
    ) -> StateAwareCapabilityRetrieval:
        return _retrieval.without_excluded(await self._in_state(self._concurrent, request, options, backfill=False))

    def reretrieve_state_aware(
        self, request: Request, **options: Unpack[StateOptions]
    ) -> StateConditionedCapabilityRetrieval:
        """Goes on down the same ranking until `k` routes are eligible."""
        return complete(self._in_state(self._blocking, request, options, backfill=True))

    async def areretrieve_state_aware(
        self, request: Request, **options: Unpack[StateOptions]
    ) -> StateConditionedCapabilityRetrieval:
        return await self._in_state(self._concurrent, request, options, backfill=True)

    def invoke(self, request: Request, *, config: Config = None) -> list[ToolResult]:
        """Plans a request and runs the plan. With no route the list is empty; half an answer is a `PlanningError`."""
        forbid_running_loop("invoke")
        return complete(self._invoke(self._blocking, request, self._settings(config)))

    async def ainvoke(self, request: Request, *, config: Config = None) -> list[ToolResult]:
        return await self._invoke(self._concurrent, request, self._settings(config))

    run = arun = ainvoke

    def batch(
        self, requests: Iterable[Request], *, config: Config = None, return_exceptions: bool = False
    ) -> list[Outcome]:
        """One list of results, or one exception, for each request, in their order."""
        outcomes = self.abatch_as_completed(requests, config=config, return_exceptions=return_exceptions)
        return _in_order(dict(_streams.blocking("batch", outcomes)))

    async def abatch(
        self, requests: Iterable[Request], *, config: Config = None, return_exceptions: bool = False
    ) -> list[Outcome]:
        outcomes = self.abatch_as_completed(requests, config=config, return_exceptions=return_exceptions)
        return _in_order({index: outcome async for index, outcome in outcomes})

    def batch_as_completed(
        self, requests: Iterable[Request], *, config: Config = None, return_exceptions: bool = False
    ) -> Generator[tuple[int, Outcome], None, None]:
        """Each request's position and outcome, as soon as it is ready."""
        outcomes = self.abatch_as_completed(requests, config=config, return_exceptions=return_exceptions)
        return _streams.blocking("batch_as_completed", outcomes)

    def abatch_as_completed(
        self, requests: Iterable[Request], *, config: Config = None, return_exceptions: bool = False
    ) -> AsyncGenerator[tuple[int, Outcome], None]:
        settings, listed = self._settings(config), list(requests)
        if len(listed) > settings.max_batch_size:
            raise ValueError(f"there are {len(listed)} requests and `max_batch_size` is {settings.max_batch_size}")
        return _streams.as_completed(
            lambda request: self._invoke(self._concurrent, request, settings),
            listed,
            settings.max_concurrency,
            return_exceptions=return_exceptions,
        )

    def stream(self, request: Request, *, config: Config = None) -> Generator[ToolResult, None, None]:
        """Each call's result, as soon as it is ready."""
        return _streams.blocking("stream", self.astream(request, config=config))

    def astream(self, request: Request, *, config: Config = None) -> AsyncGenerator[ToolResult, None]:
        async def work(emit: Callable[[ToolResult], None]) -> None:
            def observe(event: EventName, call: ToolCall | None, data: Json) -> None:
                if event == "tool.end":
                    emit(data["result"])

            await self._invoke(self._concurrent, request, self._settings(config), observe)

        return _streams.emitted(work)

    async def astream_events(self, request: Request, *, config: Config = None) -> AsyncGenerator[RunEvent, None]:
        """What happens during a run. After `run.error` its exception is raised."""
        settings = self._settings(config)
        run_id, sequence = settings.run_id or uuid.uuid4().hex, itertools.count()

        async def work(emit: Callable[[RunEvent], None]) -> None:
            def observe(event: EventName, call: ToolCall | None, data: Json) -> None:
                if event == "tool.end":
                    data = {"result": data["result"].model_dump()} if settings.include_payloads else {}
                elif event == "tool.start" and call and settings.include_payloads:
                    data = {"arguments": call.arguments}
                emit(
                    RunEvent(
                        event=event,
                        run_id=run_id,
                        sequence=next(sequence),
                        timestamp=datetime.now(timezone.utc),
                        tags=settings.tags,
                        metadata=settings.metadata,
                        tool=call.tool if call else None,
                        endpoint=call.endpoint if call else None,
                        data=data,
                    )
                )

            observe("run.start", None, {})
            try:
                results = await self._invoke(self._concurrent, request, settings, observe)
            except Exception as error:
                observe("run.error", None, {"error_type": type(error).__name__})
                raise
            observe("run.end", None, {"result_count": len(results)})

        async with aclosing(_streams.emitted(work)) as events:
            async for event in events:
                yield event

    def _settings(self, config: Config) -> RunConfig:
        return self._config if config is None else RunConfig.model_validate(config)

    async def _retrieve(
        self, driver: Driver, request: Request, k: int, *, executable: bool = False
    ) -> CapabilityRetrieval:
        return await _retrieval.retrieve(driver, self._host.registry, as_request(request), k, executable=executable)

    async def _in_state(
        self, driver: Driver, request: Request, options: StateOptions, *, backfill: bool
    ) -> StateConditionedCapabilityRetrieval:
        check_options(options, StateOptions)
        conditions = options["execution_state"], options.get("state_requirements"), options.get("state_preconditions")
        return await _retrieval.retrieve_in_state(
            driver, self._host.registry, as_request(request), options.get("k", 5), conditions, backfill=backfill
        )

    async def _invoke(
        self, driver: Driver, request: Request, config: RunConfig, observer: Observer | None = None
    ) -> list[ToolResult]:
        plan = await make_plan(driver, self._host.registry, as_request(request))
        if observer:
            observer("plan.end", None, {"call_count": len(plan.calls)})
        if plan.calls and plan.coverage and not plan.coverage.complete:
            lacking = ", ".join(f"`{want.semantic_id}`" for want in plan.coverage.uncovered)
            raise PlanningError(f"the plan does not cover {lacking}: {'; '.join(plan.warnings)}")
        return await Execution(self._host, driver, observer).run(plan, config)


def _in_order(outcomes: dict[int, Outcome]) -> list[Outcome]:
    return [outcomes[index] for index in range(len(outcomes))]
