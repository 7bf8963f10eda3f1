"""One request's calls: what Python does when the gate asks for an approval, a hook or a tool."""

import inspect
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from pydantic_core import PydanticSerializationError, to_json

from ._driver import Driver, Json
from ._results import shape_result
from ._schemas import dotted, element
from .errors import (
    BindingDriftError,
    PlanningError,
    PlanValidationError,
    SchemaDriftError,
    SchemaRouterError,
    SchemaValidationError,
    TransientInvocationError,
    error_for,
    refuse_unsupported,
)
from .models.plans import ExecutionPlan, ToolCall, ToolResult
from .models.runs import EventName, RetryPolicy, RunConfig
from .policy import ApprovalCallback, ExecutionHooks
from .registry import InMemoryRegistry, Route

Observer = Callable[[EventName, ToolCall | None, Json], None]


@dataclass(frozen=True)
class Host:
    """What the program gave its router."""

    registry: InMemoryRegistry
    approval: ApprovalCallback | None
    hooks: ExecutionHooks
    has_config_file: bool


@dataclass(frozen=True)
class _Step:
    route: Route
    call: ToolCall
    primary: "_Step | None" = None
    """The call that this one stands in for, whose shape its result keeps."""


class Execution:
    """Serves the engine for one request."""

    def __init__(self, host: Host, driver: Driver, observer: Observer | None = None) -> None:
        self._host = host
        self._driver = driver
        self._observer = observer
        self._steps: dict[str, list[_Step]] = {}
        self._causes: dict[str, Exception] = {}
        self._replied_one_record: dict[str, bool] = {}

    async def run(self, plan: ExecutionPlan, config: RunConfig) -> list[ToolResult]:
        if plan.unresolved:
            raise PlanningError(plan.unresolved)
        if not plan.calls:
            return []
        calls = []
        for index, call in enumerate(plan.calls):
            primary, fallback = self._step(call), plan.fallback_route(index)
            others = [self._step(other, primary) for other in fallback.alternatives] if fallback else []
            calls.append(_saved(primary) | {"fallbacks": [_saved(other) for other in others]})
        budget = config.budget
        parallel = (
            config.execution_mode == "parallel_read_only"
            and len(calls) <= config.max_parallel_calls
            and all(steps[0].route.endpoint.read_only for steps in self._steps.values())
        )
        operation = {
            "plan": {"status": "ok", "format": 1, "need": plan.need, "calls": calls},
            "parallel": parallel,
            "pauses": _pauses(config.retry),
            "events": self._observer is not None,
            "calls": budget.max_tool_calls,
            "attempts": budget.max_attempts,
            "cost": budget.max_cost_units,
            "seconds": budget.max_elapsed_seconds,
        }
        results = []
        for answer in await self._driver.perform("run", operation, self):
            if "error" in answer:
                raise self._error(answer)
            planned = {plan.need[at]["concept"] for call in plan.calls for at in call.answers}
            if absent := planned.intersection(answer["uncovered"]):
                raise SchemaValidationError(f"the reply has no value for {', '.join(sorted(absent))}")
            results += [self._result(result) for result in answer["results"]]
        return results

    def hear(self, event: Json) -> None:
        if self._observer is None:
            return
        kind = event["event"]
        if kind == "sending":
            self._observer("tool.start", self._find(event).call, {})
        elif kind == "attempted" and event["outcome"] != "ok":
            self._observer("tool.error", self._find(event).call, {"outcome": event["outcome"], "kind": event["kind"]})
        elif kind == "falling_back":
            self._observer(
                "tool.fallback", self._steps[event["to"]][0].call, {"from": event["from"], "to": event["to"]}
            )
        elif kind == "result":
            self._observer("tool.end", self._find(event).call, {"result": self._result(event)})

    async def answer(self, question: Json) -> tuple[str, str]:
        question["route"] = f"{question['tool']}.{question['endpoint']}"
        try:
            step = self._find(question)
            if question["type"] == "invoke":
                return await self._invoke(step, question)
            return "ok", await self._consult(step, question)
        except Exception as error:
            self._causes[question["route"]] = error
            return _verdict(error), f"{type(error).__name__}: {error}"

    def _step(self, call: ToolCall, primary: _Step | None = None) -> _Step:
        name = f"{call.tool}.{call.endpoint}"
        if call.missing_required_arguments:
            raise PlanValidationError(f"missing required arguments for {name}: {call.missing_required_arguments}")
        try:
            route = self._host.registry._route(call.tool, call.endpoint)
        except KeyError:
            raise SchemaDriftError(f"`{name}` is no longer a route; plan again") from None
        if call.schema_fingerprint != route.fingerprint or call.tool_fingerprint not in (None, route.tool_fingerprint):
            raise SchemaDriftError(f"`{name}` has changed since the plan was made; plan again")
        _check_integers(call.arguments, name)
        step = _Step(route, call, primary)
        self._steps.setdefault(route.id, []).append(step)
        return step

    def _find(self, message: Json) -> _Step:
        """The step that a message is about. `ask` plans inside the engine, so its steps are only met here."""
        steps = self._steps.get(message["route"])
        if steps:
            same = (step for step in steps if step.call.arguments == message.get("arguments"))
            return next(same, steps[0])
        route = self._host.registry._route_with(message["tool"], message["endpoint"], message["fingerprint"])
        paths = message.get("paths") or [field.get("path", field["name"]) for field in message.get("fields", ())]
        call = call_of(route, message["arguments"], [route.name_of({"name": path, "path": path}) for path in paths])
        call.answers = message.get("answers", [])
        return _Step(route, call)

    def _is_current(self, route: Route) -> bool:
        entry = self._host.registry._entries.get(route.tool.key)
        return entry is not None and entry.fingerprint == route.tool_fingerprint

    async def _invoke(self, step: _Step, question: Json) -> tuple[str, str]:
        route, arguments = step.route, question["arguments"]
        binding = self._host.registry._entry(route.tool.key).binding if self._is_current(route) else None
        if binding is None or binding.fingerprint != route.tool_fingerprint:
            return "stale", "its tool was replaced or removed during the request"
        invoker: Any = binding.invoker
        given: list[object]
        if hasattr(invoker, "invoke_call"):
            call = step.call.model_copy(update={"arguments": arguments}, deep=True)
            function, given = invoker.invoke_call, [call]
        else:
            function, given = invoker, [route.endpoint.name, arguments]
        offload = binding.offload and not inspect.iscoroutinefunction(function)
        reply = await self._driver.call(function, *given, offload=offload)
        try:
            text = to_json(reply).decode()
        except PydanticSerializationError as error:
            return "invalid", str(error)
        self._replied_one_record[route.id] = text.startswith("{")
        return "ok", text

    async def _consult(self, step: _Step, question: Json) -> str:
        hooks, kind = self._host.hooks, question["type"]
        functions: dict[str, list[Any]] = {
            "approve": [self._host.approval],
            "before": hooks.before_call,
            "after": hooks.after_call,
        }
        for function in functions[kind]:
            # Each gets copies, so that none can change what is sent or what the next one sees.
            tool = step.route.tool.model_copy(deep=True)
            call = step.call.model_copy(update={"arguments": deepcopy(question["arguments"])}, deep=True)
            given: list[object] = [tool, tool.endpoint(call.endpoint), call]
            if kind == "after":
                notes = {field["name"]: field for field in question["fields"]}
                given.append(self._shaped(step, deepcopy(question["data"]), notes))
            said = await self._driver.call(function, *given, offload=not inspect.iscoroutinefunction(function))
            if kind == "approve":
                if not self._is_current(step.route):
                    raise SchemaDriftError(f"`{step.route.id}` changed while it waited for approval")
                return "true" if said is True else "false"
            if said is not None:
                raise TypeError("a hook returns None, and raises to stop a call")
        return ""

    def _shaped(self, step: _Step, data: Any, notes: Json) -> ToolResult:
        first = step.primary or step
        schema = first.route.endpoint.output_schema
        single = not (first.route.imported or element(schema, schema)[1])
        single = single and (bool(schema) or self._replied_one_record.get(step.route.id, True))
        result = shape_result(first.route, first.call, data, notes, single=single)
        if step.primary:
            result.tool, result.endpoint = step.call.tool, step.call.endpoint
        return result

    def _result(self, said: Json) -> ToolResult:
        result = self._shaped(self._find(said), said["data"], said["fields"])
        if said["truncated"] or said["warnings"]:
            result.truncated, result.warnings = said["truncated"], said["warnings"]
        return result

    def _error(self, answer: Json) -> Exception:
        kind, message = answer["error"]["kind"], answer["error"]["message"]
        route = answer["attempts"][-1]["route"] if answer.get("attempts") else ""
        cause = self._causes.get(route)
        if isinstance(cause, SchemaRouterError) and kind in ("upstream", "arguments"):
            return cause
        if kind == "unbound" and self._host.registry._entry(self._steps[route][0].call.tool).binding:
            return BindingDriftError(f"`{route}` has changed since its invoker was bound; bind it again")
        if kind == "policy" and not self._host.has_config_file:
            # The engine's cure is a line of TOML.
            message = message.partition("; to permit it")[0]
        error = error_for(kind, message)
        error.__cause__ = cause
        return error


def call_of(route: Route, arguments: Json, fields: list[str]) -> ToolCall:
    """A call of a route that the caller names."""
    return ToolCall(
        tool=route.tool.key,
        endpoint=route.endpoint.name,
        arguments=arguments,
        fields=fields,
        schema_fingerprint=route.fingerprint,
        tool_fingerprint=route.tool_fingerprint,
    )


def _saved(step: _Step) -> Json:
    route, call = step.route, step.call
    paths = {name: dotted(spec.projection_path) if (spec := route.by_name.get(name)) else name for name in call.fields}
    return {
        "route": route.id,
        "fingerprint": route.contract,
        "arguments": call.arguments,
        "conditions": call.conditions,
        "fields": [{"path": path, "unit": call.units.get(name)} for name, path in paths.items()],
        "answers": call.answers,
    }


def _pauses(retry: RetryPolicy) -> list[float]:
    """The seconds to wait before each further attempt."""
    refuse_unsupported("`RetryPolicy`", retry_non_read_only=retry.retry_non_read_only)
    pauses, pause = [], retry.initial_backoff_seconds
    for _ in range(retry.max_attempts - 1):
        pauses.append(min(pause, retry.max_backoff_seconds))
        pause = pauses[-1] * retry.backoff_multiplier
    return pauses


def _verdict(error: Exception) -> str:
    if isinstance(error, TransientInvocationError):
        return "unreachable"
    return "interrupted" if isinstance(error, ConnectionError | TimeoutError) else "error"


def _check_integers(value: object, route: str) -> None:
    """The engine would round an integer beyond 64 bits."""
    if isinstance(value, int) and not -(2**63) <= value < 2**64:
        raise SchemaValidationError(f"invalid arguments for {route}: an integer is beyond 64 bits; pass it as text")
    if isinstance(value, dict | list | tuple):
        for inner in value.values() if isinstance(value, dict) else value:
            _check_integers(inner, route)
