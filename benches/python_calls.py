"""Time one program on whichever `schemarouter` Python finds, and print the median seconds as JSON."""

import asyncio
import json
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

import schemarouter

TOOLS = 1000


def nothing(n: int) -> int:
    """Return nothing new."""
    return n


async def async_nothing(n: int) -> int:
    """Return nothing new."""
    return n


async def no_op(function: Callable[[int], object]) -> float:
    router = schemarouter.SchemaRouter()
    router.add_callable(function, name="nothing", read_only=True)
    plan = await router.aplan(schemarouter.PlanRequest(query="nothing", arguments={"n": 1}))
    seconds = []
    for _ in range(300):
        started = time.perf_counter()
        (_,) = await router.execute(plan)
        seconds.append(time.perf_counter() - started)
    return statistics.median(seconds)


def retrieval(data: Path) -> float:
    router = schemarouter.SchemaRouter()
    for tool in json.loads((data / "tools.json").read_bytes())["tools"][:TOOLS]:
        endpoint = schemarouter.EndpointSpec(name="call", description=tool["description"], read_only=True)
        router.add_tool(schemarouter.ToolSpec(name=tool["name"], endpoints=[endpoint]), replace=True)
    seconds = []
    for line in (data / "queries.jsonl").read_text("utf-8").splitlines()[::5]:
        query = json.loads(line)["query"]
        started = time.perf_counter()
        router.retrieve(query, k=5)
        seconds.append(time.perf_counter() - started)
    return statistics.median(seconds)


if __name__ == "__main__":
    calls = {"call": asyncio.run(no_op(nothing)), "async_call": asyncio.run(no_op(async_nothing))}
    print(json.dumps({**calls, "retrieve": retrieval(Path(sys.argv[1]))}))
