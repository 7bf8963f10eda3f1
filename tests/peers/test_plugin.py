"""examples/plugin, as it is and with changes that a plugin's author might make."""

import json
import shutil
from contextlib import contextmanager

import pytest

from cli import REPOSITORY, column, only_result


@pytest.fixture(autouse=True)
def example(project):
    shutil.copytree(REPOSITORY / "examples/plugin", project.folder, dirs_exist_ok=True)


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert text.count(old) == 1
    path.write_text(text.replace(old, new), encoding="utf-8")


@pytest.mark.parametrize(
    ("question", "record"),
    [
        ("temperature at Tromsø", {"station": "Tromsø", "temperature": -5}),
        ("wind and pressure at Reykjavik", {"station": "Reykjavík", "wind_speed": 10, "pressure": 99.8}),
        ("temperature at Valentia in K", {"station": "Valentia", "temperature": 283.15}),
    ],
)
def test_the_plugin_maps_its_own_fields_and_units(project, question, record):
    assert only_result(project.ask(question))["data"] == [record]


def test_a_bound_that_the_plugin_cannot_take_is_not_dropped(project):
    output = project.ask("stations with temperature above 0 °C")

    assert output["status"] == "no_route"
    assert "cannot take the condition" in output["message"]


def test_the_plugin_is_told_the_planned_fields(project):
    line = "        request = json.loads(line)\n"
    edit(project.folder / "plugin.py", line, f'{line}        Path("last.json").write_bytes(line)\n')

    only_result(project.ask("pressure at Valentia"))

    params = json.loads((project.folder / "last.json").read_bytes())["params"]
    assert params["arguments"] == {"site": "Valentia"}
    assert sorted(params["_meta"]["schemarouter/fields"]) == ["rows.pressure_hpa", "rows.site"]


def test_a_call_that_names_no_field_gets_them_all(project):
    (record,) = only_result(project.call("weather.observations", {"site": "Valentia"}))["data"]["rows"]

    assert record == {"site": "Valentia", "temp_f": 50, "wind_kmh": 54, "pressure_hpa": 1012}


def test_a_plugin_cannot_classify_itself(project):
    edit(project.config, 'effect = "read"', "")
    edit(project.folder / "plugin.py", '"records": "rows",', '"records": "rows", "effect": "read",')
    edit(project.folder / "plugin.py", '    "_meta": {\n', '    "annotations": {"readOnlyHint": True}, "_meta": {\n')

    (source,) = project.json("inspect")["sources"]
    refusal = project.call("weather.observations")

    assert source["effects"] == {"unclassified": 1}
    assert "`effect` is for configuration to say" in source["notes"][0]
    assert (refusal["status"], refusal["error"]["kind"]) == ("refused", "policy")


def test_configuration_overrides_the_plugin(project):
    edit(project.config, 'effect = "read"', 'effect = "read"\nfields.pressure = { path = "pressure_hpa", unit = "Pa" }')

    assert column(only_result(project.ask("pressure at Valentia")), "pressure") == [1.012]


def test_the_plugins_error_is_a_failure(project):
    (project.folder / "stations.log").unlink()

    output = project.ask("temperature at Valentia")

    assert (output["status"], output["results"]) == ("failed", [])
    assert "cannot read the log" in output["error"]["message"]


def test_a_plugin_that_cannot_start_says_why(project):
    edit(project.folder / "plugin.py", "import json", "import jsn")

    (source,) = project.json("inspect")["sources"]

    assert "No module named 'jsn'" in source["error"]["message"]


@contextmanager
def crashing(project):
    """The plugin ends at its next request, and at the first after each restart."""
    (project.folder / "crash").touch()
    yield


@pytest.mark.parametrize(
    ("old", "new", "failed"),
    [
        ("import json", "import json", {}),
        ('"records": "rows",', '"records": "rows", "effect": "read",', {"policy": "`effect` is for configuration"}),
        ('"records": "rows",', '"records": "rows", "policy": {"writes": "allow"},', {"policy": "`policy` is for"}),
        ('"The latest weather', 'str(__import__("os").getpid()) + "', {"fingerprints": "differs between two loads"}),
        ("float(reading[2:])", "reading[2:]", {"probe": "does not fit its schema"}),
    ],
    ids=["as it is", "claims an effect", "ships a policy", "changes by itself", "breaks its schema"],
)
def test_the_example_conforms_and_a_faulty_plugin_does_not(project, old, new, failed):
    line = "        request = json.loads(line)\n"
    edit(project.folder / "plugin.py", line, f'{line}        assert not Path("crash").exists()\n')
    edit(project.folder / "plugin.py", old, new)

    found = project.check("weather", crashing(project))

    assert found.keys() == failed.keys()
    assert all(words in found[check][0] for check, words in failed.items())
