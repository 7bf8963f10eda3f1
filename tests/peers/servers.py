"""Servers on 127.0.0.1: real ones as child processes, and a recorder that answers or passes requests through."""

import http.client
import os
import pwd
import socket
import subprocess
import tempfile
import threading
import time
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

HOST = "127.0.0.1"
START_SECONDS = 120


def free_port():
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return probe.getsockname()[1]


@contextmanager
def unprivileged():
    """A scratch folder, and the subprocess options that run a program there as someone other than root."""
    with tempfile.TemporaryDirectory() as folder:
        user = pwd.getpwnam("nobody") if os.getuid() == 0 else pwd.getpwuid(os.getuid())
        options = {"cwd": folder, "env": {**os.environ, "HOME": folder, "USER": user.pw_name}}
        if os.getuid() == 0:
            os.chown(folder, user.pw_uid, user.pw_gid)
            options |= {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
        yield Path(folder), options


class Server:
    """A child process that listens on `port`, which `{port}` in the command stands for. Options go to Popen."""

    def __init__(self, *command, port=None, **options):
        self.port = port or free_port()
        self.url = f"http://{HOST}:{self.port}"
        self.command = [str(word).replace("{port}", str(self.port)) for word in command]
        self.options = options

    def start(self):
        with tempfile.TemporaryFile("a+") as log:
            self.process = subprocess.Popen(
                self.command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, **self.options
            )
            deadline = time.monotonic() + START_SECONDS
            while not self.listening():
                if self.process.poll() is not None or time.monotonic() > deadline:
                    self.stop()
                    log.seek(0)
                    raise RuntimeError(f"`{' '.join(self.command)}` did not start:\n{log.read()[-4000:]}")
                time.sleep(0.05)

    def listening(self):
        with socket.socket() as probe:
            return probe.connect_ex((HOST, self.port)) == 0

    def stop(self):
        self.process.terminate()
        try:
            self.process.wait(10)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()

    @contextmanager
    def stopped(self):
        """An outage, after which the server is back on the same port."""
        self.stop()
        try:
            yield
        finally:
            self.start()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()


class Request(NamedTuple):
    method: str
    target: str
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def path(self):
        return urlsplit(self.target).path

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.target).query, keep_blank_values=True))

    def __repr__(self):
        return f"{self.method} {self.target}"


class Recorder(ThreadingHTTPServer):
    """Keeps each request in `requests`, and replies with `answer(request)`: a status, headers and a body."""

    def __init__(self, answer):
        super().__init__((HOST, 0), Handler)
        self.url = f"http://{HOST}:{self.server_port}"
        self.answer = answer
        self.requests = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def reply(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, self.path, self.headers, body)
        self.server.requests.append(request)
        status, headers, body = self.server.answer(request)
        print(f"{request} -> {status}")
        self.send_response_only(status)
        for name, value in headers.items():
            if name.lower() not in ("connection", "content-length", "keep-alive", "transfer-encoding"):
                self.send_header(name, value)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = reply


def proxy(server):
    """A recorder in front of `server`. It keeps the Host header, so the server's own links lead back through it."""

    def forward(request):
        with closing(http.client.HTTPConnection(HOST, server.port, timeout=60)) as upstream:
            upstream.request(request.method, request.target, request.body or None, dict(request.headers))
            reply = upstream.getresponse()
            return reply.status, reply.headers, reply.read()

    return Recorder(forward)
