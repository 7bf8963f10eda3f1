"""`schemarouter login` against FastMCP's OAuth provider, on TLS from a private authority. urllib is the browser."""

import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from cli import only_result
from gateway import SETTINGS, Gateway, eventually
from servers import HOST, Recorder, free_port
from sign_in import Steered, everything_written

CURE = "schemarouter login tracker"


@pytest.fixture(scope="module")
def server(authority):
    with Steered("serve_oauth_mcp.py", authority=authority) as server:
        yield server


@pytest.fixture(autouse=True)
def configure(project, server, authority):
    def with_settings(*more):
        source = f'[sources.tracker]\nkind = "mcp"\nurl = "{server.url}/mcp"\nca_file = "{authority.file}"'
        rest = '[routes."tracker.whoami"]\neffect = "read"\n[trace]\nfile = "traces.jsonl"\nvalues = true'
        project.configure(source, 'timeout = "100s"', *more, rest, SETTINGS)

    server.scene(reset=True)
    with_settings()
    return with_settings


def sign_in(project, server, *flags):
    assert project.login("tracker", server.browser, *flags)[0] == {"status": "ok"}


def whoami(project):
    return only_result(project.call("tracker.whoami"))["data"]


def grants(server):
    return [grant["by"] for grant in server.scene()]


def test_until_then_the_source_is_unbound_and_says_how_to_sign_in(project):
    (source,) = project.json("inspect")["sources"]
    refusal = project.call("tracker.whoami")

    assert (source["health"], refusal["error"]["kind"]) == ("unbound", "unbound")
    assert CURE in source["unbound"]
    assert CURE in refusal["error"]["message"]


def test_later_calls_use_the_token_which_only_its_own_file_holds(project, server):
    sign_in(project, server)
    assert whoami(project)["token"] == "[redacted]"
    runs = [project.run("call", "tracker.whoami", "--args", '{"fail": true}'), project.run("inspect")]
    runs += [project.run("lock"), project.run("snapshot", str(project.folder / "snapshot.json"))]

    (grant,), (file,) = server.scene(), project.folder.glob("data/tokens/*.json")
    elsewhere = "".join(run.stdout + run.stderr for run in runs) + everything_written(project, file)
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert "no luck with [redacted]" in elsewhere
    for token in (grant["access"], grant["refresh"]):
        assert token in file.read_text()
        assert token not in elsewhere


def test_a_token_is_renewed_when_it_is_due(project, server):
    server.scene(lifetime=1)
    sign_in(project, server)
    server.scene(lifetime=3600)

    eventually(lambda: whoami(project) and len(grants(server)) > 1)
    whoami(project)

    assert grants(server) == ["code", "refresh"]


@pytest.mark.parametrize("confidential", [False, True], ids=["public", "registered with a secret"])
def test_a_token_that_is_turned_down_is_renewed_each_time(project, server, confidential):
    server.scene(confidential=confidential)
    sign_in(project, server)

    for _ in range(2):
        server.scene(forget=["access"])
        whoami(project)

    assert grants(server) == ["code", "refresh", "refresh"]


def test_processes_that_renew_at_once_do_not_spend_one_refresh_token_twice(project, server):
    server.scene(lifetime=0)
    sign_in(project, server)

    with ThreadPoolExecutor(4) as pool:
        assert len({found["client"] for found in pool.map(whoami, [project] * 4)}) == 1


@pytest.mark.parametrize("secret", [None, "local-only-5"], ids=["public", "confidential"])
def test_a_client_that_was_registered_by_hand_comes_back_on_its_own_port(project, server, configure, secret):
    port, method = free_port(), "client_secret_basic" if secret else "none"
    client = {"client_id": "desk", "client_secret": secret, "token_endpoint_auth_method": method, "scope": "read"}
    server.scene(register=client | {"redirect_uris": [f"http://{HOST}:{port}/callback"]})
    configure('auth.client_id = "desk"', f'auth.client_secret = "{secret}"' if secret else "")

    sign_in(project, server, "--port", str(port))
    server.scene(forget=["access"])

    assert (whoami(project)["client"], grants(server)) == ("desk", ["code", "refresh"])


def test_a_further_scope_is_asked_for(project, server):
    sign_in(project, server, "--scope", "admin")

    assert whoami(project)["scopes"] == "read admin"


def test_an_address_that_redirects_within_its_origin_works(project, server):
    project.configure(project.config.read_text().replace('/mcp"', '/mcp/"'))
    sign_in(project, server)

    assert whoami(project)["token"] == "[redacted]"


def test_a_configured_credential_is_sent_in_place_of_the_token(project, server, configure):
    sign_in(project, server)
    configure('auth.bearer = "local-only-6"')

    assert "401: check the source's `auth`" in project.call("tracker.whoami")["error"]["message"]
    assert "in place of the token" in project.json("login", "tracker")["error"]["message"]


def test_a_declined_sign_in_says_so_and_keeps_nothing(project, server):
    server.scene(decline=True)

    output, page = project.login("tracker", server.browser)

    assert "access_denied: the user said no" in output["error"]["message"]
    assert "failed" in page
    assert not list(project.folder.glob("data/tokens/*.json"))


def test_a_running_gateway_takes_up_a_sign_in_and_asks_again_once_it_is_revoked(project, server, configure):
    configure('cooldown = "100ms"')
    with Gateway(project) as gateway:

        def call():
            return gateway.post("call", route="tracker.whoami")

        for _ in range(2):
            assert CURE in call()["error"]["message"]
            sign_in(project, server)
            eventually(lambda: call()["status"] == "ok")
            server.scene(forget=["access", "refresh"])


@pytest.mark.parametrize(
    ("answers", "kind"),
    [
        ({"/token": [503, {}]}, "unavailable"),
        ({"/.well-known": [503, {}], "/mcp": [503, {}]}, "unavailable"),
        ({"/.well-known": [404, {}], "/mcp": [404, {}]}, "source"),
    ],
)
def test_an_outage_does_not_cost_the_sign_in(project, server, answers, kind):
    sign_in(project, server)
    server.scene(forget=["access"], answers=answers)
    assert project.call("tracker.whoami")["error"]["kind"] == kind

    server.scene(answers={})

    assert whoami(project)["token"] == "[redacted]"


def test_a_missing_scope_is_named_and_is_no_outage(project, server):
    sign_in(project, server)
    server.scene(answers={"/mcp": [403, {"WWW-Authenticate": 'Bearer error="insufficient_scope", scope="admin"'}]})

    error = project.call("tracker.whoami")["error"]

    assert error["kind"] != "unavailable"
    assert "`admin`" in error["message"]


@pytest.mark.parametrize("path", ["/mcp", "/token"])
def test_a_redirect_takes_no_token_to_another_origin(project, server, path):
    sign_in(project, server)
    with Recorder(lambda _: (404, {}, b"")) as elsewhere:
        server.scene(forget=["access"], answers={path: [307, {"Location": elsewhere.url + path}]})

        assert project.call("tracker.whoami")["status"] == "failed"
        assert elsewhere.requests == []


def test_a_token_does_not_follow_its_source_to_a_new_address(project, server):
    sign_in(project, server)
    with Recorder(lambda _: (404, {}, b"")) as elsewhere:
        project.configure(project.config.read_text().replace(server.url, elsewhere.url))

        assert project.call("tracker.whoami")["status"] == "failed"
        assert {request.headers["Authorization"] for request in elsewhere.requests} == {None}


def test_signing_in_and_calling_go_through_the_proxy(project, server, configure, forward_proxy):
    configure(f'proxy = "{forward_proxy.url}"')
    tunnel = f"CONNECT {HOST}:{server.port}"

    with forward_proxy.carrying(tunnel):
        sign_in(project, server)
    with forward_proxy.carrying(tunnel):
        whoami(project)


@pytest.mark.parametrize("command", [["login", "tracker"], ["call", "tracker.whoami"]])
def test_without_the_authority_the_server_is_refused(project, server, command):
    project.configure(f'[sources.tracker]\nkind = "mcp"\nurl = "{server.url}/mcp"')

    assert "trust its issuer with `ca_file`" in project.json(*command)["error"]["message"]


@pytest.mark.parametrize("command", [["login", "tracker"], ["call", "tracker.whoami"]])
def test_an_address_where_nothing_listens_gives_the_cause(project, command):
    project.configure(f'[sources.tracker]\nkind = "mcp"\nurl = "http://{HOST}:{free_port()}/mcp"')

    assert "Connection refused" in project.json(*command)["error"]["message"]


def test_an_unset_variable_is_named_before_anything_is_asked(project):
    project.configure('[sources.tracker]\nkind = "mcp"\nurl = "${TRACKER_URL}"')

    assert "TRACKER_URL" in project.json("login", "tracker")["error"]["message"]
