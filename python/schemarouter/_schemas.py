"""Reading parameters and fields out of JSON Schemas."""

from collections.abc import Iterator, Sequence
from typing import Any

from ._driver import Json
from .models.specs import FieldSpec, ParameterSpec

CONCEPT = "x-concept"
_DEPTH = 3
_MAX_FIELDS = 256


def resolved(schema: Any, root: Json) -> Json:
    """The schema itself, behind any `$ref` and any choice between it and null."""
    for _ in range(16):
        if not isinstance(schema, dict):
            break
        choices = [choice for choice in schema.get("anyOf", ()) if choice != {"type": "null"}]
        if str(schema.get("$ref")).startswith("#/") and "properties" not in schema:
            target: Any = root
            for step in schema["$ref"].split("/")[1:]:
                target = target.get(step.replace("~1", "/").replace("~0", "~"), {})
            schema = target
        elif len(choices) == 1 and "properties" not in schema:
            schema = choices[0]
        else:
            return schema
    return {}


def element(schema: Any, root: Json) -> tuple[Json, bool]:
    """The schema of an array's items or else the schema itself, and whether it is an array."""
    schema = resolved(schema, root)
    return (resolved(schema["items"], root), True) if "items" in schema else (schema, False)


def self_contained(schema: Any, root: Json) -> Json:
    """A part of `root`, with the definitions that it reaches and no others."""
    if not isinstance(schema, dict):
        return {} if schema else {"not": {}}
    own = {key: value for key, value in schema.items() if key != "$defs"}
    reached: Json = {}
    pending: list[Any] = [own]
    while pending:
        part = pending.pop()
        if isinstance(part, list):
            pending.extend(part)
        elif isinstance(part, dict):
            pending.extend(part.values())
            name = str(part.get("$ref")).removeprefix("#/$defs/")
            if name in root.get("$defs", ()) and name not in reached:
                reached[name] = root["$defs"][name]
                pending.append(reached[name])
    return {**own, "$defs": reached} if reached else own


def declared(schema: Json, root: Json, *keys: str) -> Any:
    """The first of `keys` that a schema, or the one behind it, has."""
    layers = (schema, resolved(schema, root), element(schema, root)[0])
    return next((layer[key] for layer in layers for key in keys if key in layer), None)


def unit_of(schema: Json, root: Json) -> str | None:
    unit = declared(schema, root, "x-ucum-unit", "x-unit", "unit")
    return unit if isinstance(unit, str) else None


def parameters_of(root: Json) -> list[ParameterSpec]:
    """The properties of an input schema."""
    schema = resolved(root, root)
    inners = {name: self_contained(inner, root) for name, inner in schema.get("properties", {}).items()}
    return [
        ParameterSpec(
            name=name,
            description=inner.get("description") or "",
            required=name in schema.get("required", ()),
            json_schema=inner,
        )
        for name, inner in inners.items()
    ]


def fields_of(root: Json) -> list[FieldSpec]:
    """The fields of a reply's records, the shallowest first, named like `category.id` and `tags[].name`."""
    fields: list[FieldSpec] = []
    level: list[tuple[Json, list[str]]] = [(element(root, root)[0], [])]
    for _ in range(_DEPTH):
        deeper = []
        for schema, path in _properties(level):
            if len(path) > 1 and len(fields) >= _MAX_FIELDS:
                break
            fields.append(_field(schema, path, root))
            inner, is_array = element(schema, root)
            deeper.append((inner, [*path, "*"] if is_array else path))
        level = deeper
    return fields


def dotted(path: Sequence[str]) -> str:
    """A path as the engine writes it, which leaves array levels out."""
    return ".".join(step.replace(".", "\\.") for step in path if step != "*")


def _properties(level: list[tuple[Json, list[str]]]) -> Iterator[tuple[Json, list[str]]]:
    for schema, path in level:
        for name, inner in schema.get("properties", {}).items():
            if name:
                yield (inner if isinstance(inner, dict) else {}), [*path, name]


def _field(schema: Json, path: list[str], root: Json) -> FieldSpec:
    concept = declared(schema, root, CONCEPT)
    concept = concept if isinstance(concept, dict) else {}
    looks_like_key = len(path) == 1 and (path[0] in ("id", "uuid", "key") or path[0].endswith("_id"))
    return FieldSpec(
        name=".".join(path).replace(".*", "[]"),
        path=path,
        description=schema.get("description") or "",
        json_schema=self_contained(schema, root),
        unit=unit_of(schema, root),
        semantic_id=concept.get("name"),
        aliases=concept.get("aliases", []),
        qualifiers=concept.get("qualifiers", {}),
        identifier=looks_like_key or concept.get("identifier", False),
    )
