"""The client that the conformance suite runs: the binary makes the calls a scenario names, or else calls each tool."""

import json
import os
import sys
from pathlib import Path

from cli import Project

SAMPLES = {"number": 2, "integer": 2, "string": "text", "boolean": True}


def every_tool(project):
    snapshot = project.folder / "snapshot.json"
    project.json("snapshot", str(snapshot))
    for name, route in json.loads(snapshot.read_bytes())["content"]["sources"]["peer"]["routes"].items():
        schema = route.get("input_schema", {})
        arguments = {key: SAMPLES.get(schema["properties"][key].get("type")) for key in schema.get("required", [])}
        yield {"name": name, "arguments": arguments}


def main():
    source = f'[sources.peer]\nkind = "mcp"\nurl = "{sys.argv[-1]}"\ntimeout = "60s"'
    project = Project(Path.cwd()).configure(source, '[policy]\nunclassified = "allow"')
    named = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}")).get("toolCalls")
    for call in named or every_tool(project):
        # One scenario gives null for a boolean, which the gate would refuse.
        arguments = {name: value for name, value in call["arguments"].items() if value is not None}
        project.call(f"peer.{call['name']}", arguments)


main()
