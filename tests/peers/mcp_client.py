"""The official Python client, driven by JSON Lines: first where to connect, then a tool call, or {} for the list."""

import asyncio
import json
import sys

from mcp import Client, StdioServerParameters
from mcp.types import ElicitResult


async def receive():
    return json.loads(await asyncio.to_thread(sys.stdin.readline) or "null")


async def main():
    setup = await receive()
    target = setup["target"] if isinstance(setup["target"], str) else StdioServerParameters(**setup["target"])
    options = {"mode": "legacy"} if setup["legacy"] else {}

    async def answer(_context, _question):
        return ElicitResult(**setup["elicitation"])

    if setup["elicitation"]:
        options["elicitation_callback"] = answer
    async with Client(target, **options) as client:
        print(json.dumps({"revision": client.protocol_version}), flush=True)
        while (request := await receive()) is not None:
            reply = await (client.call_tool(**request) if request else client.list_tools())
            print(reply.model_dump_json(by_alias=True, exclude_unset=True), flush=True)


asyncio.run(main())
