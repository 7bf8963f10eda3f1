import asyncio

import pytest
from shop import Shop

import schemarouter as sr


def test_k_is_filled_with_safer_effects_first(shop: Shop) -> None:
    found = shop.router().retrieve("delete a user")
    assert [(it.rank, it.tool, it.score > 0) for it in found.candidates] == [
        (1, "delete_user", True),
        (2, "current_weather", False),
        (3, "create_order", False),
    ]
    assert (found.requested_k, found.total_ranked) == (5, 3)


def test_a_candidate_is_a_copy_of_the_whole_contract(shop: Shop) -> None:
    router = shop.router()
    [best] = asyncio.run(router.aretrieve("temperature", k=1)).candidates
    tool = router.registry.get("current_weather")
    assert (best.tool_fingerprint, best.endpoint_fingerprint) == (tool.fingerprint, tool.endpoints[0].fingerprint)
    assert (best.matched_fields, best.output_fields) == (["temperature"], tool.endpoints[0].output_fields)
    best.input_schema["properties"].clear()
    assert "city" in router.retrieve("temperature").candidates[0].input_schema["properties"]
    assert router.retrieve_routes("temperature").candidates[0].route_id == "current_weather.call"


def test_k_must_be_positive(shop: Shop) -> None:
    with pytest.raises(ValueError, match="`k` is 0"):
        shop.router().retrieve("weather", k=0)


def test_state_filters_the_top_k_or_goes_further_down(shop: Shop) -> None:
    router, user = shop.router(), sr.CapabilityFieldContract(semantic_id="user", json_schema={"type": "integer"})
    needs, nothing = {"delete_user.call": [user]}, sr.TypedExecutionState()
    filtered = router.retrieve_state_aware("delete user", k=1, execution_state=nothing, state_requirements=needs)
    assert filtered.candidates == []

    refilled = router.reretrieve_state_aware("delete user", k=1, execution_state=nothing, state_requirements=needs)
    assert [it.candidate.rank for it in refilled.candidates] == [2]
    assert [it.eligibility.status for it in refilled.excluded] == ["missing_required_state"]

    state = sr.TypedExecutionState(observed_fields=[sr.ObservedStateField(contract=user, stable_identifier="7")])
    for value, count in (("7", 1), ("8", 0)):
        tests = {"delete_user.call": [sr.CapabilityPrecondition(semantic_id="user", operator="equals", value=value)]}
        found = router.retrieve_state_aware(
            "delete user", k=1, execution_state=state, state_requirements=needs, state_preconditions=tests
        )
        assert len(found.candidates) == count
