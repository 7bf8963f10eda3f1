"""Print a Markdown table of timings beside peers and floors. `benches/compare` installs the peers and runs this."""

import asyncio
import json
import math
import re
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import ratel_ai

Json = dict[str, Any]

FASTMCP = """
import json, sys, httpx2, fastmcp
spec = json.load(open(sys.argv[1]))
server = fastmcp.FastMCP.from_openapi(spec, httpx2.AsyncClient(base_url=spec["servers"][0]["url"]))
server.run("http", port=int(sys.argv[2]), stateless_http=True, json_response=True, log_level="error", show_banner=False)
"""

# Counts only replies that hold the upstream's answer, so that fast failures earn nothing.
WRK = """
wrk.method = "POST"
wrk.body = [[%s]]
wrk.headers["Content-Type"] = "application/json"
wrk.headers["Accept"] = "application/json, text/event-stream"
wrk.headers["MCP-Protocol-Version"] = "2025-11-25"
answered = 0
function setup(thread) only = thread end
function response(status, headers, body) if body:find('"loaded":true', 1, true) then answered = answered + 1 end end
function done(summary) print("answered", only:get("answered") / summary.duration * 1e6) end
"""


def output(*command: object) -> str:
    return subprocess.run([str(word) for word in command], capture_output=True, text=True, check=True).stdout


def median_seconds(work: Callable[[], object], rounds: int) -> float:
    def once() -> float:
        started = time.perf_counter()
        work()
        return time.perf_counter() - started

    return statistics.median(once() for _ in range(rounds))


def row(work: str, ours: float, other: str, theirs: float) -> None:
    ratio = f"{theirs / ours:.1f} times faster" if ours < theirs else f"{ours / theirs:.2f} times its time"
    print(f"| {work} | {ours * 1e3:.3g} ms | {other}, {theirs * 1e3:.3g} ms | {ratio} |", flush=True)


def ndcg(found: list[str], gold: list[str]) -> float:
    gain = sum(1 / math.log2(rank + 2) for rank, name in enumerate(found[:5]) if name in gold)
    return gain / sum(1 / math.log2(rank + 2) for rank in range(min(len(set(gold)), 5)))


def search_beside_ratel(program: Path, data: Path, folder: Path) -> None:
    queries = [json.loads(line) for line in (data / "queries.jsonl").read_text("utf-8").splitlines()]
    batch = folder / "batch.jsonl"
    batch.write_text("".join(json.dumps({"id": q["id"], "query": q["query"]}) + "\n" for q in queries))
    source = ("--source", data / "tools.json", "--kind", "catalog")
    replies = [
        json.loads(line)
        for line in output(program, *source, "search", "--batch", batch, "--json", "--jobs", 1).splitlines()
    ]
    ours = [[candidate["endpoint"] for candidate in reply["candidates"]] for reply in replies]

    async def registered() -> Any:
        catalog = ratel_ai.ToolCatalog()
        await catalog.register(
            [
                ratel_ai.ExecutableTool(
                    id=tool["name"],
                    name=tool["name"],
                    description=tool["description"],
                    input_schema=tool["inputSchema"],
                    output_schema=tool.get("outputSchema", {}),
                    execute=lambda _: None,
                )
                for tool in json.loads((data / "tools.json").read_bytes())["tools"]
            ]
        )
        return catalog

    catalog, waiting = asyncio.run(registered()), iter(queries)
    theirs: list[list[str]] = []
    seconds = median_seconds(
        lambda: theirs.append([hit.tool_id for hit in catalog.search(next(waiting)["query"], 5)]), len(queries)
    )

    def quality(rankings: list[list[str]]) -> str:
        return (
            f"nDCG@5 {statistics.mean(ndcg(found, q['gold']) for found, q in zip(rankings, queries, strict=True)):.2f}"
        )

    own_seconds = statistics.median(reply["elapsed_us"] for reply in replies) / 1e6
    row(f"Search of 4,076 tools ({quality(ours)})", own_seconds, f"ratel ({quality(theirs)})", seconds)


def calls_beside_python(binaries: Path, data: Path, folder: Path, rust_call: float) -> None:
    here = Path(__file__).parent
    shutil.copytree(here.parent / "python/schemarouter", folder / "schemarouter", ignore=shutil.ignore_patterns("*.so"))
    shutil.copy(binaries / "libschemarouter_native.so", folder / "schemarouter/_native.abi3.so")
    program = (sys.executable, here / "python_calls.py", data)
    theirs, ours = json.loads(output(*program)), json.loads(output("env", f"PYTHONPATH={folder}", *program))
    row("A validated no-op call, in Rust", rust_call, "PyPI's `schemarouter`", theirs["call"])
    row("The same, in Python", ours["call"], "PyPI's `schemarouter`", theirs["call"])
    row("`retrieve` on 1,000 tools, in Python", ours["retrieve"], "PyPI's `schemarouter`", theirs["retrieve"])


@contextmanager
def serving(command: Callable[[int], list[object]]) -> Iterator[int]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with subprocess.Popen([str(word) for word in command(port)], stderr=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.1)
            yield port
        finally:
            server.terminate()


def calls_a_second(port: int, tool: str, arguments: Json, folder: Path) -> float:
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}
    (folder / "call.lua").write_text(WRK % json.dumps(call))
    report = output("wrk", "-t1", "-c64", "-d5s", "-s", folder / "call.lua", f"http://127.0.0.1:{port}/mcp")
    return float(re.findall(r"answered\s+(\S+)", report)[0])


def gateway_beside_fastmcp(program: Path, folder: Path) -> None:
    empty, spec = folder / "empty.toml", folder / "upstream.json"
    empty.write_text("")
    # The upstream is an idle gateway's own health check.
    with serving(lambda port: [program, "-c", empty, "serve", "--http", port]) as upstream:
        schema = {"type": "object", "properties": {"status": {"type": "string"}, "loaded": {"type": "boolean"}}}
        reply = {"200": {"description": "", "content": {"application/json": {"schema": schema}}}}
        document = {
            "openapi": "3.0.3",
            "info": {"title": "upstream", "version": "1"},
            "servers": [{"url": f"http://127.0.0.1:{upstream}"}],
            "paths": {"/healthz": {"get": {"operationId": "health", "responses": reply}}},
        }
        spec.write_text(json.dumps(document))
        with serving(lambda port: [program, "--source", spec, "serve", "--http", port]) as port:
            ours = calls_a_second(port, "read", {"route": "api.health"}, folder)
        with serving(lambda port: [sys.executable, "-c", FASTMCP, spec, port]) as port:
            theirs = calls_a_second(port, "health", {}, folder)
    print(
        f"| Gateway calls a second, 64 connections | {ours:,.0f} | FastMCP, {theirs:,.0f} | {ours / theirs:.1f} times |"
    )


def main(binaries: Path, shared: Path, github: Path) -> None:
    program = binaries / "schemarouter"
    measured = json.loads(output(binaries / "speed", github, shared / "data/questions/github.jsonl"))
    seconds = measured["seconds"]
    print("| Work | SchemaRouter | Beside | Ratio |\n|---|---|---|---|")
    row(
        f"Loading GitHub's document ({measured['peak_megabytes']:.0f} MB)",
        seconds["load"],
        "`serde_json`",
        seconds["document_parse"],
    )
    command = median_seconds(lambda: output(program, "--source", github, "search", "list issues"), 9)
    text = github.read_text("utf-8")
    row("A whole `search` command on it", command, "`json.loads`", median_seconds(lambda: json.loads(text), 9))
    for work, key in (
        ("`search` in it", "search"),
        ("`plan` in it, at first", "first_plan"),
        ("`plan`, later", "later_plan"),
    ):
        print(f"| {work} | {seconds[key] * 1e3:.3g} ms | | |")
    row("Validating and projecting a 10 MB reply", seconds["reply"], "`serde_json`", seconds["reply_parse"])
    with tempfile.TemporaryDirectory() as folder:
        tools = shared / "data/retrieval/seal-tools"
        calls_beside_python(binaries, tools, Path(folder), seconds["call"])
        search_beside_ratel(program, tools, Path(folder))
        gateway_beside_fastmcp(program, Path(folder))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
