"""Every document of ReadMe's collection loads, and its JSON and YAML forms give the same contracts."""

import json

import pytest

import install
from servers import Recorder

METHODS = {"get", "put", "post", "delete", "options", "head", "patch", "trace"}
DOCUMENTS = {
    ("2.0", "json"): 7,
    ("2.0", "yaml"): 7,
    ("3.0", "json"): 51,
    ("3.0", "yaml"): 40,
    ("3.1", "json"): 12,
    ("3.1", "yaml"): 12,
}
# The two forms of these are not the same document, so their contracts may differ.
UNLIKE = {
    "2.0/petstore-expanded",  # A `type` is in another place.
    "3.0/petstore-expanded",  # Descriptions differ, here and in the next two.
    "3.0/uspto",
    "3.1/train-travel",
    "3.1/parameters-style",  # Methods differ.
}


@pytest.fixture(scope="module")
def examples():
    return install.npm("@readme/oas-examples@8.2.2") / "@readme/oas-examples"


@pytest.fixture
def load(project):
    """Gives a document's routes and skipped operations. A recorder is the proxy, so any request would stop there."""

    def load(document):
        project.configure(f'[sources.api]\nkind = "openapi"\nspec = "{document}"\nproxy = "{proxy.url}"')
        (source,) = project.json("inspect", "--check")["sources"]
        snapshot = project.folder / "snapshot.json"
        assert project.run("snapshot", snapshot).returncode == 0
        assert proxy.requests == []
        return json.loads(snapshot.read_bytes())["content"]["sources"]["api"]["routes"], source["skipped"]

    with Recorder(lambda _: (502, {}, b"")) as proxy:
        yield load


def count_operations(path):
    document = json.loads(path.read_bytes())
    count = 0
    for item in document.get("paths", {}).values():
        target = document if "$ref" in item else {}
        for step in item.get("$ref", "#").split("/")[1:]:
            target = target[step.replace("~1", "/").replace("~0", "~")]
        count += len(METHODS.intersection([*item, *target]))
    return count


def json_twin(path):
    return path.parents[1] / "json" / f"{path.stem}.json"


@pytest.mark.parametrize(("version", "form"), DOCUMENTS)
def test_each_operation_is_a_route_or_is_skipped_with_a_reason(examples, load, subtests, version, form):
    documents = sorted((examples / version).rglob(f"*.{form}"))
    assert len(documents) == DOCUMENTS[version, form]

    for document in documents:
        with subtests.test(document.name):
            routes, skipped = load(document)

            # A route whose schema cannot be enforced is in both lists.
            names = {*routes, *(operation["endpoint"] for operation in skipped)}
            assert len(names) == count_operations(document if form == "json" else json_twin(document))
            assert all(operation["reason"] for operation in skipped)


@pytest.mark.parametrize("version", ["2.0", "3.0", "3.1"])
def test_json_and_yaml_give_the_same_routes_and_fingerprints(examples, load, subtests, version):
    def fingerprints(document):
        return {name: route["fingerprint"] for name, route in load(document)[0].items()}

    for document in sorted((examples / version).rglob("*.yaml")):
        with subtests.test(document.name):
            from_yaml, from_json = fingerprints(document), fingerprints(json_twin(document))

            assert from_yaml.keys() == from_json.keys()
            assert from_yaml == from_json or f"{version}/{document.stem}" in UNLIKE
