"""A SchemaRouter plugin with no dependencies: a weather log, as one route.

A plugin is an MCP server, here with one JSON-RPC message a line on standard input and output, and two `_meta` keys:

- `schemarouter/route`, on a tool, maps its `records`, `fields` and `parameters`, as `[routes]` would.
- `schemarouter/fields`, on a call, lists the planned fields by their paths from the reply's root, such as
  `rows.temp_f`, so that the rest need not be fetched.
"""

import json
import sys
from pathlib import Path
from typing import Any

Json = dict[str, Any]

CODES = {"T": "temp_f", "W": "wind_kmh", "P": "pressure_hpa"}
RECORD = {"site": {"type": "string"}} | {name: {"type": "number"} for name in CODES.values()}
TOOL = {
    "name": "observations",
    "description": "The latest weather at each station.",
    "inputSchema": {"type": "object", "properties": {"site": {"type": "string"}}},
    "outputSchema": {
        "type": "object",
        "properties": {"rows": {"type": "array", "items": {"type": "object", "properties": RECORD}}},
    },
    "_meta": {
        "schemarouter/route": {
            "records": "rows",
            "parameters": {"station": "site"},
            "fields": {
                "station": {"path": "site", "identifier": True},
                "temperature": {"path": "temp_f", "unit": "°F"},
                "wind_speed": {"path": "wind_kmh", "unit": "km/h"},
                "pressure": {"path": "pressure_hpa", "unit": "hPa"},
            },
        }
    },
}


def observations(log: Path, site: str | None, fields: list[str]) -> list[Json]:
    """The rows of one site or of all. No fields, or `rows` itself, means every field."""
    rows = []
    for line in log.read_text(encoding="utf-8").splitlines():
        name, *readings = line.split()
        if site in (None, name):
            row = {"site": name} | {CODES[reading[0]]: float(reading[2:]) for reading in readings}
            rows.append({key: value for key, value in row.items() if not fields or "rows" in fields or key in fields})
    return rows


def call(log: Path, params: Json) -> Json:
    fields = [path.removeprefix("rows.") for path in params.get("_meta", {}).get("schemarouter/fields", [])]
    try:
        found = {"rows": observations(log, params.get("arguments", {}).get("site"), fields)}
    except (OSError, KeyError, ValueError) as error:
        return {"isError": True, "content": [{"type": "text", "text": f"cannot read the log: {error}"}]}
    return {"structuredContent": found, "content": [{"type": "text", "text": json.dumps(found)}]}


def answer(log: Path, request: Json) -> Json:
    match request["method"]:
        case "initialize":
            about = {"name": "weather", "version": "1"}
            return {"result": {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": about}}
        case "ping":
            return {"result": {}}
        case "tools/list":
            return {"result": {"tools": [TOOL]}}
        case "tools/call":
            return {"result": call(log, request["params"])}
        case _:
            return {"error": {"code": -32601, "message": "Method not found"}}


def main() -> None:
    log = Path(sys.argv[1])
    for line in sys.stdin.buffer:
        request = json.loads(line)
        if "id" in request:  # A notification has none, and gets no reply.
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer(log, request)}), flush=True)


if __name__ == "__main__":
    main()
