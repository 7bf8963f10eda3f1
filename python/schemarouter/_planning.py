"""The engine's plan as an `ExecutionPlan`."""

from ._driver import Driver, Json
from .errors import refuse_unsupported
from .models.plans import ExecutionPlan, FallbackRoute, PlanCoverage, PlanRequest, SemanticFieldRequirement, ToolCall
from .registry import InMemoryRegistry


def as_request(request: PlanRequest | str) -> PlanRequest:
    return PlanRequest(query=request) if isinstance(request, str) else PlanRequest.model_validate(request)


def query_of(request: PlanRequest) -> str:
    """The query, with the concepts that it does not already name."""
    words = [concept.replace("_", " ") for concept in request.concepts]
    return " and ".join([*(word for word in words if word not in request.query.replace("_", " ")), request.query])


def question_of(request: PlanRequest) -> Json:
    evidence = request.evidence
    refuse_unsupported(
        "`PlanRequest`",
        field_evidence=request.field_evidence,
        provenance=evidence.provenance,
    )
    return {
        "query": query_of(request),
        "arguments": request.arguments,
        "max_calls": request.max_calls,
        "fallback": request.fallback_scope if request.max_fallbacks else "disabled",
        "corroborate": request.retrieval_mode == "corroborate",
        "prefer": request.preferred_tools,
        "evidence": {
            "license": "declared" if evidence.license else None,
            "source_type": evidence.source_type,
            "unit": evidence.units,
        },
    }


async def make_plan(driver: Driver, registry: InMemoryRegistry, request: PlanRequest) -> ExecutionPlan:
    version = registry.version
    outcome = await driver.perform("plan", question_of(request))
    plan, scores = outcome["plan"], dict(outcome["scores"])

    def call_of(planned: Json) -> ToolCall:
        missing = [it["name"] for it in plan["missing"] if it["route"] == planned["route"]]
        return _call(registry, planned, missing, scores.get(planned["route"], 0.0))

    fallbacks = [call["fallbacks"][: request.max_fallbacks] for call in plan["calls"]]
    ignored = [f"the argument `{name}` is ignored, as no planned call declares it" for name in outcome["ignored"]]
    return ExecutionPlan(
        query=request.query,
        registry_version=version,
        calls=[call_of(call) for call in plan["calls"]],
        fallback_routes=[
            FallbackRoute(primary_call_index=index, alternatives=[call_of(call) for call in calls])
            for index, calls in enumerate(fallbacks)
            if calls
        ],
        warnings=[*plan.get("warnings", ()), *ignored, *filter(None, [plan.get("message")])],
        coverage=_coverage(plan),
        need=plan["need"],
        unresolved=_unresolved(plan),
    )


def _call(registry: InMemoryRegistry, planned: Json, missing: list[str], score: float) -> ToolCall:
    key = planned["route"].removesuffix(f".{planned['endpoint']}")
    route = registry._route_with(key, planned["endpoint"], planned["fingerprint"])
    fields = [route.name_of(field) for field in planned["fields"]]
    if fields and "answers" not in planned:
        keys = [spec.name for spec in route.endpoint.output_fields if spec.identifier and spec.name not in fields]
        fields = keys + fields
    return ToolCall(
        tool=key,
        endpoint=planned["endpoint"],
        arguments=planned["arguments"],
        fields=fields,
        schema_fingerprint=route.fingerprint,
        tool_fingerprint=route.tool_fingerprint,
        missing_required_arguments=missing,
        score=score,
        units={route.name_of(it): it["unit"] for it in planned["fields"] if it.get("unit") != it.get("source_unit")},
        conditions=planned["conditions"],
        answers=planned.get("answers", []),
    )


def _coverage(plan: Json) -> PlanCoverage | None:
    wanted = [SemanticFieldRequirement(semantic_id=it["concept"], qualifiers=it["qualifiers"]) for it in plan["need"]]
    named = {want.semantic_id for want in wanted}
    wanted += [SemanticFieldRequirement(semantic_id=name) for name in plan["uncovered"] if name not in named]
    answered = {at for call in plan["calls"] for at in call.get("answers", ())}
    covered = [want for at, want in enumerate(wanted) if at in answered]
    uncovered = [want for at, want in enumerate(wanted) if at not in answered]
    return (
        PlanCoverage(required=wanted, covered=covered, uncovered=uncovered, complete=not uncovered) if wanted else None
    )


def _unresolved(plan: Json) -> str | None:
    if not (plan["unused"] or plan.get("choices")):
        return None
    return str(plan.get("message") or f"the request could mean {' or '.join(plan['choices'])}; name the one you want")
