import asyncio
from typing import Any

import pytest
from lab import GAP, down, materials, router_of, silicon

import schemarouter as sr


@pytest.mark.parametrize("semantic_id", [None, "materials.band_gap"])
def test_a_hand_built_tool_gives_matched_fields_and_identifiers_in_canonical_units(semantic_id: str | None) -> None:
    to_ev = sr.UnitNormalizationSpec(dimension="energy", canonical_unit="eV", scale=0.001)
    router = sr.SchemaRouter()
    router.add_bound_tool(materials("lab", "meV", unit_normalization=to_ev, semantic_id=semantic_id), silicon)
    [result] = router.invoke(GAP)
    assert result.data == {"material_id": "m-1", "gap": pytest.approx(1.12)}
    assert (result.field_contracts["gap"].source_unit, result.field_contracts["gap"].unit) == ("meV", "eV")


def test_a_normalization_that_contradicts_a_known_unit_is_refused() -> None:
    wrong = sr.UnitNormalizationSpec(dimension="energy", canonical_unit="eV", scale=10)
    with pytest.raises(sr.RegistrationError, match="contradicts"):
        sr.SchemaRouter().add_tool(materials("lab", "meV", unit_normalization=wrong))


def test_fields_alone_validate_a_list_of_records() -> None:
    router = sr.SchemaRouter()
    router.add_bound_tool(materials("lab"), lambda endpoint, arguments: [{"material_id": "m-1", "gap": "wide"}])
    with pytest.raises(sr.SchemaValidationError):
        router.call("lab", "search", {"formula": "Si"})


def test_an_unavailable_route_falls_back_in_the_same_unit_and_cools_down() -> None:
    router = sr.SchemaRouter()
    router.add_bound_tool(materials("first", semantic_id="band_gap"), down)
    router.add_bound_tool(materials("second", "meV", semantic_id="band_gap"), silicon)
    [result] = router.invoke(GAP)
    assert (result.tool, result.data["gap"]) == ("second", 1.12)
    assert router.unavailable_access_paths() == (("first", "search"),)


def test_there_is_no_fallback_unless_it_is_asked_for() -> None:
    router = sr.SchemaRouter()
    router.add_bound_tool(materials("first", semantic_id="band_gap"), down)
    router.add_bound_tool(materials("second", semantic_id="band_gap"), silicon)
    with pytest.raises(sr.InvocationUnavailableError, match="maintenance"):
        router.invoke(GAP.model_copy(update={"fallback_scope": "disabled"}))


def test_half_an_answer_is_an_error() -> None:
    router = sr.SchemaRouter()
    router.add_bound_tool(materials("lab", semantic_id="band_gap"), silicon)
    request = sr.PlanRequest(query="band gap and viscosity", arguments={"formula": "Si"})
    coverage = router.plan(request).coverage
    assert coverage and [want.semantic_id for want in coverage.uncovered] == ["viscosity"]
    with pytest.raises(sr.PlanningError, match="viscosity"):
        router.invoke(request)


def test_a_plan_survives_json_and_goes_stale_with_its_contract() -> None:
    router = sr.SchemaRouter()
    router.add_bound_tool(materials("lab", semantic_id="band_gap"), silicon)
    plan = sr.ExecutionPlan.model_validate_json(router.plan(GAP).model_dump_json())
    assert asyncio.run(router.execute(plan))[0].data["gap"] == 1120
    router.add_bound_tool(materials("lab", "meV", semantic_id="band_gap"), silicon, replace=True)
    with pytest.raises(sr.SchemaDriftError):
        asyncio.run(router.execute(plan))


def test_a_binding_is_unbound_then_ready_then_stale() -> None:
    router = sr.SchemaRouter()
    router.add_tool(materials("lab"))
    assert router.retrieve_executable("band gap").candidates == []
    with pytest.raises(sr.ExecutionError, match="cannot be called"):
        router.invoke(GAP)
    router.executor.bind("lab", silicon)
    assert router.executor.binding_states() == {"lab": "ready"}
    router.registry.register(materials("lab", "meV"), replace=True)
    assert router.executor.binding_states() == {"lab": "stale"}
    with pytest.raises(sr.BindingDriftError):
        router.invoke(GAP)


def test_an_invoker_can_ask_for_the_planned_fields() -> None:
    seen = []

    class Invoker:
        async def invoke_call(self, call: sr.ToolCall) -> dict[str, Any]:
            seen.append(call.fields)
            return silicon(call.endpoint, call.arguments)

    router = sr.SchemaRouter()
    router.add_bound_tool(materials("lab"), Invoker())
    router.invoke(GAP)
    assert seen == [["material_id", "gap"]]


def test_probes_and_marks_set_health() -> None:
    router = sr.SchemaRouter()
    router.add_bound_tool(materials("lab"), silicon)
    router.register_health_probe("lab", "search", lambda: False)
    assert [snapshot.status for snapshot in asyncio.run(router.check_health_once())] == ["unhealthy"]
    assert router.inspect().execution.unavailable_access_paths == ["lab.search"]
    with pytest.raises(sr.InvocationUnavailableError):
        router.invoke(GAP)
    router.mark_access_available("lab", "search")
    assert len(router.invoke(GAP)) == 1


@pytest.mark.parametrize("mode", ["sequential", "parallel_read_only"])
def test_corroborating_calls_equivalent_routes_within_max_calls(mode: str) -> None:
    router = sr.SchemaRouter()
    for name in ("first", "second", "third"):
        router.add_bound_tool(materials(name, semantic_id="band_gap"), silicon)
    request = sr.PlanRequest(query="band gap", arguments={"formula": "Si"}, retrieval_mode="corroborate", max_calls=2)
    assert [result.tool for result in router.invoke(request, config={"execution_mode": mode})] == ["first", "second"]


def test_a_read_is_retried_and_a_write_is_not() -> None:
    attempts = []

    def flaky() -> int:
        attempts.append(1)
        if len(attempts) % 3:
            raise sr.TransientInvocationError("busy")
        return len(attempts)

    router = sr.SchemaRouter(policy=sr.ExecutionPolicy(allow_mutations=True))
    config = sr.RunConfig(retry=sr.RetryPolicy(max_attempts=3))
    assert router.call(router.add_callable(flaky, read_only=True), "call", config=config).data == 3
    assert router.unavailable_access_paths() == ()
    with pytest.raises(sr.TransientInvocationError):
        router.call(router.add_callable(flaky, name="write", read_only=False), "call", config=config)
    assert len(attempts) == 4


def test_an_unavailable_invoker_cools_down_its_route_and_not_its_tool() -> None:
    tool = materials("lab")
    tool.endpoints.append(sr.EndpointSpec(name="ping", read_only=True))
    router = router_of(tool, invoker=down)
    with pytest.raises(sr.InvocationUnavailableError, match="^maintenance$"):
        router.invoke(GAP)
    assert router.unavailable_access_paths() == (("lab", "search"),)


@pytest.mark.parametrize(("field_map", "sent"), [({}, "material_id;gap"), ({"gap": "Eg"}, "material_id;Eg")])
def test_the_upstream_is_asked_for_the_planned_fields_in_its_own_names(field_map: dict[str, str], sent: str) -> None:
    tool, seen = materials("lab"), []
    tool.endpoints[0].server_projection = sr.ServerProjectionSpec(parameter="only", separator=";", field_map=field_map)

    def note(endpoint: str, arguments: dict[str, Any]) -> object:
        seen.append(arguments)
        return silicon(endpoint, arguments)

    router_of(tool, invoker=note).invoke(GAP)
    assert seen == [{"formula": "Si", "only": sent}]


def test_a_field_map_names_only_fields() -> None:
    tool = materials("lab")
    tool.endpoints[0].server_projection = sr.ServerProjectionSpec(parameter="only", field_map={"gaap": "Eg"})
    with pytest.raises(sr.RegistrationError, match="gaap"):
        router_of(tool)


def test_a_field_is_read_at_its_path_and_put_at_its_result_path() -> None:
    gap = sr.FieldSpec(name="gap", path=["props", "gap"], result_path=["gap"])
    assert (gap.projection_path, gap.result_projection_path) == (("props", "gap"), ("gap",))
    tool = sr.ToolSpec(name="lab", endpoints=[sr.EndpointSpec(name="get", read_only=True, output_fields=[gap])])
    router = router_of(tool, invoker=lambda *_: {"props": {"gap": 1, "other": 2}})
    assert router.call("lab", "get", fields=["gap"]).data == {"gap": 1}
