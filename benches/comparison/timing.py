"""Running programs, timing them, and printing rows."""

import json
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

Json = dict[str, Any]

# A shared machine changes its pace, so short work is repeated, each time in a new process.
ROUNDS = 5


def output(*command: object) -> str:
    return subprocess.run([str(word) for word in command], capture_output=True, text=True, check=True).stdout


def median_seconds(work: Callable[[], object], rounds: int) -> float:
    def once() -> float:
        started = time.perf_counter()
        work()
        return time.perf_counter() - started

    return statistics.median(once() for _ in range(rounds))


def json_lines(text: str) -> list[Json]:
    return [json.loads(line) for line in text.splitlines()]


def questions_in(path: Path) -> list[Json]:
    return json_lines(path.read_text("utf-8"))


def batch(command: list[object], questions: list[Json], folder: Path) -> list[Json]:
    """The program's reply to each question, one at a time. Each has the `elapsed_us` that it took."""
    file = folder / "batch.jsonl"
    file.write_text("".join(json.dumps({"id": q["id"], "query": q["query"]}) + "\n" for q in questions))
    return json_lines(output(*command, "--batch", file, "--json", "--jobs", 1))


def elapsed(replies: list[Json], percentile: int = 50) -> float:
    return statistics.quantiles([float(reply["elapsed_us"]) for reply in replies], n=100)[percentile - 1] / 1e6


def shown(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{seconds * 1e3:.3g} ms"


def row(work: str, ours: float, other: str, theirs: float, *, faster: float = 0, at_most: float = 0) -> None:
    """The target is either to be so many times `faster`, or to take `at_most` so many times the other's time."""
    ratio = f"{theirs / ours:,.0f} times faster" if faster else f"{ours / theirs:.3g} of its time"
    is_met = theirs / ours >= faster if faster else ours / theirs <= at_most
    cells(work, shown(ours), f"{other}, {shown(theirs)}", marked(ratio, is_met), f"{faster or at_most:,g}")


def marked(figure: str, is_met: bool) -> str:
    return figure if is_met else f"**{figure}**"


def cells(*texts: object) -> None:
    print("|", " | ".join(map(str, texts)), "|", flush=True)


def heading(*names: str) -> None:
    print()
    cells(*names)
    print("|" + "---|" * len(names))
