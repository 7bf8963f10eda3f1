"""An MCP server with one tool, on standard input and output."""

import json
import os
import sys

TOOL = {
    "name": "shout",
    "description": "Shout a text",
    "inputSchema": {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]},
}

for line in sys.stdin:
    message = json.loads(line)
    given = message.get("params") or {}
    reply: dict[str, object] = {"error": {"code": -32601, "message": "no such method"}}
    if message["method"] == "initialize":
        server = {"name": "loud", "version": "1"}
        reply = {"result": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": server}}
    elif message["method"] == "tools/list":
        reply = {"result": {"tools": [TOOL]}}
    elif message["method"] == "tools/call":
        said = {"text": given["arguments"]["text"].upper(), "pid": os.getpid()}
        reply = {"result": {"content": [], "structuredContent": said}}
    if "id" in message:
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply}), flush=True)
