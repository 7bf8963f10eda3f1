"""Tools that the engine's adapters read from an address or a program."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from ._contracts import source_of
from ._driver import Driver, Json
from .errors import SchemaSourceError, UnsupportedSchemaSourceError
from .policy import IMPORTED_KINDS


@dataclass(frozen=True)
class Import:
    """Where a source is, and how it is reached."""

    kind: str
    provider: str | None
    access_mode: str | None
    timeout: float
    url: str | None = None
    base_url: str | None = None
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    command: Sequence[str] = ()
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    folder: str | None = None
    trust_annotations: bool = False

    def operation(self, key: str, cooldown: float, *, peek: bool = False) -> Json:
        is_document = self.kind == "openapi"
        return {
            "source": source_of(key, self.kind, self.provider, self.access_mode),
            "spec": self.url if is_document else None,
            "base_url": self.base_url if is_document else self.base_url or self.url,
            "headers": dict(self.headers),
            "command": list(self.command),
            "env": dict(self.env),
            "folder": self.folder or os.getcwd(),
            "trust_annotations": self.trust_annotations,
            "timeout": self.timeout,
            "cooldown": cooldown,
            "peek": peek,
        }

    async def own_name(self, driver: Driver) -> str:
        """A document's title, or else the host."""
        title = (
            await driver.perform("import", self.operation("document", 0, peek=True)) if self.kind == "openapi" else ""
        )
        return slug(str(title or urlsplit(self.url or "").hostname))


def kind_of(url: str, kind: str) -> str:
    """`auto` goes by the address alone, since probing would send requests that nobody asked for."""
    address = urlsplit(url)
    if address.scheme not in ("http", "https") or not address.hostname:
        raise SchemaSourceError("the address must start with https:// or http://; name a file in schemarouter.toml")
    if kind == "auto":
        last = address.path.rstrip("/").rpartition("/")[2]
        return last if last in ("mcp", "graphql") else "openapi"
    if kind not in IMPORTED_KINDS:
        raise UnsupportedSchemaSourceError(f"there is no kind `{kind}`; use one of {', '.join(IMPORTED_KINDS)}")
    return kind


def slug(text: str) -> str:
    return re.sub(r"\W+", "_", text.lower()).strip("_") or "tool"
