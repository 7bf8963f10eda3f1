"""llama.cpp's server as decision backend and as embeddings endpoint. Its model is noise, so only the wiring counts."""

import json
import time
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import urlopen

import pytest

import install
from servers import HOST, START_SECONDS, Server, proxy

SOURCE = '[sources.db]\nkind = "sql"\ndatabase = "pets.sql"'


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    model = tmp_path_factory.mktemp("llama") / "tiny.gguf"
    install.quietly(install.venv("gguf", "gguf==0.19.0") / "python", Path(__file__).parent / "tiny_llama.py", model)
    program = install.conda("llama", "llama.cpp=9222") / "llama-server"
    options = "--chat-template", "chatml", "--embeddings", "--pooling", "mean", "--threads", "1", "--offline"
    with Server(program, "--model", model, "--host", HOST, "--port", "{port}", *options) as server:
        # It listens before its model has loaded.
        for _ in range(START_SECONDS * 10):
            try:
                urlopen(f"{server.url}/health").close()
                break
            except HTTPError:
                time.sleep(0.1)
        yield server


def endpoint(server):
    return f'base_url = "{server.url}/v1"\nmodel = "tiny"'


@pytest.fixture
def pets(project):
    (project.folder / "pets.sql").write_text("CREATE TABLE pets (name TEXT, colour TEXT);")
    return project


def test_the_servers_choice_is_on_the_menu_and_is_used(pets, llama):
    pets.configure(SOURCE, "[decision]", endpoint(llama), 'timeout = "60s"')
    plan = pets.json("plan", "colour of pets", "--explain")

    assert (plan["calls"][0]["route"], plan["explanation"]["backend"]) == ("db.pets", "followed")


def test_the_catalogue_is_embedded_once_and_each_query_anew(pets, llama):
    with proxy(llama) as recorder:
        pets.configure(SOURCE, "[search]", endpoint(recorder))
        assert pets.json("search", "colour of pets")["candidates"][0]["route"] == "db.pets"
        at_first = len(recorder.requests)
        assert pets.json("search", "names of pets")["status"] == "ok"

    assert at_first > 1
    assert [json.loads(request.body)["input"] for request in recorder.requests[at_first:]] == [["names of pets"]]
