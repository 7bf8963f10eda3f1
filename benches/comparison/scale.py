"""How time and memory grow, up to the whole public OpenAPI directory as one catalogue."""

import json
import os
import random
import shutil
from pathlib import Path

from matplotlib.figure import Figure

from .timing import Json, cells, heading, marked, output, row, shown

SIZES = (1_000, 10_000, 100_000)
MODEL = "Xenova/all-MiniLM-L6-v2"
METHODS = {"get", "put", "post", "delete", "options", "head", "patch", "trace"}


def operations_in(document: Path) -> int:
    return sum(len(METHODS.intersection(item)) for item in json.loads(document.read_bytes()).get("paths", {}).values())


def sample(operations: dict[Path, int], size: int) -> list[Path]:
    """Documents in a seeded order, each taken if it still fits."""
    chosen = []
    for document in random.Random(1).sample(sorted(operations), len(operations)):
        if operations[document] <= size:
            chosen.append(document)
            size -= operations[document]
    return chosen


def measure(binaries: Path, documents: list[Path], questions: Path, *, with_model: bool = False) -> Json:
    shutil.rmtree(os.environ["SCHEMAROUTER_CACHE"], ignore_errors=True)
    cold: Json = json.loads(output(binaries / "scale", questions, "none", *documents))
    warm = json.loads(output(binaries / "scale", questions, MODEL if with_model else "none", *documents))
    size = sum(document.stat().st_size for document in documents) / 2**20
    return {**warm, **cold, "warm_load": warm["load"], "megabytes": size}


def of_directory(binaries: Path, directory: Path, questions: Path, small_p99: float, plot: Path) -> None:
    operations = {document: operations_in(document) for document in directory.rglob("*.json") if document.is_file()}
    whole = measure(binaries, sorted(operations), questions, with_model=True)
    row(
        f"Loading all {whole['routes']:,} public operations, cold",
        whole["load"],
        "`serde_json`",
        whole["parse"],
        at_most=3,
    )
    peak, size = whole["peak_megabytes"], whole["megabytes"]
    ratio = marked(f"{peak / size:.2f} of their size", peak <= 3 * size)
    cells("Its peak memory", f"{peak:,.0f} MB", f"the documents, {size:,.0f} MB", ratio, 3)
    row("Its search, 99th percentile", whole["search_p99"], "the same on 4,076 tools", small_p99, at_most=10)
    row("Its search with the model", whole["model_search"], "embedding the query", whole["embed"], at_most=1.5)

    sizes = [*(measure(binaries, sample(operations, size), questions) for size in SIZES), whole]
    heading("Routes", "Documents", "Bare parse", "Cold load", "Warm load", "Peak memory", "Search", "99th percentile")
    for size in sizes:
        loads = (shown(size[key]) for key in ("parse", "load", "warm_load"))
        searches = (shown(size[key]) for key in ("search", "search_p99"))
        cells(
            f"{size['routes']:,}",
            f"{size['megabytes']:,.0f} MB",
            *loads,
            f"{size['peak_megabytes']:,.0f} MB",
            *searches,
        )
    draw(sizes, plot)


def draw(sizes: list[Json], plot: Path) -> None:
    panels = {
        "Loading (s)": (1, {"load": "cold", "warm_load": "warm", "parse": "bare parse"}),
        "Memory (MB)": (1, {"peak_megabytes": "peak", "megabytes": "the documents"}),
        "Search (ms)": (1e3, {"search_p99": "99th percentile", "search": "median"}),
    }
    figure = Figure(figsize=(10, 3), layout="constrained")
    for axes, (title, (factor, lines)) in zip(figure.subplots(1, len(panels)), panels.items(), strict=True):
        for key, label in lines.items():
            axes.loglog([size["routes"] for size in sizes], [size[key] * factor for size in sizes], "o-", label=label)
        axes.set(title=title, xlabel="routes")
        axes.legend(frameon=False)
    figure.savefig(plot, dpi=90)
