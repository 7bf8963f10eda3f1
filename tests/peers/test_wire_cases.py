"""The kinds of request and reply that other tools get wrong."""

import subprocess
import sys

from cli import BINARY


def test_every_wire_case_passes(shared, project):
    command = [sys.executable, shared / "cases/run_wire.py", BINARY, shared / "cases/wire"]
    done = subprocess.run(command, env=project.env, capture_output=True, text=True, check=False)

    assert done.stdout == "21 of 21 wire cases pass\n"
