"""A server on the official Python SDK whose tools come two to a page, and change. With a port it serves HTTP."""

import sys

from mcp.server.mcpserver import Context, MCPServer


class Paged(MCPServer):
    async def _handle_list_tools(self, context, params):
        result = await super()._handle_list_tools(context, params)
        start = int(params.cursor) if params and params.cursor else 0
        following = str(start + 2) if start + 2 < len(result.tools) else None
        return result.model_copy(update={"tools": result.tools[start : start + 2], "next_cursor": following})


server = Paged("changing")
for name in ("first", "second", "third", "old"):
    server.add_tool(lambda: "here", name=name)


@server.tool()
async def change(context: Context) -> str:
    server.remove_tool("old")
    server.add_tool(lambda: "here", name="new")
    await context.notify_tools_changed()
    return "changed"


if len(sys.argv) > 1:
    server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
else:
    server.run()
