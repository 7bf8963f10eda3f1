"""Calls, retrieval and planning beside PyPI's `schemarouter`."""

import json
import shutil
import statistics
import sys
from pathlib import Path

from .timing import ROUNDS, batch, elapsed, output, questions_in, row

BENCHES = Path(__file__).parent.parent
PEER = "PyPI's `schemarouter`"


def calls(binaries: Path, data: Path, folder: Path, rust_call: float) -> None:
    package = folder / "schemarouter"
    shutil.copytree(BENCHES.parent / "python/schemarouter", package, ignore=shutil.ignore_patterns("*.so"))
    shutil.copy(binaries / "libschemarouter_native.so", package / "_native.abi3.so")
    program = (sys.executable, BENCHES / "python_calls.py", data)
    theirs, ours = json.loads(output(*program)), json.loads(output("env", f"PYTHONPATH={folder}", *program))
    row("A validated no-op call, in Rust", rust_call, PEER, theirs["call"], faster=500)
    row("The same by `execute`, in Python", ours["call"], PEER, theirs["call"], faster=50)
    row("The same, of an `async` function", ours["async_call"], PEER, theirs["async_call"], faster=50)
    row("`retrieve` on 1,000 tools, in Python", ours["retrieve"], PEER, theirs["retrieve"], faster=200)


def plans(program: Path, github: Path, labelled: Path, folder: Path) -> None:
    # The peer takes seconds for each, so both sides get every second question that has an answer.
    questions = [question for question in questions_in(labelled) if question["gold"]][::2]
    rounds = [batch([program, "--source", github, "plan"], questions, folder) for _ in range(ROUNDS)]
    replies = [reply for one_round in rounds for reply in one_round]
    ours = [[f"{call['method']} {call['path']}" for call in reply["calls"]] for reply in rounds[0]]
    theirs = json.loads(output(sys.executable, BENCHES / "python_plans.py", github, *(q["query"] for q in questions)))

    def quality(planned: list[list[str]]) -> str:
        right = sum(any(route in q["gold"] for route in routes) for routes, q in zip(planned, questions, strict=True))
        return f"right route for {right} of {len(questions)}"

    peer = f"{PEER} ({quality(theirs['routes'])}, from {theirs['loaded']:,} operations)"
    row(f"`plan` on it ({quality(ours)})", elapsed(replies), peer, statistics.median(theirs["seconds"]), faster=3000)
