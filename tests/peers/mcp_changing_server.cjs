// The same tools as mcp_changing_server.py, on the TypeScript SDK that speaks 2025-11-25. Its argument is node_modules.
const load = require("module").createRequire(`${process.argv[2]}/`);
const { Server } = load("@modelcontextprotocol/sdk/server/index.js");
const { StdioServerTransport } = load("@modelcontextprotocol/sdk/server/stdio.js");
const { CallToolRequestSchema, ListToolsRequestSchema } = load("@modelcontextprotocol/sdk/types.js");

const names = ["first", "second", "third", "old", "change"];
const server = new Server({ name: "changing", version: "1" }, { capabilities: { tools: { listChanged: true } } });

server.setRequestHandler(ListToolsRequestSchema, ({ params }) => {
  const start = Number(params?.cursor ?? 0);
  const tools = names.slice(start, start + 2).map((name) => ({ name, inputSchema: { type: "object" } }));
  return { tools, nextCursor: start + 2 < names.length ? String(start + 2) : undefined };
});

server.setRequestHandler(CallToolRequestSchema, async ({ params }) => {
  if (params.name == "change") {
    names[names.indexOf("old")] = "new";
    await server.sendToolListChanged();
  }
  return { content: [{ type: "text", text: "here" }] };
});

server.connect(new StdioServerTransport());
