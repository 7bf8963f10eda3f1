import asyncio
from typing import Any

import pytest
from shop import CREATE, DELETE, WEATHER, Shop

import schemarouter as sr

ALL = sr.ExecutionPolicy(allow_mutations=True, allow_destructive=True)
ASKS = sr.ExecutionPolicy(allow_mutations=True, approval_mode="non_read_only")


@pytest.mark.parametrize(
    ("policy", "asked"),
    [
        (None, CREATE),
        (sr.ExecutionPolicy(allow_mutations=True), DELETE),
        (sr.ExecutionPolicy(rules=[sr.PolicyRule("deny", "current_*")]), WEATHER),
        (sr.ExecutionPolicy(rules=[sr.PolicyRule("require_approval")]), CREATE),
        (sr.ExecutionPolicy(rules=[sr.PolicyRule("allow", remote=True)]), CREATE),
    ],
)
def test_a_denied_call_is_not_made(shop: Shop, policy: sr.ExecutionPolicy | None, asked: sr.PlanRequest) -> None:
    with pytest.raises(sr.PolicyViolationError, match="is denied by"):
        shop.router(policy=policy, approval_callback=lambda *_: True).invoke(asked)
    assert shop.calls == []


def test_flags_and_rules_permit_writes(shop: Shop) -> None:
    shop.router(policy=ALL).invoke(DELETE)
    shop.router(policy=sr.ExecutionPolicy(rules=[sr.PolicyRule("allow", "create_order.*")])).invoke(CREATE)
    assert shop.calls == [("delete", 7), ("create", "tea")]


def test_a_write_is_neither_guessed_nor_given_values_from_the_query(shop: Shop) -> None:
    router = shop.router(policy=ALL)
    assert router.invoke(sr.PlanRequest(query="show the user", arguments={"user_id": 7})) == []
    assert router.plan("delete user 7").calls[0].missing_required_arguments == ["user_id"]
    assert router.ask(DELETE)["status"] == "no_route"
    assert shop.calls == []


def test_an_unclassified_remote_tool_needs_its_flag() -> None:
    tool = sr.ToolSpec(name="far", remote=True, endpoints=[sr.EndpointSpec(name="ping")])
    strict, lenient = sr.SchemaRouter(), sr.SchemaRouter(policy=sr.ExecutionPolicy(allow_unclassified_remote=True))
    for router in (strict, lenient):
        router.add_bound_tool(tool, lambda *_: "pong")
    assert lenient.invoke("ping")[0].data == "pong"
    with pytest.raises(sr.PolicyViolationError, match="allow_unclassified_remote"):
        strict.invoke("ping")


def test_approval_sees_the_call_and_cannot_change_it(shop: Shop) -> None:
    async def approve(tool: sr.ToolSpec, endpoint: sr.EndpointSpec, call: sr.ToolCall) -> bool:
        return (tool.key, endpoint.name, call.arguments.pop("item")) == ("create_order", "call", "tea")

    shop.router(policy=ASKS, approval_callback=approve).invoke(CREATE)
    assert shop.calls == [("create", "tea")]


@pytest.mark.parametrize("callback", [None, lambda *_: False, lambda *_: "no", lambda *_: 1 / 0])
def test_anything_but_true_declines(shop: Shop, callback: Any) -> None:
    with pytest.raises(sr.ApprovalDeniedError):
        shop.router(policy=ASKS, approval_callback=callback).invoke(CREATE)
    assert shop.calls == []


def test_a_tool_removed_while_approval_is_awaited_is_not_called(shop: Shop) -> None:
    router: sr.SchemaRouter = shop.router(
        policy=ASKS, approval_callback=lambda it, *_: bool(router.remove_tool(it.key))
    )
    with pytest.raises(sr.ApprovalDeniedError):
        router.invoke(CREATE)
    assert shop.calls == []


def test_hooks_surround_a_call(shop: Shop) -> None:
    hooks = sr.ExecutionHooks(
        before_call=[lambda tool, endpoint, call: shop.calls.append(("before", call.fields))],
        after_call=[lambda tool, endpoint, call, result: shop.calls.append(("after", result.data))],
    )
    router = shop.router(execution_hooks=hooks)
    router.invoke(WEATHER)
    assert shop.calls == [("before", ["temperature"]), ("weather", "Oslo"), ("after", {"temperature": 20.5})]
    assert router.ask(WEATHER)["status"] == "ok"
    assert [step for step, _ in shop.calls[3:]] == ["before", "weather", "after"]


def test_a_hook_that_raises_stops_the_call_or_withholds_its_result(shop: Shop) -> None:
    def veto(*_: object) -> None:
        raise PermissionError("not today")

    with pytest.raises(sr.ExecutionHookError) as caught:
        shop.router(execution_hooks=sr.ExecutionHooks(before_call=[veto])).invoke(WEATHER)
    assert isinstance(caught.value.__cause__, PermissionError)
    assert shop.calls == []
    with pytest.raises(sr.PostInvocationHookError):
        shop.router(execution_hooks=sr.ExecutionHooks(after_call=[veto])).invoke(WEATHER)


def test_a_hand_built_plan_shares_one_budget(shop: Shop) -> None:
    router = shop.router(policy=ALL)
    fingerprint = router.registry.endpoint("delete_user", "call").fingerprint
    calls = [
        sr.ToolCall(tool="delete_user", endpoint="call", arguments={"user_id": user}, schema_fingerprint=fingerprint)
        for user in (1, 2)
    ]
    plan = sr.ExecutionPlan(query="", registry_version=0, calls=calls)
    with pytest.raises(sr.ExecutionBudgetExceededError):
        asyncio.run(router.execute(plan, config={"budget": {"max_tool_calls": 1}}))
    assert shop.calls == [("delete", 1)]


def test_a_write_that_times_out_has_an_unknown_outcome() -> None:
    def pay() -> None:
        raise TimeoutError

    router = sr.SchemaRouter(policy=ALL)
    with pytest.raises(sr.IndeterminateInvocationError):
        router.call(router.add_callable(pay, read_only=False), "call")
