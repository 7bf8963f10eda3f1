import asyncio
import os
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import pytest
from shop import PetShop

import schemarouter as sr

MATERIALS = Path(__file__).parents[2] / "examples" / "materials"
MCP_SERVER = str(Path(__file__).with_name("mcp_server.py"))


def test_an_openapi_document_is_one_tool_behind_the_gate(pets: PetShop) -> None:
    router = asyncio.run(sr.SchemaRouter.from_url(f"{pets.url}/openapi.json"))
    assert router.registry.keys() == ("pet_shop",)
    [result] = router.invoke(sr.PlanRequest(query="name of the pet", arguments={"petId": 7}))
    assert result.data == {"id": 7, "name": "Rex"}
    with pytest.raises(sr.PolicyViolationError):
        router.invoke(sr.PlanRequest(query="delete the pet", arguments={"petId": 7}))
    assert pets.requests == [("GET", "/pets/7")]


def test_a_server_on_another_origin_waits_to_be_bound_and_its_token_is_masked(pets: PetShop) -> None:
    pets.server = pets.url.replace("127.0.0.1", "localhost")
    router = asyncio.run(sr.SchemaRouter.from_url(f"{pets.url}/openapi.json", name="pets", namespace="zoo"))
    assert router.executor.binding_states() == {"zoo.pets": "unbound"}
    router.bind_openapi("zoo.pets", base_url=pets.url, trusted_headers={"Authorization": "Bearer very-secret-token"})
    note = router.call("zoo.pets", "getPet", {"petId": 7}).data["note"]
    assert note.startswith("Bearer") and "very-secret-token" not in note


def test_an_address_that_is_no_document_is_an_error(pets: PetShop) -> None:
    with pytest.raises(sr.SchemaSourceError):
        asyncio.run(sr.SchemaRouter.from_url(f"{pets.url}/pets/7"))


@pytest.mark.parametrize("closes", [True, False])
def test_an_mcp_server_is_called_and_ends_with_its_router(closes: bool) -> None:
    router = sr.SchemaRouter(policy=sr.ExecutionPolicy(allow_unclassified_remote=True))
    tool = asyncio.run(router.add_mcp_stdio(sys.executable, args=[MCP_SERVER], name="loud"))
    assert [(endpoint.name, endpoint.read_only) for endpoint in tool.endpoints] == [("shout", None)]
    [result] = router.invoke(sr.PlanRequest(query="shout", arguments={"text": "hi"}))
    assert result.data["text"] == "HI"
    if closes:
        asyncio.run(router.aclose())
    else:
        del router
    with pytest.raises(ProcessLookupError):
        for _ in range(200):
            os.kill(result.data["pid"], 0)
            time.sleep(0.05)


def test_one_configuration_serves_python_too() -> None:
    router = sr.SchemaRouter.from_config(MATERIALS)
    answer = router.ask("band gap of GaAs")
    assert (answer["status"], answer["results"][0]["data"][0]["band_gap"]) == ("ok", 1.42)
    assert router.invoke("band gap of GaAs")[0].data == answer["results"][0]["data"]
    assert "band_gap" in [field.semantic_id for field in router.retrieve("band gap").candidates[0].output_fields]
    assert asyncio.run(router.aask("translate this poem"))["status"] == "no_route"


def test_a_wrong_configuration_names_its_place(tmp_path: Path) -> None:
    (tmp_path / "schemarouter.toml").write_text("[sources.shop]\nkind = 'openapi'\n")
    with pytest.raises(sr.RegistrationError, match="needs `spec`"):
        sr.SchemaRouter.from_config(tmp_path)


@dataclass
class Record:
    grams: Annotated[float, sr.Concept("weight"), sr.Unit("g")]


@pytest.mark.parametrize("rest_is_down", [True, False])
def test_a_function_and_a_rest_route_stand_in_for_each_other(pets: PetShop, tmp_path: Path, rest_is_down: bool) -> None:
    (tmp_path / "schemarouter.toml").write_text(f"""
        sources.rest = {{ kind = "openapi", spec = "{pets.url}/openapi.json" }}
        concepts.weight = {{ unit = "kg" }}
        routes."rest.getPet" = {{ parameters.pet = "petId", fields.weight = {{ unit = "kg" }} }}
    """)

    def ledger(number: Annotated[int, sr.Concept("pet")]) -> Record:
        if not rest_is_down:
            raise ConnectionError
        return Record(grams=12500)

    pets.is_down = rest_is_down
    router = sr.SchemaRouter.from_config(tmp_path)
    router.add_callable(ledger, read_only=True)
    order = ["rest", "ledger"] if rest_is_down else ["ledger", "rest"]
    request = sr.PlanRequest(
        query="weight", arguments={"pet": 7}, preferred_tools=order[:1], fallback_scope="cross_provider"
    )
    [result] = router.ask(request)["results"]
    assert [attempt["route"].split(".")[0] for attempt in result["attempts"]] == order
    assert result["data"] == [{"weight": 12.5}]
    assert router.invoke(request)[0].tool == order[1]
