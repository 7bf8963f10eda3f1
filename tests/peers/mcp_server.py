"""A server on the official Python SDK, for what the reference servers do not do. With a port it serves HTTP."""

import asyncio
import os
import sys
from pathlib import Path

from mcp.server.mcpserver import MCPServer
from mcp.types import ToolAnnotations

server = MCPServer("peer")
read = server.tool(annotations=ToolAnnotations(read_only_hint=True))


@read
def process_id() -> int:
    """Tell the id of the server's process."""
    return os.getpid()


@read
async def hold(started: str, release: str) -> str:
    """Make the file `started`, then wait for the file `release`."""
    Path(started).touch()
    while not Path(release).exists():
        await asyncio.sleep(0.05)
    return "released"


if len(sys.argv) > 1:
    server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
else:
    server.run()
