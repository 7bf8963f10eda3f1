"""The binary, as a user runs it. Each command and its output are printed, so a failing test shows them."""

import json
import os
import shlex
import subprocess
import threading
from contextlib import contextmanager
from pathlib import Path

BINARY = Path(os.environ["SCHEMAROUTER"]).resolve()
REPOSITORY = Path(__file__).resolve().parents[2]
TIMEOUT_SECONDS = 120
EXIT_CODES = {"ok": 0, "failed": 1, "refused": 3, "no_route": 4, "needs_input": 4, "partial": 5}


class Project:
    """A folder with a schemarouter.toml and a cache of its own."""

    def __init__(self, folder):
        self.folder = folder
        self.config = folder / "schemarouter.toml"
        self.env = {**os.environ, "SCHEMAROUTER_CACHE": str(folder / "cache")}

    def configure(self, *sections):
        self.config.write_text("\n".join(sections), encoding="utf-8")
        return self

    def command(self, *words):
        print("$ schemarouter", shlex.join(map(str, words)))
        return [BINARY, "-c", self.config, *words]

    def run(self, *words):
        """Run a command, and return the finished process."""
        command = self.command(*words)
        done = subprocess.run(
            command, env=self.env, input="", capture_output=True, text=True, timeout=TIMEOUT_SECONDS, check=False
        )
        print(done.stdout[:2000], done.stderr[:2000], sep="")
        return done

    def json(self, *words):
        """Run a command with --json, check that its exit code goes with its status, and return its output."""
        done = self.run(*words, "--json")
        output = json.loads(done.stdout)
        misuse = (output.get("error") or {}).get("kind") in ("usage", "config")
        assert done.returncode == (2 if misuse else EXIT_CODES[output["status"]])
        return output

    def ask(self, question, *flags):
        return self.json("ask", question, *flags)

    def call(self, route, arguments=None, *flags):
        return self.json("call", route, "--args", json.dumps(arguments or {}), *flags)

    @contextmanager
    def conversation(self):
        """An `ask` function backed by one process, which therefore remembers who is down."""
        command = self.command("ask", "--batch", "-", "--jobs", "1", "--json")
        pipe = subprocess.PIPE
        with subprocess.Popen(command, env=self.env, stdin=pipe, stdout=pipe, text=True) as process:

            def ask(question):
                watchdog = threading.Timer(TIMEOUT_SECONDS, process.kill)
                watchdog.start()
                try:
                    print(json.dumps({"id": "q", "query": question}), file=process.stdin, flush=True)
                    line = process.stdout.readline()
                finally:
                    watchdog.cancel()
                print(">", question, "\n", line[:2000])
                return json.loads(line)

            try:
                yield ask
            finally:
                process.kill()


def only_result(output):
    """The one result of a request that succeeded."""
    assert output["status"] == "ok"
    (result,) = output["results"]
    return result


def attempts(result):
    return [(attempt["route"], attempt["outcome"]) for attempt in result["attempts"]]


def column(result, concept):
    return [record[concept] for record in result["data"]]
