"""A run's events, with what is sensitive taken out."""

import itertools
import re
import uuid
from collections.abc import Callable
from datetime import datetime, timezone
from typing import Any

from pydantic_core import to_jsonable_python

from ._driver import Driver, Json
from ._steps import Step
from .errors import TraceError
from .models.runs import EventName, RunConfig, RunEvent, RunTraceStore, TraceRedactionConfig


class Reporter:
    """Numbers the events of one run."""

    def __init__(self, config: RunConfig) -> None:
        self._config = config
        self._run_id, self._sequence = config.run_id or uuid.uuid4().hex, itertools.count()

    def event(self, name: EventName, step: Step | None, data: Json) -> RunEvent:
        config = self._config
        shown, payloads = data.copy(), {}
        if step and name == "tool.start":
            shown |= {"argument_names": list(step.call.arguments), "fields": step.fields}
            payloads["arguments"] = step.call.arguments
        elif step and name == "tool.end":
            shown |= {"projected_fields": data["result"].projected_fields, "fallback_used": step.primary is not None}
            payloads["result"] = shown.pop("result")
        elif name == "run.start" and config.principal_audit_id:
            shown["principal_audit_id"] = config.principal_audit_id
        shown = to_jsonable_python(shown | payloads if config.include_payloads else shown, serialize_unknown=True)
        metadata = to_jsonable_python(config.trace_metadata, serialize_unknown=True)
        return RunEvent(
            event=name,
            run_id=self._run_id,
            sequence=next(self._sequence),
            timestamp=datetime.now(timezone.utc),
            tags=config.tags,
            metadata=_redacted(metadata, "metadata", config.trace_redaction),
            tool=step.route.key if step else None,
            endpoint=step.route.endpoint.name if step else None,
            data=shown if config.raw_trace_payloads else _redacted(shown, "data", config.trace_redaction),
        )


async def stored(event: RunEvent, store: RunTraceStore | None, driver: Driver) -> RunEvent:
    """The event, once the store has a copy of it."""
    if store is not None:
        try:
            append: Callable[[RunEvent], object] = store.append
            await driver.consult(append, event.model_copy(deep=True))
        except Exception as error:
            cause = f"the trace store failed on `{event.event}` with {type(error).__name__}, so the run was stopped"
            raise TraceError(f"{cause}; calls before that event did take place") from error
    return event


def _redacted(value: Any, path: str, rules: TraceRedactionConfig) -> Any:
    if path in rules.sensitive_paths:
        return rules.replacement
    if isinstance(value, list):
        return [_redacted(item, path, rules) for item in value]
    if not isinstance(value, dict):
        return value
    endings = tuple(map(_ending, rules.sensitive_keys))
    return {
        key: rules.replacement if _ending(key).endswith(endings) else _redacted(inner, f"{path}.{key}", rules)
        for key, inner in value.items()
    }


def _ending(key: str) -> str:
    """`X-Api-Key` and `githubApiKey` both end as `api_key` does."""
    return "_" + re.sub(r"(?<=[a-z0-9])(?=[A-Z])|[-. ]", "_", key).lower()
