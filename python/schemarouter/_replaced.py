"""The keywords of PyPI's `schemarouter` that this package has something else for."""

from collections.abc import Mapping

_RULES = "`RunConfig.principal`, with `[[policy.rules]]` and `[[policy.visibility]]` in schemarouter.toml"
_AUDIT = "`execution_hooks`, or `[trace]` in schemarouter.toml"
_REPLACEMENTS = {
    "http_client": "`trusted_headers`, or a source's `proxy` and `ca_file` in schemarouter.toml",
    "analyzer": "`[decision]` in schemarouter.toml",
    "mcp_client_factory": "`add_mcp_stdio`, or `add_url` with `kind='mcp'`",
    "adapter_registry": "a `schemarouter.sources` entry point, named by `kind` here or in schemarouter.toml",
    "network_policy": "a source's `allow_origins` in schemarouter.toml",
    "authorization_policy": _RULES,
    "authorization_audit_hook": _AUDIT,
    "authorization_audit_delivery_mode": _AUDIT,
}


def refuse(keywords: Mapping[str, object]) -> None:
    """Raises unless each keyword has its default, since ignoring a setting would be worse."""
    for name, value in keywords.items():
        if name not in _REPLACEMENTS:
            raise TypeError(f"unexpected keyword argument `{name}`")
        if value is not None and (name, value) != ("authorization_audit_delivery_mode", "best_effort"):
            raise TypeError(f"`{name}` is not supported; use {_REPLACEMENTS[name]}")
