import asyncio
from typing import Any

import pytest
from lab import GAP, materials, router_of

import schemarouter as sr

BOTH = GAP.model_copy(update={"retrieval_mode": "corroborate", "max_calls": 2})


def near_and_far() -> sr.SchemaRouter:
    far = materials("far", semantic_id="band_gap")
    far.remote = True
    return router_of(materials("near", semantic_id="band_gap"), far)


@pytest.mark.parametrize(
    ("enough", "too_little"),
    [
        ({"max_tool_calls": 2}, {"max_tool_calls": 1}),
        ({"max_attempts": 2}, {"max_attempts": 1}),
        ({"max_remote_attempts": 1}, {"max_remote_attempts": 0}),
        ({"per_tool_calls": {"near": 1, "far": 1}}, {"per_tool_calls": {"far": 0}}),
        (
            {"max_cost_units": 0.3, "cost_units": {"*": 0.1, "far": 0.2}},
            {"max_cost_units": 1, "cost_units": {"*": 0.6}},
        ),
        ({"max_cost_units": 0}, {"max_cost_units": 1, "cost_units": {"far": 1, "far.search": 1.5}}),
    ],
)
def test_each_limit_lets_through_what_fits_and_no_more(enough: dict[str, Any], too_little: dict[str, Any]) -> None:
    router = near_and_far()
    assert len(router.invoke(BOTH, config={"budget": enough})) == 2
    with pytest.raises(sr.ExecutionBudgetExceededError, match=next(iter(too_little))):
        router.with_config({"budget": too_little}).invoke(BOTH)


class Flaky:
    """Fails twice, then answers."""

    def __init__(self, error: Exception) -> None:
        self.error, self.attempts = error, 0

    def __call__(self, endpoint: str, arguments: object) -> int:
        self.attempts += 1
        if self.attempts < 3:
            raise self.error
        return self.attempts

    def call(self, *, read_only: bool, **config: Any) -> Any:
        tool = sr.ToolSpec(name="flaky", endpoints=[sr.EndpointSpec(name="go", read_only=read_only)])
        router = router_of(tool, invoker=self, policy=sr.ExecutionPolicy(allow_mutations=True))
        return asyncio.run(router.acall("flaky", "go", config=config)).data


def test_a_retry_is_an_attempt_and_not_a_call() -> None:
    busy, retry = sr.TransientInvocationError("busy"), {"max_attempts": 3}
    assert Flaky(busy).call(read_only=True, retry=retry, budget={"max_tool_calls": 1}) == 3
    with pytest.raises(sr.ExecutionBudgetExceededError, match="max_attempts"):
        Flaky(busy).call(read_only=True, retry=retry, budget={"max_attempts": 2})


def test_a_write_is_retried_on_request_unless_it_may_have_happened() -> None:
    retry = {"max_attempts": 3, "retry_non_read_only": True}
    assert Flaky(sr.TransientInvocationError("busy")).call(read_only=False, retry=retry) == 3
    for error, raised in [
        (TimeoutError(), sr.IndeterminateInvocationError),
        (sr.NonRetryableInvocationError("no"), sr.NonRetryableInvocationError),
    ]:
        flaky = Flaky(error)
        with pytest.raises(raised):
            flaky.call(read_only=False, retry=retry)
        assert flaky.attempts == 1
