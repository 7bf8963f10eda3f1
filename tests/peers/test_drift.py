"""The Materials Project's document of 2023, against what its server publishes now."""

import json

import pytest

from cli import only_result
from servers import proxy

SUMMARY = "GET /materials/summary/"
PROJECTION = f'[routes."mp.{SUMMARY}"]\nrecords = "data"\nprojection = {{ parameter = "_fields" }}'


@pytest.fixture
def drifted(project, materials, materials_project):
    """A project locked to the old document, and then pointed at the running server's."""
    with proxy(materials_project) as recorder:
        source = f'[sources.mp]\nkind = "openapi"\nauth = {{ api_key = "local-only" }}\nbase_url = "{recorder.url}"'
        project.configure(source, f'spec = "{materials / "mp-openapi.json"}"', PROJECTION)
        assert project.run("lock").returncode == 0
        assert project.run("diff").returncode == 0
        project.configure(source, f'spec = "{materials_project.url}/openapi.json"', PROJECTION)
        yield recorder


def test_diff_reports_the_known_changes(project, drifted):
    done = project.run("diff", "--json")
    changes = {
        (route["target"], change["path"], change["message"]): change["severity"]
        for route in json.loads(done.stdout)["drift"]
        for change in route["changes"]
    }

    assert done.returncode == 1
    assert changes["GET /materials/summary/{material_id}/", "", "the route was removed"] == "breaking"
    assert changes[SUMMARY, "output.data.band_gap", "became nullable"] == "breaking"
    assert changes[SUMMARY, "output.data.k_vrh", "was removed"] == "breaking"
    assert changes[SUMMARY, "output.data.bulk_modulus", "was added"] == "compatible"


def test_a_changed_route_is_quarantined_until_it_is_locked_again(project, drifted):
    call = (f"mp.{SUMMARY}", {"formula": "GaN"}, "--fields", "data.band_gap")
    refusal = project.call(*call)
    assert (refusal["status"], refusal["error"]["kind"]) == ("refused", "drift")
    assert drifted.requests == []

    assert project.run("lock").returncode == 0
    assert project.run("diff").returncode == 0
    (row,) = only_result(project.call(*call))["data"]["data"]
    assert row["band_gap"] == 1.57
