"""What changed between two versions of a tool."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeVar

from pydantic_core import from_json, to_json

from ._contracts import input_schema_of, output_schema_of
from ._driver import Json
from ._native import compare_schemas
from ._schemas import element
from .errors import RegistrationError
from .models.base import Model
from .models.inspection import SchemaChange, SchemaDiffReport, Severity
from .models.specs import EndpointSpec, FieldSpec, ParameterSpec, ToolSpec

Named = TypeVar("Named", EndpointSpec, FieldSpec, ParameterSpec)

_ELSEWHERE = {"endpoints", "parameters", "output_fields", "input_schema", "output_schema", "json_schema", "required"}
"""These are compared part by part, or as schemas by the engine."""
_SEVERITIES: dict[str, Severity] = {
    **dict.fromkeys(["metadata", "aliases", "operation_aliases"], "compatible"),
    **dict.fromkeys(["license", "source_type", "semantic_id", "unit", "unit_normalization", "qualifiers"], "breaking"),
    **dict.fromkeys(["identifier", "result_path", "server_projection", "style", "explode"], "breaking"),
}
"""Any other attribute says what a call can do, where it goes, or what a model is told."""


def compare_tool_specs(old: ToolSpec, new: ToolSpec) -> SchemaDiffReport:
    """The changes from `old` to `new`, and the worst of them as `compatibility`."""
    changes = list(_attributes("", old, new))
    before, after = ({it.name: it for it in tool.endpoints} for tool in (old, new))
    for name in before | after:
        path = f"endpoints.{name}"
        if name not in after:
            changes.append(_change(path, "endpoint_removed", "breaking", name, None))
        elif name not in before:
            severity: Severity = "compatible" if after[name].read_only else "security"
            changes.append(_change(path, "endpoint_added", severity, None, name))
        else:
            changes += _endpoint(path, before[name], after[name])
    severities = {change.severity for change in changes}
    worst = "security_review" if "security" in severities else "breaking" if "breaking" in severities else "compatible"
    return SchemaDiffReport.model_validate(
        {
            "compatibility": "identical" if old.fingerprint == new.fingerprint else worst,
            "old_fingerprint": old.fingerprint,
            "new_fingerprint": new.fingerprint,
            "changes": changes,
        }
    )


def _endpoint(path: str, old: EndpointSpec, new: EndpointSpec) -> Iterator[SchemaChange]:
    yield from _attributes(f"{path}.", old, new)
    yield from _parts(f"{path}.parameters", old.parameters, new.parameters)
    yield from _parts(f"{path}.output_fields", old.output_fields, new.output_fields)
    kept = {it.name for it in new.output_fields}
    for name in (it.name for it in old.output_fields if it.name not in kept):
        yield _change(f"{path}.output_fields.{name}", "field_removed", "breaking", name, None)
    before, after = ({"input": input_schema_of(it), "output": output_schema_of(it)} for it in (old, new))
    try:
        found = from_json(compare_schemas(to_json([list(before.values()), list(after.values())])))
    except ValueError as error:
        raise RegistrationError(f"the schemas of `{path}` cannot be read: {error}") from None
    for change in found:
        yield SchemaChange(
            path=f"{path}.{change['path']}".rstrip("."),
            kind="schema_changed",
            severity=change["severity"].removesuffix("_review"),
            old=_schema_at(before, change["path"]),
            new=_schema_at(after, change["path"]),
            message=change["message"],
        )


def _parts(path: str, old: Sequence[Named], new: Sequence[Named]) -> Iterator[SchemaChange]:
    before = {part.name: part for part in old}
    for part in new:
        if part.name in before:
            yield from _attributes(f"{path}.{part.name}.", before[part.name], part)


def _attributes(prefix: str, old: Model, new: Model) -> Iterator[SchemaChange]:
    before, after = (it.model_dump(exclude=_ELSEWHERE) for it in (old, new))
    for name in before:
        if before[name] != after[name]:
            is_in_reply = isinstance(old, FieldSpec) and name == "path"
            severity = "breaking" if is_in_reply else _SEVERITIES.get(name, "security")
            yield _change(prefix + name, f"{name}_changed", severity, before[name], after[name])


def _change(path: str, kind: str, severity: Severity, old: Any, new: Any) -> SchemaChange:
    return SchemaChange(path=path, kind=kind, severity=severity, old=old, new=new, message=kind.replace("_", " "))


def _schema_at(schemas: Mapping[str, Json], path: str) -> Any:
    side, *steps = path.split(".")
    schema = root = schemas.get(side)
    for step in steps:
        schema = element(schema, root or {})[0].get("properties", {}).get(step)
    return schema
