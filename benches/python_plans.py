"""Time `plan` of PyPI's `schemarouter` on an OpenAPI document, and print the figures as JSON.

    python_plans.py DOCUMENT QUESTION...

It cannot take a large document whole, so each operation is served to it as a document of its own.
"""

import asyncio
import json
import re
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

import schemarouter

Json = dict[str, Any]

METHODS = ("get", "put", "post", "delete", "patch", "head")
REFERENCE = re.compile(r'"#/components/([^/"]+)/([^/"]+)"')


def alone(document: Json, path: str, method: str) -> Json:
    """One operation, with the components that it reaches."""
    paths = {path: {method: document["paths"][path][method]}}
    components: dict[str, Json] = {}
    pending = [paths]
    while pending:
        for kind, name in REFERENCE.findall(json.dumps(pending.pop())):
            if name not in components.setdefault(kind, {}):
                components[kind][name] = document["components"][kind][name]
                pending.append(components[kind][name])
    return {"openapi": document["openapi"], "info": document["info"], "paths": paths, "components": components}


async def main(document: Json, questions: list[str]) -> Json:
    operations = [(path, method) for path, item in document["paths"].items() for method in item if method in METHODS]

    class Pieces(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(alone(document, *operations[int(self.path[1:])])).encode())

    server = HTTPServer(("127.0.0.1", 0), Pieces)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    router, routes = schemarouter.SchemaRouter(), {}
    for number, (path, method) in enumerate(operations):
        try:
            tool = await router.add_url(
                f"http://127.0.0.1:{server.server_port}/{number}", kind="openapi", name=f"t{number}"
            )
        except schemarouter.SchemaRouterError as error:
            print(f"{method} {path} is left out: {error}", file=sys.stderr)
        else:
            routes[tool.key] = f"{method.upper()} {path}"

    seconds, planned = [], []
    for question in questions:
        started = time.perf_counter()
        plan = await router.aplan(question)
        seconds.append(time.perf_counter() - started)
        planned.append([routes[call.tool] for call in plan.calls])
    return {"seconds": seconds, "routes": planned, "loaded": len(routes)}


if __name__ == "__main__":
    print(json.dumps(asyncio.run(main(json.loads(Path(sys.argv[1]).read_bytes()), sys.argv[2:]))))
