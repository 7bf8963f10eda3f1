"""Lexical search beside ratel."""

import asyncio
import json
import math
import statistics
import time
from pathlib import Path
from typing import Any

import ratel_ai

from .timing import ROUNDS, Json, batch, elapsed, questions_in, row


def ndcg(found: list[str], gold: list[str]) -> float:
    gain = sum(1 / math.log2(rank + 2) for rank, name in enumerate(found[:5]) if name in gold)
    return gain / sum(1 / math.log2(rank + 2) for rank in range(min(len(set(gold)), 5)))


def beside_ratel(program: Path, data: Path, folder: Path) -> float:
    """Prints the row, and gives our 99th percentile."""
    queries = questions_in(data / "queries.jsonl")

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

    catalog = asyncio.run(registered())
    replies: list[Json] = []
    theirs: list[list[str]] = []
    seconds = []
    for _ in range(ROUNDS):
        replies += batch([program, "--source", data / "tools.json", "--kind", "catalog", "search"], queries, folder)
        for query in queries:
            started = time.perf_counter()
            hits = catalog.search(query["query"], 5)
            seconds.append(time.perf_counter() - started)
            theirs.append([hit.tool_id for hit in hits])
    ours = [[candidate["endpoint"] for candidate in reply["candidates"]] for reply in replies]

    def quality(rankings: list[list[str]]) -> str:
        return f"nDCG@5 {statistics.mean(ndcg(found, q['gold']) for found, q in zip(rankings, queries * ROUNDS, strict=True)):.2f}"

    row(
        f"Search of 4,076 tools ({quality(ours)})",
        elapsed(replies),
        f"ratel ({quality(theirs)})",
        statistics.median(seconds),
        faster=50,
    )
    return elapsed(replies, 99)
