"""An MCP server with one tool. As a program, it serves on standard input and output."""

import json
import os
import sys
from typing import Any

TOOL = {
    "name": "shout",
    "description": "Shout a text",
    "inputSchema": {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]},
}


def reply_to(message: dict[str, Any]) -> dict[str, object] | None:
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
    return {"jsonrpc": "2.0", "id": message["id"], **reply} if "id" in message else None


if __name__ == "__main__":
    for line in sys.stdin:
        if answer := reply_to(json.loads(line)):
            print(json.dumps(answer), flush=True)
