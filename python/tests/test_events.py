import asyncio
from typing import Any

import pytest
from lab import GAP, down, materials, router_of, silicon
from shop import CREATE, WEATHER, Shop

import schemarouter as sr


def events_of(router: sr.SchemaRouter, request: sr.PlanRequest, store: Any = None, **config: Any) -> list[sr.RunEvent]:
    async def collect() -> list[sr.RunEvent]:
        return [event async for event in router.astream_events(request, config=config, trace_store=store)]

    return asyncio.run(collect())


def test_the_store_gets_every_event_of_a_fallback() -> None:
    router, stored = router_of(materials("first", semantic_id="band_gap"), invoker=down), list[sr.RunEvent]()
    router.add_bound_tool(materials("second", semantic_id="band_gap"), silicon)
    events = events_of(router, GAP, stored, run_id="r1", tags=["night"])
    assert stored == events
    assert [(event.event, event.tool) for event in events[2:-1]] == [
        ("tool.start", "first"),
        ("tool.error", "first"),
        ("tool.fallback", "second"),
        ("tool.start", "second"),
        ("tool.end", "second"),
    ]
    assert [(it.run_id, it.sequence, it.tags) for it in events] == [("r1", at, ["night"]) for at in range(8)]


def test_a_failed_run_ends_in_an_event_and_then_raises(shop: Shop) -> None:
    stored: list[sr.RunEvent] = []
    with pytest.raises(sr.PolicyViolationError):
        events_of(shop.router(), CREATE, stored)
    assert (stored[-1].event, stored[-1].data) == ("run.error", {"error_type": "PolicyViolationError"})


def test_nothing_is_called_if_the_store_fails(shop: Shop) -> None:
    class Full:
        async def append(self, event: sr.RunEvent) -> None:
            raise OSError("no space")

    with pytest.raises(sr.TraceError) as caught:
        events_of(shop.router(), WEATHER, Full())
    assert (type(caught.value.__cause__), shop.calls) == (OSError, [])


def test_only_the_trace_metadata_and_the_audit_id_are_shown(shop: Shop) -> None:
    events = events_of(
        shop.router(),
        WEATHER,
        principal={"subject": "ada"},
        principal_audit_id="u-7",
        metadata={"plan": "private"},
        trace_metadata={"team": "ops", "X-Api-Key": "k", "deep": [{"githubToken": "t"}]},
    )
    assert events[0].metadata == {"team": "ops", "X-Api-Key": "[REDACTED]", "deep": [{"githubToken": "[REDACTED]"}]}
    assert events[0].data == {"principal_audit_id": "u-7"}
    assert "private" not in str(events) and "'ada'" not in str(events)


def test_payloads_are_redacted_unless_they_are_asked_for_raw(shop: Shop) -> None:
    rules = sr.TraceRedactionConfig(sensitive_keys={"city"}, sensitive_paths={"data.result.data"}, replacement="*")
    _, _, start, end, _ = events_of(shop.router(), WEATHER, include_payloads=True, trace_redaction=rules)
    assert (start.data["arguments"], end.data["result"]["data"]) == ({"city": "*"}, "*")
    raw = events_of(shop.router(), WEATHER, include_payloads=True, trace_redaction=rules, raw_trace_payloads=True)
    assert raw[3].data["result"]["data"] == {"temperature": 20.5}
    with pytest.raises(ValueError, match="include_payloads"):
        sr.RunConfig(raw_trace_payloads=True)
