"""A hand-built tool, and invokers for it."""

from typing import Any

import schemarouter as sr

GAP = sr.PlanRequest(query="band gap", arguments={"formula": "Si"}, fallback_scope="cross_provider")


def materials(name: str, unit: str = "eV", **gap: Any) -> sr.ToolSpec:
    endpoint = sr.EndpointSpec(
        name="search",
        description="Search materials",
        read_only=True,
        parameters=[sr.ParameterSpec(name="formula", required=True, json_schema={"type": "string"})],
        output_fields=[
            sr.FieldSpec(name="material_id", identifier=True),
            sr.FieldSpec(name="gap", aliases=["band gap"], unit=unit, json_schema={"type": "number"}, **gap),
            sr.FieldSpec(name="density", json_schema={"type": "number"}),
        ],
    )
    return sr.ToolSpec(name=name, endpoints=[endpoint])


def silicon(endpoint: str, arguments: dict[str, Any]) -> dict[str, Any]:
    return {"material_id": "m-1", "gap": 1120, "density": 2.3}


def down(endpoint: str, arguments: dict[str, Any]) -> None:
    raise sr.InvocationUnavailableError("maintenance")


def router_of(*tools: sr.ToolSpec, invoker: Any = silicon, **options: Any) -> sr.SchemaRouter:
    router = sr.SchemaRouter(**options)
    for tool in tools:
        router.add_bound_tool(tool, invoker)
    return router
