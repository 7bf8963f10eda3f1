"""A tool's contract."""

from typing import Any, Literal

from pydantic import Field, field_validator

from .base import Model, fingerprint_of


class UnitNormalizationSpec(Model):
    """A value comes back as `value * scale + offset`, in `canonical_unit`."""

    dimension: str
    canonical_unit: str
    scale: float = 1.0
    offset: float = 0.0


class ServerProjectionSpec(Model):
    """The parameter that tells the upstream which fields to send."""

    parameter: str
    separator: str = ","
    field_map: dict[str, str] = Field(default_factory=dict)
    """The upstream's name for a field, where it differs."""


class ParameterSpec(Model):
    """One argument that an endpoint takes."""

    name: str = Field(min_length=1)
    wire_name: str | None = None
    description: str = ""
    required: bool = False
    location: Literal["path", "query", "header", "cookie", "body", "body_root", "argument"] = "argument"
    style: str | None = None
    explode: bool | None = None
    allow_reserved: bool = False
    json_schema: dict[str, Any] = Field(default_factory=dict)
    aliases: list[str] = Field(default_factory=list)


class FieldSpec(Model):
    """One value of a reply. Fields with the same `semantic_id` can stand in for each other."""

    name: str = Field(min_length=1)
    semantic_id: str | None = None
    description: str = ""
    json_schema: dict[str, Any] = Field(default_factory=dict)
    aliases: list[str] = Field(default_factory=list)
    path: list[str] = Field(default_factory=list)
    result_path: list[str] = Field(default_factory=list)
    unit: str | None = None
    unit_normalization: UnitNormalizationSpec | None = None
    qualifiers: dict[str, str] = Field(default_factory=dict)
    identifier: bool = False
    source_type: str | None = None
    license: str | None = None

    @property
    def projection_path(self) -> tuple[str, ...]:
        """Where it is in the reply."""
        return tuple(self.path or [self.name])

    @property
    def result_projection_path(self) -> tuple[str, ...]:
        """Where it is in the result."""
        return tuple(self.result_path) or self.projection_path


class EndpointSpec(Model):
    """One operation of a tool. With `read_only=None` its effect is unclassified."""

    name: str = Field(min_length=1)
    description: str = ""
    operation_aliases: list[str] = Field(default_factory=list)
    parameters: list[ParameterSpec] = Field(default_factory=list)
    input_schema: dict[str, Any] = Field(default_factory=dict)
    output_fields: list[FieldSpec] = Field(default_factory=list)
    output_schema: dict[str, Any] = Field(default_factory=dict)
    method: str | None = None
    path: str | None = None
    read_only: bool | None = None
    destructive: bool | None = None
    server_projection: ServerProjectionSpec | None = None
    auth_requirements: list[Any] = Field(default_factory=list)
    execution_metadata: dict[str, Any] = Field(default_factory=dict)
    metadata: dict[str, Any] = Field(default_factory=dict)

    @property
    def fingerprint(self) -> str:
        return fingerprint_of(self)

    @property
    def auth_required(self) -> bool:
        return bool(self.auth_requirements)


class ToolSpec(Model):
    """A named group of endpoints."""

    name: str = Field(min_length=1)
    namespace: str | None = None
    description: str = ""
    endpoints: list[EndpointSpec]
    source_type: str | None = None
    license: str | None = None
    provider: str | None = None
    access_mode: str | None = None
    remote: bool = False
    execution_metadata: dict[str, Any] = Field(default_factory=dict)
    metadata: dict[str, Any] = Field(default_factory=dict)

    @field_validator("endpoints")
    @classmethod
    def _names_differ(cls, endpoints: list[EndpointSpec]) -> list[EndpointSpec]:
        if len({endpoint.name for endpoint in endpoints}) < len(endpoints):
            raise ValueError("two endpoints have the same name")
        return endpoints

    @property
    def key(self) -> str:
        return f"{self.namespace}.{self.name}" if self.namespace else self.name

    @property
    def fingerprint(self) -> str:
        return fingerprint_of(self)

    def endpoint(self, name: str) -> EndpointSpec:
        for endpoint in self.endpoints:
            if endpoint.name == name:
                return endpoint
        raise KeyError(f"`{self.key}` has no endpoint `{name}`")
