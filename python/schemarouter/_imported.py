"""The engine's contracts as a `ToolSpec`."""

import re

from ._driver import Json
from ._schemas import dotted, fields_of, parameters_of, resolved
from .models.specs import EndpointSpec, FieldSpec, ParameterSpec, ToolSpec

_PLACEMENT = re.compile(r"(.+) in (path|query|header|cookie)(?: (delimited\('.+'\)|\w+))?( exploded)?( reserved)?")
_STYLES = {"deepobject": "deepObject", "delimited(' ')": "spaceDelimited", "delimited('|')": "pipeDelimited"}


def tool_of(key: str, namespace: str | None, described: Json | None) -> ToolSpec:
    """The tool of a source that the engine loaded. Policy may hide all of it."""
    source = described["source"] if described else {}
    return ToolSpec(
        name=key.removeprefix(f"{namespace}." if namespace else ""),
        namespace=namespace,
        endpoints=[_endpoint_of(contract) for contract in described["contracts"]] if described else [],
        remote=True,
        provider=source.get("provider"),
        access_mode=source.get("access_mode"),
        license=source.get("license"),
        source_type=source.get("source_type"),
    )


def _endpoint_of(contract: Json) -> EndpointSpec:
    effect, output = contract["effect"], contract.get("output_schema")
    output = output if isinstance(output, dict) else {}
    fields = {dotted(field.path): field for field in fields_of(output)}
    for mapped in contract.get("fields", ()):
        path = ".".join(filter(None, [contract.get("records"), mapped["path"]]))
        fields[path] = FieldSpec(
            semantic_id=mapped["concept"],
            path=fields[path].path if path in fields else path.split("."),
            json_schema=fields[path].json_schema if path in fields else {},
            qualifiers={name: value for name, value in mapped.get("qualifiers", {}).items() if isinstance(value, str)},
            **{
                k: mapped[k] for k in ("name", "aliases", "unit", "identifier", "license", "source_type") if k in mapped
            },
        )
    return EndpointSpec(
        name=contract["endpoint"],
        description="\n".join(filter(None, [contract.get("summary"), contract.get("description")])),
        parameters=_parameters_of(contract),
        input_schema=contract["input_schema"],
        output_fields=list(fields.values()),
        output_schema=output,
        method=contract.get("method"),
        path=contract.get("path"),
        read_only=None if effect == "unclassified" else effect == "read",
        destructive=None if effect == "unclassified" else effect == "destructive",
        execution_metadata={"contract": contract["fingerprint"]},
    )


def _parameters_of(contract: Json) -> list[ParameterSpec]:
    """The parameters, each with its place in an HTTP request as the contract's `target` words it."""
    parameters, target = parameters_of(contract["input_schema"]), contract.get("target")
    if not (isinstance(target, dict) and "sends" in target):
        return parameters
    placed = {}
    for found in filter(None, map(_PLACEMENT.fullmatch, target["sends"].split("; "))):
        name, location, style, exploded, reserved = found.groups()
        usual = "form" if location in ("query", "cookie") else "simple"
        # Parameters that share a name are told apart by their location.
        placed[name] = placed[f"{location}.{name}"] = {
            "wire_name": name,
            "location": location,
            "style": _STYLES.get(style, style) or usual,
            "explode": bool(exploded) if style else usual == "form",
            "allow_reserved": bool(reserved),
        }
    in_body = [it for it in parameters if it.name not in placed]
    for it in in_body:
        is_text = resolved(it.json_schema, it.json_schema).get("type") == "string"
        has_properties = re.search(r"body as [^;]*(json|form)", target["sends"])
        is_whole = len(in_body) == 1 and it.name in ("body", "body.body") and not (is_text and has_properties)
        placed[it.name] = {"wire_name": it.name.removeprefix("body."), "location": "body_root" if is_whole else "body"}
    return [it.model_copy(update=placed[it.name]) for it in parameters]
