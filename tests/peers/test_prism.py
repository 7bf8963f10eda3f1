"""Prism mocks a document, and rejects any request that does not conform to it."""

from contextlib import contextmanager

import pytest

import install
from cli import only_result
from servers import HOST, Recorder, Server, proxy

VALUES = {"primitive": "blue", "array": ["blue", "black"], "object": {"name": "red", "description": "warm"}}
CREDENTIALS = 'headers = { api_key = "local-only", Authorization = "Bearer local-only" }'


@contextmanager
def mock(name):
    modules = install.npm("@stoplight/prism-cli@5.14.2", "@readme/oas-examples@8.2.2")
    document = modules / "@readme/oas-examples/3.0/json" / name
    with Server(modules / ".bin/prism", "mock", "-h", HOST, "-p", "{port}", "--errors", document) as server:
        server.document = document
        yield server


@pytest.fixture(scope="module")
def petstore():
    with mock("petstore.json") as server:
        yield server


@pytest.fixture(scope="module")
def styles():
    with mock("parameters-style.json") as server:
        yield server


def configure(project, document, server, credentials=""):
    project.configure(f"""
        [sources.api]
        kind = "openapi"
        spec = "{document}"
        base_url = "{server.url}"
        {credentials}

        [policy]
        writes = "allow"
    """)


@contextmanager
def connected(project, prism, credentials=""):
    with proxy(prism) as recorder:
        configure(project, prism.document, recorder, credentials)
        yield recorder


def test_a_pet_comes_back_as_json_although_xml_is_listed_first(project, petstore):
    with connected(project, petstore, CREDENTIALS) as prism:
        pet = only_result(project.ask("name of the pet with id 7"))["data"]

    assert [str(request) for request in prism.requests] == ["GET /pet/7"]
    assert pet["name"] == "doggie"


def test_prism_does_check_requests(project, petstore):
    with connected(project, petstore, 'auth = "none"'):
        output = project.call("api.getPetById", {"petId": 7})

    assert output["status"] == "failed"
    assert "401" in output["error"]["message"]


@pytest.mark.parametrize(
    ("route", "arguments", "sent"),
    [
        ("findPetsByStatus", {"status": ["pending", "sold"]}, "GET /pet/findByStatus?status=pending&status=sold"),
        ("getInventory", {}, "GET /store/inventory"),
        ("placeOrder", {"petId": 7, "quantity": 2, "complete": False}, "POST /store/order"),
        ("createUser", {"username": "ada", "userStatus": 0}, "POST /user"),
        ("uploadFile", {"petId": 7, "additionalMetadata": "side view"}, "POST /pet/7/uploadImage"),
        ("getUserByName", {"username": "Ada Lovelace"}, "GET /user/Ada%20Lovelace"),
    ],
)
def test_petstore_requests_are_accepted(project, petstore, route, arguments, sent):
    with connected(project, petstore, CREDENTIALS) as prism:
        only_result(project.call(f"api.{route}", arguments))

    assert [str(request) for request in prism.requests] == [sent]


def test_an_argument_outside_its_enum_is_never_sent(project, petstore):
    with connected(project, petstore, CREDENTIALS) as prism:
        output = project.call("api.findPetsByStatus", {"status": ["lost"]})

    assert output["status"] == "refused"
    assert prism.requests == []


@pytest.mark.parametrize(
    ("route", "target"),
    [
        ("paths_label_exploded", "/path/label/.blue/.blue.black/.name=red.description=warm"),
        ("paths_matrix_exploded", "/path/matrix/;primitive=blue/;array=blue;array=black/;name=red;description=warm"),
        ("query_standard", "/query?primitive=blue&array=blue&array=black&name=red&description=warm"),
        ("query_form_nonExploded", "/query/form?primitive=blue&array=blue,black&object=name,red,description,warm"),
    ],
)
def test_path_and_form_styles_are_accepted(project, styles, route, target):
    with connected(project, styles) as prism:
        only_result(project.call(f"api.{route}", VALUES))

    assert [request.target for request in prism.requests] == [f"/anything{target}"]


def test_a_deep_object_is_accepted(project, styles):
    with connected(project, styles) as prism:
        only_result(project.call("api.query_deepObject_nonExploded", {"object": VALUES["object"]}))

    assert [request.query for request in prism.requests] == [{"object[name]": "red", "object[description]": "warm"}]


@pytest.mark.parametrize(
    ("route", "ending"),
    [
        ("paths_standard", "/blue/blue,black/name,red,description,warm"),
        ("paths_simple_exploded", "/blue/blue,black/name=red,description=warm"),
        ("paths_label_nonExploded", "/.blue/.blue,black/.name,red,description,warm"),
        ("paths_matrix_nonExploded", "/;primitive=blue/;array=blue,black/;object=name,red,description,warm"),
        ("query_spaceDelimited_nonExploded", "?array=blue%20black&object=name%20red%20description%20warm"),
        ("query_pipeDelimited_nonExploded", "?array=blue%7Cblack&object=name%7Cred%7Cdescription%7Cwarm"),
    ],
)
def test_styles_that_prism_cannot_read_match_the_specification(project, styles, route, ending):
    """Prism exits on a comma in a path and on a delimited object, so a plain recorder takes these."""
    names = ("array", "object") if route.startswith("query") else VALUES
    with Recorder(lambda _: (200, {}, b"")) as recorder:
        configure(project, styles.document, recorder)
        only_result(project.call(f"api.{route}", {name: VALUES[name] for name in names}))

    (request,) = recorder.requests
    assert request.target.endswith(ending)


@pytest.mark.parametrize(
    ("route", "headers"),
    [
        ("headers_standard", {"primitive": "blue", "array": "blue,black", "object": "name,red,description,warm"}),
        ("headers_simple_exploded", {"array": "blue,black", "object": "name=red,description=warm"}),
        ("cookies_form_nonExploded", {"Cookie": "primitive=blue; array=blue,black; object=name,red,description,warm"}),
    ],
)
def test_header_and_cookie_styles_are_accepted(project, styles, route, headers):
    with connected(project, styles) as prism:
        only_result(project.call(f"api.{route}", VALUES))

    (request,) = prism.requests
    assert {name: request.headers[name] for name in headers} == headers
