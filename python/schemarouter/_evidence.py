"""What a request demands that its fields declare, and what a call's fields do declare."""

from collections.abc import Mapping

from ._driver import Json
from ._routes import Route
from .models.plans import EvidenceRequirements, ToolCall


def demands_of(of_all: EvidenceRequirements, by_field: Mapping[str, EvidenceRequirements]) -> Json:
    """The demands in the engine's terms, in which a field has provenance if it declares a source type."""

    def demand(evidence: EvidenceRequirements) -> Json:
        return {
            "license": "declared" if evidence.license else None,
            "source_type": evidence.source_type or ("declared" if evidence.provenance else None),
            "unit": evidence.units,
        }

    return {"of_all": demand(of_all), "by_field": {name: demand(own) for name, own in by_field.items()}}


def demands_of_call(route: Route, call: ToolCall) -> Json:
    def known_as(name: str) -> str:
        spec = route.by_name.get(name)
        return spec.semantic_id or name if spec and call.answers else route.path_of(name)

    return demands_of(call.required_evidence, {known_as(name): own for name, own in call.field_evidence.items()})


def demanded_of(
    route: Route, fields: list[str], by_field: Mapping[str, EvidenceRequirements]
) -> dict[str, EvidenceRequirements]:
    """A request's `field_evidence` by the names of those of a call's fields that it concerns."""
    wanted = {_plain(name): own for name, own in by_field.items()}
    specs = [spec for spec in route.by_name.values() if not fields or spec.name in fields] if wanted else []
    named = [
        (spec.name, _plain(name))
        for spec in specs
        for name in (route.path_of(spec.name), spec.semantic_id or spec.name)
    ]
    return {field: wanted[name].model_copy() for field, name in named if name in wanted}


def declared_by(route: Route, planned: list[Json]) -> EvidenceRequirements:
    """What all of the fields that answer the request declare, or with none their tool."""
    answers = [field for field in planned if field["role"] == "answer"]
    answers = answers or [{"license": route.tool.license, "source_type": route.tool.source_type}]
    source_types = {field.get("source_type") for field in answers}
    return EvidenceRequirements(
        provenance=all(source_types),
        license=all(field.get("license") for field in answers),
        units=all(field.get("unit") for field in answers),
        source_type=source_types.pop() if len(source_types) == 1 else None,
    )


def _plain(name: str) -> str:
    return " ".join(name.lower().replace("_", " ").replace("-", " ").split())
