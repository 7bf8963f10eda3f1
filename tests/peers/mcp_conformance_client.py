"""The client that the conformance suite runs: the binary makes the calls a scenario names, or else calls each tool.

Like a user, it signs in when an error says to.
"""

import json
import os
import re
import sys
import urllib.request
from pathlib import Path

from cli import Project

SAMPLES = {"number": 2, "integer": 2, "string": "text", "boolean": True}
MAX_SIGN_INS = 3


def signing_in(project, *words):
    """Run a command, and again after each sign-in that it asks for."""
    for _ in range(MAX_SIGN_INS):
        message = project.json(*words).get("error", {}).get("message", "")
        if "login" not in message:
            return
        flags = [f"--scope={scope}" for scopes in re.findall("scope `(.+?)`", message) for scope in scopes.split()]
        if project.login("peer", urllib.request.build_opener(), *flags)[0]["status"] != "ok":
            break
    sys.exit("it cannot sign in")


def every_tool(project):
    snapshot = project.folder / "snapshot.json"
    signing_in(project, "snapshot", str(snapshot))
    for name, route in json.loads(snapshot.read_bytes())["content"]["sources"]["peer"]["routes"].items():
        schema = route.get("input_schema", {})
        arguments = {key: SAMPLES.get(schema["properties"][key].get("type")) for key in schema.get("required", [])}
        yield {"name": name, "arguments": arguments}


def main():
    source = f'[sources.peer]\nkind = "mcp"\nurl = "{sys.argv[-1]}"\ntimeout = "60s"'
    context = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
    auth = [f'auth.{key} = "{context[key]}"' for key in ("client_id", "client_secret") if key in context]
    project = Project(Path.cwd()).configure(source, *auth, '[policy]\nunclassified = "allow"')
    for call in context.get("toolCalls") or every_tool(project):
        # One scenario gives null for a boolean, which the gate would refuse.
        arguments = {name: value for name, value in call["arguments"].items() if value is not None}
        signing_in(project, "call", f"peer.{call['name']}", "--args", json.dumps(arguments))


main()
