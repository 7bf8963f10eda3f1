"""PostgreSQL and the Node servers, for the tests of the protocols that they speak."""

import csv
import json
import os
import signal
import subprocess
from contextlib import contextmanager

import install
from gateway import on_loopback
from servers import HOST, Server, free_port, unprivileged


def node_servers():
    packages = ["json-graphql-server@3.3.2", "graphql@16.16.0", "graphql-http@1.23.1"]
    return install.npm(*packages, "@sap/cds@9.9.3", "@cap-js/sqlite@2.4.2", "express@4.21.2", folder="protocols")


def node(folder, script, *words, **options):
    """A Node server that runs in `folder`. Node 22 has SQLite built in."""
    return Server(*on_loopback(), script, *words, cwd=folder, **options)


def cap(folder, model, rows, **settings):
    """SAP's CAP server for a `model` of the service Shop, with `rows` in its Parts."""
    modules = node_servers()
    (folder / "srv/data").mkdir(parents=True)
    (folder / "srv/shop.cds").write_text(model)
    with open(folder / "srv/data/Shop.Parts.csv", "w", encoding="utf-8", newline="") as table:
        csv.writer(table, lineterminator="\n").writerows(rows)
    (folder / "node_modules").symlink_to(modules)
    package = {"dependencies": {"@sap/cds": "*", "@cap-js/sqlite": "*"}, "cds": settings}
    (folder / "package.json").write_text(json.dumps(package))
    port = free_port()
    env = {**os.environ, "CDS_REQUIRES_DB_DRIVER": "node", "PORT": str(port)}
    return node(folder, modules / ".bin/cds-serve", "--in-memory", port=port, env=env)


class Postgres(Server):
    """A new cluster in `folder` that trusts the user `dev`, and logs each statement."""

    def __init__(self, folder, **options):
        self.programs = install.conda("postgres", "postgresql=18.6")
        self.data = folder / "data"
        self.log = folder / "postgres.log"
        flags = ["--username=dev", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync"]
        install.quietly(self.programs / "initdb", self.data, *flags, **options)
        settings = ["--log_statement=all", "--fsync=off"]
        command = [self.programs / "postgres", "-D", self.data, "-h", HOST, "-p", "{port}", "-k", "", *settings]
        # Its own log collector writes late; standard error has a statement before the client has the rows.
        super().__init__("sh", "-c", 'exec "$@" 2>>"$0"', self.log, *command, **options)
        self.url = f"postgres://dev@{HOST}:{self.port}/postgres"

    def listening(self):
        """The port opens before the server takes queries."""
        command = [self.programs / "pg_isready", "--quiet", "--dbname", self.url]
        return subprocess.run(command, check=False).returncode == 0

    def stop(self):
        """On SIGTERM it would wait for its clients to leave."""
        self.process.send_signal(signal.SIGINT)
        self.process.wait(60)

    def statements(self):
        """The log since it was last read."""
        text = self.log.read_text(encoding="utf-8")
        self.log.write_text("")
        return text

    def sql(self, script):
        """Reach the database directly, to set the scene or to check it."""
        flags = ["--no-psqlrc", "--quiet", "--tuples-only", "--no-align", "--set=ON_ERROR_STOP=1"]
        address = f"{self.url}?client_encoding=UTF8"
        return install.quietly(self.programs / "psql", *flags, address, input=script, encoding="utf-8").strip()


@contextmanager
def postgres(script):
    with unprivileged() as (folder, options), Postgres(folder, **options) as server:
        server.sql(script)
        yield server
