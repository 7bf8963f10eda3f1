"""Lexical search beside ratel."""

import asyncio
import json
import math
import statistics
from pathlib import Path
from typing import Any

import ratel_ai

from .timing import batch, elapsed, median_seconds, questions_in, row


def ndcg(found: list[str], gold: list[str]) -> float:
    gain = sum(1 / math.log2(rank + 2) for rank, name in enumerate(found[:5]) if name in gold)
    return gain / sum(1 / math.log2(rank + 2) for rank in range(min(len(set(gold)), 5)))


def beside_ratel(program: Path, data: Path, folder: Path) -> float:
    """Prints the row, and gives our 99th percentile."""
    queries = questions_in(data / "queries.jsonl")
    replies = batch([program, "--source", data / "tools.json", "--kind", "catalog", "search"], queries, folder)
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

    row(f"Search of 4,076 tools ({quality(ours)})", elapsed(replies), f"ratel ({quality(theirs)})", seconds, faster=50)
    return elapsed(replies, 99)
