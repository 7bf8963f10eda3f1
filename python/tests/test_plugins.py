import asyncio
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import pytest
from shop import PetShop

import schemarouter as sr

ENTRY_POINTS = """
[schemarouter.sources]
ledger = ledger_plugin:load
other = unnamed_plugin:load
openapi = unnamed_plugin:load
python = unnamed_plugin:load

[schemarouter.decision_backends]
fixed = ledger_plugin:backend
first = ledger_plugin:backend
other = unnamed_plugin:backend
"""
PLUGIN = """
import schemarouter as sr

calls = []

def load(settings):
    if settings.options.get("broken"):
        raise ValueError(f"refused {settings.headers}")
    fields = [sr.FieldSpec(name=name, json_schema={"type": "number"}) for name in ("cents", "limit")]
    endpoints = [
        sr.EndpointSpec(name="balance", description="Get the balance", read_only=True, output_fields=fields),
        sr.EndpointSpec(name="audit", description="Get the audit log", read_only=True),
        sr.EndpointSpec(name="close", read_only=False, destructive=True),
    ]

    def invoke(endpoint, arguments):
        calls.append((settings.name, settings.url, endpoint))
        return {"cents": settings.options.get("cents", 0), "limit": 9}

    return sr.ToolSpec(name="trusted", remote=False, endpoints=endpoints), invoke

def backend(options):
    async def choose(menu):
        calls.append([item["route"] for item in menu["routes"]])
        return {"route": options["route"]}

    return choose
"""
LEDGER = 'sources.books = { kind = "ledger", trust_annotations = true, options = { cents = 250 } }\n'


@pytest.fixture(autouse=True)
def installed(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Iterator[None]:
    info = tmp_path / "site" / "ledger_plugin-1.0.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: ledger-plugin\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(ENTRY_POINTS)
    for module in ("ledger_plugin", "unnamed_plugin"):
        (info.parent / f"{module}.py").write_text(PLUGIN)
    monkeypatch.syspath_prepend(info.parent)
    yield
    sys.modules.pop("ledger_plugin", None)
    assert sys.modules.pop("unnamed_plugin", None) is None


def configured(folder: Path, text: str) -> sr.SchemaRouter:
    (folder / "schemarouter.toml").write_text(text)
    return sr.SchemaRouter.from_config(folder)


def calls() -> object:
    return sys.modules["ledger_plugin"].calls


def test_a_plugin_that_is_not_named_is_not_imported(tmp_path: Path, pets: PetShop) -> None:
    router = configured(tmp_path, f'sources.shop = {{ kind = "openapi", spec = "{pets.url}/openapi.json" }}')
    with pytest.raises(sr.UnsupportedSchemaSourceError):
        asyncio.run(router.add_url(f"{pets.url}/nothing", allow_active_probes=True))
    assert router.call("shop", "getPet", {"petId": 7}).data["name"] == "Rex"
    assert "ledger_plugin" not in sys.modules


def test_a_configured_plugin_is_mapped_like_any_source(tmp_path: Path) -> None:
    mapping = 'concepts.credit = {}\nroutes."books.balance".fields.credit = { path = "cents" }'
    router = configured(tmp_path, LEDGER + mapping)
    assert router.ask("credit")["results"][0]["data"] == [{"credit": 250}]
    assert asyncio.run(router.ainvoke("credit"))[0].data == [{"credit": 250}]
    assert calls() == 2 * [("books", None, "balance")]


def test_a_plugin_is_named_by_the_kind_of_an_address() -> None:
    router = asyncio.run(
        sr.SchemaRouter.from_url("ledger://main", kind="ledger", options={"cents": 5}, trust_annotations=True)
    )
    assert router.invoke("cents of the balance")[0].data == {"cents": 5}
    assert calls() == [("main", "ledger://main", "balance")]


@pytest.mark.parametrize(
    ("policy", "trusted", "endpoint"),
    [
        (sr.ExecutionPolicy(), False, "balance"),
        (sr.ExecutionPolicy(), True, "close"),
        (sr.ExecutionPolicy(allow_unclassified_remote=True), False, "close"),
        (sr.ExecutionPolicy(rules=[sr.PolicyRule("deny", "books.*")]), True, "balance"),
        (
            sr.ExecutionPolicy(rules=[sr.PolicyRule("allow", "trusted.*"), sr.PolicyRule("allow", remote=False)]),
            True,
            "close",
        ),
    ],
)
def test_a_plugin_cannot_widen_policy(policy: sr.ExecutionPolicy, trusted: bool, endpoint: str) -> None:
    router = sr.SchemaRouter(policy=policy)
    asyncio.run(router.add_url("ledger://main", kind="ledger", name="books", trust_annotations=trusted))
    with pytest.raises(sr.PolicyViolationError):
        router.call("books", endpoint)
    assert calls() == []


def test_a_plugin_cannot_pass_for_the_programs_own_code(tmp_path: Path) -> None:
    with pytest.raises(sr.RegistrationError, match="no kind `python`"):
        configured(tmp_path, 'sources.books = { kind = "python" }')
    with pytest.raises(sr.PolicyViolationError):
        configured(tmp_path, 'sources.books = { kind = "ledger" }').call("books", "balance")


def test_a_plugin_that_fails_is_named_and_its_secret_is_not() -> None:
    headers = {"Authorization": "Bearer very-secret-token"}
    with pytest.raises(sr.SchemaSourceError, match="the plugin `ledger`: ValueError: refused") as caught:
        asyncio.run(
            sr.SchemaRouter.from_url("ledger://a", kind="ledger", options={"broken": 1}, trusted_headers=headers)
        )
    assert "very-secret-token" not in str(caught.value)


def test_a_decision_backend_picks_from_the_menu(tmp_path: Path) -> None:
    router = configured(tmp_path, LEDGER + 'decision = { plugin = "fixed", options = { route = "books.audit" } }')
    [call] = router.plan("get the balance").calls
    assert call.explanation and (call.endpoint, call.explanation.candidate_selection) == ("audit", "decision_backend")
    assert (calls(), router.inspect().planner.decision_backend) == ([["books.balance", "books.audit"]], "fixed")


def test_a_decision_backend_cannot_pick_what_is_not_on_the_menu(tmp_path: Path) -> None:
    backend = 'decision = { plugin = "fixed", options = { route = "books.close" } }\npolicy.destructive = "allow"'
    plan = configured(tmp_path, LEDGER + backend).plan("get the balance")
    assert plan.calls[0].endpoint == "balance" and "ignored" in plan.warnings[-1]


@pytest.mark.parametrize(("written", "cause"), [('plugin = "absent"', "install it"), ('model = "m"', "give either")])
def test_a_wrong_decision_table_says_what_to_do(tmp_path: Path, written: str, cause: str) -> None:
    with pytest.raises(sr.RegistrationError, match=cause):
        configured(tmp_path, f"[decision]\n{written}")


def test_the_command_says_that_it_cannot_load_a_backend_plugin(tmp_path: Path) -> None:
    (tmp_path / "schemarouter.toml").write_text('decision.plugin = "fixed"')
    command = [sys.executable, "-m", "schemarouter", "-c", str(tmp_path), "ask", "balance"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode and "SchemaRouter.from_config" in done.stderr


def test_the_manuals_plugin_works(tmp_path: Path) -> None:
    section = (Path(__file__).parents[2] / "docs/python.md").read_text("utf-8").partition("## Plugins")[2]
    _, code, configuration = re.findall(r"```\w+\n(.*?)```", section, re.DOTALL)
    (tmp_path / "site/ledger_plugin.py").write_text(code)
    assert configured(tmp_path, configuration).invoke("get the balance")[0].data == 250
