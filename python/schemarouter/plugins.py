"""Kinds of source and decision backends from other packages' entry points. None is imported until it is named."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic_core import from_json, to_json

from ._contracts import describe
from ._driver import settled
from ._routes import Binding
from .errors import RegistrationError
from .models.specs import ToolSpec
from .policy import LOCAL_KIND, REMOTE_KIND

_SOURCES = "schemarouter.sources"
_BACKENDS = "schemarouter.decision_backends"


@dataclass(frozen=True)
class SourceSettings:
    """What a source's plugin is called with. It returns a `ToolSpec` and its invoker."""

    name: str
    url: str | None
    headers: Mapping[str, str] = field(repr=False)
    env: Mapping[str, str] = field(repr=False)
    options: Mapping[str, Any] = field(repr=False)
    folder: Path
    """The folder that relative paths start at."""
    timeout: float


def source_kinds() -> list[str]:
    """The kinds on offer. None can pass for the program's own code, which policy trusts more."""
    return sorted({point.name for point in _entry_points(_SOURCES)} - {LOCAL_KIND, REMOTE_KIND})


def load_source(kind: str, settings: str) -> tuple[str, Binding]:
    """For the engine: a source's endpoints as JSON, and its binding."""
    given = from_json(settings)
    tool, invoker = settled(_load(_SOURCES, kind)(SourceSettings(**given | {"folder": Path(given["folder"])})))
    tool = ToolSpec.model_validate(tool)
    for endpoint in tool.endpoints:
        reshapes = any(spec.unit_normalization or spec.result_path for spec in endpoint.output_fields)
        if reshapes or (endpoint.server_projection and endpoint.server_projection.field_map):
            raise RegistrationError(
                f"`{endpoint.name}` has a `unit_normalization`, `result_path` or `field_map`, which a plugin cannot;"
                " declare each field's `unit`, and reshape the reply in the invoker"
            )
    return to_json(describe(tool, tool.fingerprint)).decode(), Binding(invoker, tool.fingerprint, offload=True)


def load_backend(name: str, options: str) -> Callable[[str], str]:
    """For the engine: a function from a menu to a choice, both as JSON."""
    choose = _load(_BACKENDS, name)(from_json(options))
    return lambda menu: to_json(settled(choose(from_json(menu)))).decode()


def _entry_points(group: str) -> Any:
    # Imported here, since it takes longer than the rest of this package.
    from importlib.metadata import entry_points

    return entry_points(group=group)


def _load(group: str, name: str) -> Any:
    found = {point.value: point for point in _entry_points(group) if point.name == name}
    if not found:
        raise RegistrationError(f"no installed package has the entry point `{name}` in `{group}`; install it")
    if len(found) > 1:
        raise RegistrationError(f"`{name}` in `{group}` is both {' and '.join(sorted(found))}; uninstall one")
    return found.popitem()[1].load()
