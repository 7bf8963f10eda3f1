"""The engine's ranking as candidates, and their eligibility in a host's state."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic_core import to_json

from ._contracts import input_schema_of
from ._driver import Driver, Json
from ._planning import query_of
from .models.plans import PlanRequest
from .models.retrieval import (
    CapabilityCandidate,
    CapabilityFieldContract,
    CapabilityPrecondition,
    CapabilityRetrieval,
    CapabilityRouteCandidate,
    CapabilityRouteRetrieval,
    ObservedStateField,
    StateAwareCapabilityCandidate,
    StateAwareCapabilityRetrieval,
    StateConditionedCapabilityRetrieval,
    StateEligibility,
    StateEligibilityReason,
    TypedExecutionState,
)
from .registry import InMemoryRegistry, Route

Requirements = Mapping[str, Sequence[CapabilityFieldContract]]
Preconditions = Mapping[str, Sequence[CapabilityPrecondition]]

_MAX_K = 1000
_WORD = re.compile(r"[^\W_]+")
# The engine judges values and a state holds only their contracts, so a value of the same type stands in.
_SAMPLES: Json = {"integer": 1, "number": 0.5, "boolean": True, "array": [], "object": {}}


async def retrieve(
    driver: Driver, registry: InMemoryRegistry, request: PlanRequest, k: int, *, executable: bool = False
) -> CapabilityRetrieval:
    _check_k(k)
    version, query = registry.version, query_of(request)
    found = await driver.perform("retrieve", {"query": query, "k": k, "executable": executable})
    words = _words(query)
    candidates = []
    for rank, (tool, endpoint, contract, score, components) in enumerate(found["candidates"], 1):
        route = registry._route_with(tool, endpoint, contract)
        ranked = {
            "rank": rank,
            "score": score,
            "score_components": [{"kind": kind, "value": value} for kind, value in components.items()],
            "matched_fields": _matched_fields(route, words),
        }
        # Parsing JSON is the quickest way to a copy that shares nothing with the registry.
        candidates.append(
            CapabilityCandidate.model_validate_json(f"{to_json(ranked).decode()[:-1]},{_contract(route)}")
        )
    return CapabilityRetrieval(
        query=request.query,
        registry_version=version,
        requested_k=k,
        total_ranked=found["total"],
        executable_only=executable,
        candidates=candidates,
    )


def without_schemas(found: CapabilityRetrieval) -> CapabilityRouteRetrieval:
    kept = CapabilityRouteCandidate.model_fields
    candidates = [{name: getattr(candidate, name) for name in kept} for candidate in found.candidates]
    return CapabilityRouteRetrieval.model_validate({**dict(found), "candidates": candidates})


async def retrieve_in_state(
    driver: Driver,
    registry: InMemoryRegistry,
    request: PlanRequest,
    k: int,
    conditions: tuple[TypedExecutionState, Requirements | None, Preconditions | None],
    *,
    backfill: bool,
) -> StateConditionedCapabilityRetrieval:
    _check_k(k)
    state, requirements, preconditions = conditions[0], conditions[1] or {}, conditions[2] or {}
    # Only a route that has conditions can be passed over, which bounds how far down the ranking to look.
    depth = max(k, min(_MAX_K, k + len({*requirements, *preconditions}))) if backfill else k
    found = await retrieve(driver, registry, request, depth)
    observed = {field.contract.semantic_id: field for field in state.observed_fields}
    routes = [[_required(it) for it in requirements.get(candidate.route_id, ())] for candidate in found.candidates]
    held = {concept: _held(field.contract) for concept, field in observed.items()}
    faults = await driver.perform("eligibility", {"state": held, "routes": routes})
    outcome = StateConditionedCapabilityRetrieval(
        query=found.query, registry_version=found.registry_version, requested_k=k, total_ranked=found.total_ranked
    )
    for candidate, own in zip(found.candidates, faults, strict=True):
        if len(outcome.candidates) == k:
            break
        reasons = [
            StateEligibilityReason(code=it["code"], semantic_id=it["concept"], detail=it["detail"]) for it in own
        ]
        reasons += _other_dimensions(requirements.get(candidate.route_id, ()), observed)
        reasons += _unmet(preconditions.get(candidate.route_id, ()), observed)
        status = reasons[0].code if reasons else "eligible"
        eligibility = StateEligibility.model_validate({"status": status, "reasons": reasons})
        judged = StateAwareCapabilityCandidate(candidate=candidate, eligibility=eligibility)
        (outcome.excluded if reasons else outcome.candidates).append(judged)
    return outcome


def without_excluded(found: StateConditionedCapabilityRetrieval) -> StateAwareCapabilityRetrieval:
    return StateAwareCapabilityRetrieval(**{name: value for name, value in found if name != "excluded"})


def _check_k(k: object) -> None:
    if isinstance(k, bool) or not isinstance(k, int) or not 1 <= k <= _MAX_K:
        raise ValueError(f"`k` is {k!r}; give a number from 1 to {_MAX_K}")


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.lower()))


def _matched_fields(route: Route, words: set[str]) -> list[str]:
    if route.field_words is None:
        fields = route.endpoint.output_fields
        named = [
            (spec.name, _words(name)) for spec in fields for name in (spec.name, spec.semantic_id or "", *spec.aliases)
        ]
        route.field_words = [(name, own) for name, own in named if own]
    return list(dict.fromkeys(name for name, own in route.field_words if own <= words))


def _contract(route: Route) -> str:
    """The members of a candidate that do not depend on the query, and the closing brace."""
    if route.candidate is None:
        tool, endpoint = route.tool, route.endpoint
        members = {
            "route_id": route.id,
            "tool": tool.key,
            "endpoint": endpoint.name,
            "tool_description": tool.description,
            "endpoint_description": endpoint.description,
            "input_schema": input_schema_of(endpoint),
            "tool_fingerprint": route.tool_fingerprint,
            "endpoint_fingerprint": route.fingerprint,
            **endpoint.model_dump(include={"parameters", "output_fields", "output_schema", "read_only", "destructive"}),
            **tool.model_dump(include={"source_type", "license", "provider", "access_mode"}),
        }
        route.candidate = to_json(members).decode()[1:]
    return route.candidate


def _type_of(contract: CapabilityFieldContract) -> str | None:
    written = contract.json_schema.get("type")
    types = [name for name in (written if isinstance(written, list) else [written]) if name not in (None, "null")]
    return types[0] if len(types) == 1 else None


def _required(contract: CapabilityFieldContract) -> Json:
    own = {"concept": contract.semantic_id, "json_type": _type_of(contract)}
    return own | {"unit": contract.unit, "qualifiers": contract.qualifiers}


def _held(contract: CapabilityFieldContract) -> dict[str, Any]:
    return {
        "value": _SAMPLES.get(_type_of(contract) or "", ""),
        "unit": contract.unit,
        "qualifiers": contract.qualifiers,
    }


def _other_dimensions(
    required: Sequence[CapabilityFieldContract], observed: Mapping[str, ObservedStateField]
) -> list[StateEligibilityReason]:
    """A dimension is only a label, which matters where no unit says more."""
    return [
        StateEligibilityReason(
            code="incompatible_state",
            semantic_id=it.semantic_id,
            detail=f"`{it.semantic_id}` must have the dimension {it.dimension}",
        )
        for it in required
        if it.dimension and not it.unit and it.semantic_id in observed
        if observed[it.semantic_id].contract.dimension != it.dimension
    ]


def _unmet(
    preconditions: Sequence[CapabilityPrecondition], observed: Mapping[str, ObservedStateField]
) -> list[StateEligibilityReason]:
    def holds(test: CapabilityPrecondition) -> bool:
        field = observed.get(test.semantic_id)
        if field is None or test.operator == "exists":
            return field is not None
        held = field.stable_identifier
        return held is not None and (held == test.value if test.operator == "equals" else str(test.value) in held)

    return [
        StateEligibilityReason(
            code="precondition_failed",
            semantic_id=test.semantic_id,
            detail=f"`{test.semantic_id}` fails the test `{test.operator}`",
        )
        for test in preconditions
        if not holds(test)
    ]
