"""PostgreSQL and the Node servers, for the tests of the protocols that they speak."""

import signal
import subprocess
from contextlib import contextmanager

import install
from servers import HOST, Server, unprivileged

# Some Node servers have no option for the host, and would listen on every interface.
LOOPBACK = f"""
const server = require("net").Server.prototype, listen = server.listen;
server.listen = function (port, ...rest) {{
  return listen.call(this, +port, "{HOST}", ...rest.filter((item) => typeof item == "function"));
}};
"""


def node(folder, script, *words, **options):
    """A Node server that runs in `folder`. Node 22 has SQLite built in."""
    program = install.conda("node22", "nodejs=22.22.3") / "node"
    (folder / "loopback.cjs").write_text(LOOPBACK)
    return Server(program, "--require", folder / "loopback.cjs", script, *words, cwd=folder, **options)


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
