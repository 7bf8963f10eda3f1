"""What a route shows of itself in a ranking."""

from pydantic_core import to_json

from ._contracts import input_schema_of
from ._driver import Json
from ._native import stems
from .models.specs import EndpointSpec, ToolSpec

Words = dict[str, str]
"""The words of a text, by stem."""


class Card:
    """The parts of a candidate that do not depend on the query."""

    def __init__(self, tool: ToolSpec, endpoint: EndpointSpec, tool_fingerprint: str, fingerprint: str) -> None:
        members = {
            "route_id": f"{tool.key}.{endpoint.name}",
            "tool": tool.key,
            "endpoint": endpoint.name,
            "tool_description": tool.description,
            "endpoint_description": endpoint.description,
            "input_schema": input_schema_of(endpoint),
            "tool_fingerprint": tool_fingerprint,
            "endpoint_fingerprint": fingerprint,
            **endpoint.model_dump(include={"parameters", "output_fields", "output_schema", "read_only", "destructive"}),
            **tool.model_dump(include={"source_type", "license", "provider", "access_mode"}),
        }
        # Parsing JSON is the quickest way to a copy that shares nothing with the registry or another result.
        self._members = to_json(members)[1:]
        named = [(it.name, name) for it in endpoint.output_fields for name in (it.name, it.semantic_id, *it.aliases)]
        self._fields = [(field, own) for field, name in named if (own := frozenset(stems(name or "")))]
        summary = (endpoint.description or tool.description).strip().partition("\n")[0]
        texts: dict[str, list[str | None]] = {
            "name": [tool.name, endpoint.name, summary, *endpoint.operation_aliases],
            "path": [endpoint.path],
            "description": [tool.name, tool.description, endpoint.description],
            "parameters": [text for it in endpoint.parameters for text in (it.name, it.description, *it.aliases)],
            "fields": [*(name for _, name in named), *(it.description for it in endpoint.output_fields)],
        }
        self._stems = {kind: frozenset(stems(" ".join(filter(None, own)))) for kind, own in texts.items()}

    def candidate(self, rank: int, score: float, components: dict[str, float], words: Words) -> bytes:
        """A `CapabilityCandidate` as JSON."""
        ranked = {
            "rank": rank,
            "score": score,
            "score_components": self.components(components, words),
            "matched_fields": self.matched_fields(words) if self._fields else (),
        }
        return b"%b,%b" % (to_json(ranked)[:-1], self._members)

    def components(self, components: dict[str, float], words: Words) -> list[Json]:
        """Each part of a score, with the query's words that are in that part of the contract."""
        parts = []
        for kind, value in components.items():
            own = self._stems.get(kind)
            matched = " ".join([word for stem, word in words.items() if stem in own]) if own else None
            parts.append({"kind": kind, "value": value, "matched": matched or None})
        return parts

    def matched_fields(self, words: Words) -> list[str]:
        """The fields of which the query spells out a name."""
        return list(dict.fromkeys(name for name, own in self._fields if own <= words.keys()))
