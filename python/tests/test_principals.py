import asyncio
from pathlib import Path

import pytest
from shop import PetShop

import schemarouter as sr
from schemarouter import integrations


@pytest.fixture
def router(pets: PetShop, tmp_path: Path) -> sr.SchemaRouter:
    (tmp_path / "schemarouter.toml").write_text(f"""
        sources.shop = {{ kind = "openapi", spec = "{pets.url}/openapi.json" }}
        callers.grace = {{ roles = ["intern"] }}
        policy.rules = [
            {{ routes = "shop.deletePet", role = "intern", decision = "deny" }},
            {{ routes = "shop.deletePet", role = "vet", decision = "allow" }},
        ]
        policy.visibility = [{{ routes = "shop.getPet", fields = ["weight"], roles = ["vet"] }}]
    """)
    return sr.SchemaRouter.from_config(tmp_path)


def acting_as(subject: str, *roles: str) -> sr.RunConfig:
    return sr.RunConfig(principal=sr.PrincipalContext(subject=subject, roles=roles))


def test_rules_see_the_principals_roles_and_those_that_the_file_gives_them(
    router: sr.SchemaRouter, pets: PetShop
) -> None:
    delete = sr.PlanRequest(query="delete the pet", arguments={"petId": 7})
    for config in (None, acting_as("ada"), acting_as("grace", "vet")):
        with pytest.raises(sr.PolicyViolationError):
            router.invoke(delete, config=config)
    asyncio.run(router.execute(router.plan(delete), config=acting_as("ada", "vet")))
    assert pets.requests == [("DELETE", "/pets/7")]


@pytest.mark.parametrize(("roles", "sees"), [(["vet"], True), (["clerk"], False)])
def test_a_principal_sees_only_their_own_fields(router: sr.SchemaRouter, roles: list[str], sees: bool) -> None:
    config = acting_as("ada", *roles)
    [found] = router.with_config(config).retrieve("get a pet", k=1).candidates
    [result] = router.invoke(sr.PlanRequest(query="get a pet", arguments={"petId": 7}), config=config)
    exported = integrations.to_langchain_tool(router, "shop", "getPet", run_config=config).invoke({"petId": 7})
    assert ["weight" in it for it in (found.output_schema["properties"], result.data, exported)] == 3 * [sees]
    assert "weight" not in router.call("shop", "getPet", {"petId": 7}).data
