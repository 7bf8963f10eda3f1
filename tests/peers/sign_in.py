"""Servers that want a credential, the authority that signs their certificates, and a proxy."""

import json
import ssl
import urllib.request
from contextlib import contextmanager

import install
from gateway import HERE, JSON, eventually
from servers import HOST, Server

PROXY_PASSWORD = "local-only-7"


def programs():
    packages = ["fastmcp==4.1.6", "mcp==2.4.1", "authlib==1.9.6", "fastapi==0.163.2", "flask==3.1.3"]
    return install.venv("sign-in", *packages, "trustme==1.2.1", "proxy.py==2.4.10")


class Authority:
    """A new certificate authority in `folder`, and a certificate from it for 127.0.0.1."""

    def __init__(self, folder):
        install.quietly(programs() / "python", "-m", "trustme", "--dir", folder, "--identities", HOST)
        self.file = folder / "client.pem"
        self.certificate = folder / "both.pem"
        self.certificate.write_bytes((folder / "server.key").read_bytes() + (folder / "server.pem").read_bytes())
        context = ssl.create_default_context(cafile=self.file)
        self.browser = urllib.request.build_opener(urllib.request.HTTPSHandler(context=context))


class Steered(Server):
    """One of the scripts here that have a /scene. With an authority it speaks TLS."""

    def __init__(self, script, *words, authority=None, **options):
        certificate = [authority.certificate] if authority else []
        super().__init__(programs() / "python", HERE / script, "{port}", *words, *certificate, **options)
        self.url = self.url.replace("http", "https") if authority else self.url
        self.browser = authority.browser if authority else urllib.request.build_opener()

    def scene(self, **changes):
        request = urllib.request.Request(f"{self.url}/scene", json.dumps(changes).encode(), JSON)
        with self.browser.open(request) as reply:
            return json.load(reply)


class Proxy(Server):
    """proxy.py, which wants a password."""

    def __init__(self, folder):
        self.log = folder / "proxy.log"
        flags = ["--basic-auth", f"ann:{PROXY_PASSWORD}", "--log-file", self.log, "--data-dir", folder]
        flags += ["--cache-dir", folder, "--ca-cert-dir", folder, "--num-workers", 1, "--num-acceptors", 1]
        super().__init__(programs() / "proxy", "--hostname", HOST, "--port", "{port}", *flags)
        self.url = f"http://ann:{PROXY_PASSWORD}@{HOST}:{self.port}"

    @contextmanager
    def carrying(self, *requests):
        """Its log must come to hold each of `requests`."""
        start = self.log.stat().st_size
        yield
        eventually(lambda: all(request.encode() in self.log.read_bytes()[start:] for request in requests))


def everything_written(project, *but):
    """The text of every file in a project, its cache and its traces among them."""
    files = [path for path in project.folder.rglob("*") if path.is_file() and path not in but]
    return "".join(path.read_text(errors="replace") for path in files)
