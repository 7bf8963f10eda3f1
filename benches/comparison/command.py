"""A whole command on GitHub's document, beside Python's parse of it."""

import json
import os
import shutil
import statistics
from pathlib import Path

from .timing import median_seconds, output, row

ROUNDS = 15


def beside_json_loads(program: Path, github: Path) -> None:
    text = github.read_text("utf-8")

    def search() -> str:
        return output(program, "--source", github, "search", "list issues")

    def one_round() -> tuple[float, float, float]:
        shutil.rmtree(os.environ["SCHEMAROUTER_CACHE"], ignore_errors=True)
        # Keeping the result leaves freeing it out of Python's time.
        kept: list[object] = []
        parse = median_seconds(lambda: kept.append(json.loads(text)), 1)
        return median_seconds(search, 1), median_seconds(search, 1), parse

    cold, warm, parse = map(statistics.median, zip(*(one_round() for _ in range(ROUNDS)), strict=True))
    row("A whole `search` command on GitHub's document, cold", cold, "`json.loads`", parse, at_most=2)
    row("The same, warm", warm, "`json.loads`", parse, at_most=0.25)
