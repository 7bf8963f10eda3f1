"""Candidates, filtered by what a host already has."""

from collections.abc import Mapping, Sequence
from typing import Any

from ._catalogue import Catalogue
from ._driver import Driver, Json
from ._planning import Request
from ._retrieval import MAX_K, check_k, retrieve
from .models.retrieval import (
    CapabilityFieldContract,
    CapabilityPrecondition,
    ObservedStateField,
    StateAwareCapabilityCandidate,
    StateAwareCapabilityRetrieval,
    StateConditionedCapabilityRetrieval,
    StateEligibility,
    StateEligibilityReason,
    TypedExecutionState,
)

Requirements = Mapping[str, Sequence[CapabilityFieldContract]]
Preconditions = Mapping[str, Sequence[CapabilityPrecondition]]

# The engine judges values and a state holds only their contracts, so a value of the same type stands in.
_SAMPLES: Json = {"integer": 1, "number": 0.5, "boolean": True, "array": [], "object": {}}


async def retrieve_in_state(
    driver: Driver,
    catalogue: Catalogue,
    request: Request,
    k: int,
    conditions: tuple[TypedExecutionState, Requirements | None, Preconditions | None],
    *,
    backfill: bool,
) -> StateConditionedCapabilityRetrieval:
    check_k(k)
    state, requirements, preconditions = conditions[0], conditions[1] or {}, conditions[2] or {}
    # Only a route that has conditions can be passed over, which bounds how far down the ranking to look.
    depth = max(k, min(MAX_K, k + len({*requirements, *preconditions}))) if backfill else k
    found = await retrieve(driver, catalogue, request, depth)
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
