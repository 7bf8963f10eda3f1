"""`schemarouter check` on MCP servers, SQLite and saved catalogues. Each other kind has it beside its own server."""

import sqlite3
from contextlib import closing, contextmanager, nullcontext

from gateway import HERE, python_programs, reference_source
from servers import Server


def test_a_remote_mcp_server(project):
    with Server(python_programs() / "python", HERE / "mcp_server.py", "{port}") as server:
        source = f'[sources.peer]\nkind = "mcp"\nurl = "{server.url}/mcp"\nprobe.endpoint = "process_id"'
        project.configure(source, '[routes."peer.process_id"]\neffect = "read"')

        @contextmanager
        def killed():
            server.process.kill()
            server.process.wait()
            yield

        assert project.check("peer", killed()) == {}


def test_a_server_with_writes_is_sent_none_and_its_snapshot_conforms_too(project):
    shelf, saved = project.folder / "shelf", project.folder / "saved.json"
    shelf.mkdir()
    probe = f'probe = {{ endpoint = "create_directory", arguments.path = "{shelf}/made" }}'
    project.configure(reference_source("filesystem", shelf, more=probe), '[policy]\nwrites = "allow"')
    project.json("snapshot", str(saved))

    found = project.check("filesystem", nullcontext())
    assert (list(found), list(shelf.iterdir())) == (["probe", "outage"], [])
    assert "is not a read" in found["probe"][0]

    project.configure(f'[sources.saved]\nkind = "catalog"\nspec = "{saved}"')
    reason = ["its source is a snapshot; configure the live source to call it"]
    assert project.check("saved", nullcontext()) == {"probe": reason, "outage": reason}


def test_sqlite_whose_outage_is_a_writers_lock(project):
    project.configure('[sources.db]\nkind = "sql"\ndatabase = "shop.db"\nprobe.endpoint = "parts"')
    with closing(sqlite3.connect(project.folder / "shop.db")) as database:
        database.executescript("CREATE TABLE parts (id INTEGER); INSERT INTO parts VALUES (1)")

        @contextmanager
        def locked():
            database.execute("BEGIN EXCLUSIVE")
            yield

        assert project.check("db", locked()) == {}
