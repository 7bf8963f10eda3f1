"""Configured credentials, certificates and proxies, against FastAPI's security schemes and Authlib's OAuth server."""

import base64
import json
import os
from contextlib import contextmanager

import pytest

from cli import only_result
from gateway import SETTINGS, Gateway, eventually
from servers import HOST, free_port
from sign_in import PROXY_PASSWORD, Steered, everything_written

SECRET = "l0cal/only+8=%41:&x"
KEY = 'auth.api_key = "${SECRET}"'
CREDENTIALS = {
    "header": KEY,
    "query": KEY,
    "cookie": KEY,
    "basic": 'auth = { username = "ann", password = "${SECRET}" }',
    "bearer": 'auth.bearer = "${SECRET}"',
    "oauth": 'auth = { client_id = "client_secret_basic", client_secret = "${SECRET}", scopes = ["read", "list"] }',
}


@contextmanager
def guarded_api(authority=None):
    port = free_port()
    with Steered("serve_guarded_api.py", port, authority=authority, env={**os.environ, "SECRET": SECRET}) as server:
        server.issuer = server.url.replace(str(server.port), str(port))
        yield server


@pytest.fixture(scope="module")
def plain():
    with guarded_api() as server:
        yield server


@pytest.fixture(scope="module")
def secure(authority):
    with guarded_api(authority) as server:
        yield server


@pytest.fixture
def api(project, plain):
    """Configure the API from its own document, which names a token URL on another origin."""

    def configure(*more, server=plain):
        source = f'[sources.api]\nkind = "openapi"\nspec = "{server.url}/openapi.json"\ntimeout = "100s"'
        return project.configure(source, f'allow_origins = ["{server.issuer}"]', *more, SETTINGS)

    project.env["SECRET"] = SECRET
    plain.scene(lifetime=3600, issued=[], revoked=[], refusals=0)
    return configure


@pytest.mark.parametrize("scheme", CREDENTIALS)
def test_a_credential_goes_where_the_document_says_beside_a_cookie_argument(project, api, scheme):
    api(CREDENTIALS[scheme])

    assert only_result(project.call(f"api.{scheme}", {"theme": "dark"}))["data"] == {"by": scheme, "theme": "dark"}


@pytest.mark.parametrize(
    ("scheme", "key"), [("query", "api_key"), ("basic", "username"), ("bearer", "bearer"), ("oauth", "client_id")]
)
def test_a_missing_credential_leaves_the_route_unbound_and_is_named(project, api, scheme, key):
    api()
    unconfigured = project.call(f"api.{scheme}")["error"]
    api(CREDENTIALS[scheme]).env.pop("SECRET")
    unset = project.call(f"api.{scheme}")["error"]

    assert (unconfigured["kind"], unset["kind"]) == ("unbound", "unbound")
    assert f"auth = {{ {key} =" in unconfigured["message"]
    assert "SECRET" in unset["message"]


@pytest.mark.parametrize("scheme", CREDENTIALS)
def test_a_wrong_credential_fails_and_is_shown_nowhere(project, api, scheme):
    api(CREDENTIALS[scheme], '[trace]\nfile = "traces.jsonl"\nvalues = true').env["SECRET"] = "planted/wrong+1"

    output = project.call(f"api.{scheme}")

    assert output["error"]["kind"] == "upstream"
    assert "401" in output["error"]["message"]
    assert "planted" not in json.dumps(output) + everything_written(project)


def test_one_key_cannot_stand_for_two(project, api):
    api(KEY)
    refusal = project.call("api.both")["error"]
    api(KEY, 'headers.X-Account = "acme"')

    assert refusal["kind"] == "unbound"
    assert "`X-Account`, `X-Key`" in refusal["message"]
    assert only_result(project.call("api.both"))["data"]["by"] == "both"


def test_a_token_url_on_another_origin_is_used_only_once_it_is_configured(project, api, plain):
    source = f'[sources.api]\nkind = "openapi"\nspec = "{plain.url}/openapi.json"'
    project.configure(source, CREDENTIALS["oauth"])
    assert "token_url" in project.call("api.oauth")["error"]["message"]
    assert plain.scene()["issued"] == []

    project.configure(source, CREDENTIALS["oauth"].replace(" }", f', token_url = "{plain.issuer}/token" }}'))
    assert only_result(project.call("api.oauth"))["data"]["by"] == "oauth"


def test_an_issuer_that_wants_the_secret_in_the_form_gets_it_there(project, api):
    api(CREDENTIALS["oauth"].replace("client_secret_basic", "client_secret_post"))

    assert only_result(project.call("api.oauth"))["data"]["by"] == "oauth"


@pytest.fixture(params=["api.oauth", "tools.hello"])
def client_call(request, project, api, plain):
    """A call with client credentials, in one running process, to the API or to an MCP server."""
    auth = CREDENTIALS["oauth"].replace(" }", f', token_url = "{plain.issuer}/token" }}')
    if request.param == "api.oauth":
        api(auth)
    else:
        source = f'[sources.tools]\nkind = "mcp"\nurl = "{plain.url}/tools/mcp"\ntimeout = "100s"'
        project.configure(source, auth, '[policy]\nunclassified = "allow"', SETTINGS)

    @contextmanager
    def running():
        with Gateway(project) as gateway:
            yield lambda: only_result(gateway.post("call", route=request.param))

    return running


def test_a_token_is_kept_until_it_is_revoked(plain, client_call):
    with client_call() as call:
        assert call() and call()
        (first,) = plain.scene()["issued"]
        plain.scene(revoked=[first])

        assert call() and call()
        assert len(plain.scene()["issued"]) == 2


def test_a_token_is_renewed_before_the_server_has_to_refuse_it(plain, client_call):
    plain.scene(lifetime=1)
    with client_call() as call:
        call()
        earlier = len(plain.scene()["issued"])

        eventually(lambda: call() and len(plain.scene()["issued"]) > earlier)
        assert plain.scene()["refusals"] == 0


def test_a_private_authority_is_trusted_only_when_it_is_given(project, api, secure, authority):
    api(CREDENTIALS["oauth"], server=secure)
    assert "trust its issuer with `ca_file`" in project.call("api.oauth")["error"]["message"]

    api(CREDENTIALS["oauth"], f'ca_file = "{authority.file}"', server=secure)
    assert only_result(project.call("api.oauth"))["data"]["by"] == "oauth"


def test_a_certificate_for_another_name_is_refused(project, api, secure, authority):
    api(KEY, f'ca_file = "{authority.file}"', f'base_url = "https://localhost:{secure.port}"', server=secure)

    assert 'not valid for name "localhost"' in project.call("api.header")["error"]["message"]


def test_documents_tokens_and_calls_go_through_a_proxy(project, api, plain, forward_proxy):
    api(CREDENTIALS["oauth"], f'proxy = "{forward_proxy.url}"')

    with forward_proxy.carrying(f"{plain.port}/openapi.json", "/token", f"{plain.port}/oauth"):
        assert only_result(project.call("api.oauth"))["data"]["by"] == "oauth"


def test_tls_is_tunnelled_through_the_environments_proxy(project, api, secure, authority, forward_proxy):
    api(KEY, f'ca_file = "{authority.file}"', server=secure)
    project.env = {name: value for name, value in project.env.items() if not name.lower().endswith("_proxy")}
    project.env["HTTPS_PROXY"] = forward_proxy.url

    with forward_proxy.carrying(f"CONNECT {HOST}:{secure.port}"):
        assert only_result(project.call("api.header"))["data"]["by"] == "header"


@pytest.mark.parametrize("fault", ["password", "port"])
def test_a_proxy_that_fails_is_named_and_never_bypassed(project, api, secure, authority, forward_proxy, fault):
    port = free_port() if fault == "port" else forward_proxy.port
    api(KEY, f'ca_file = "{authority.file}"', f'proxy = "http://bob:{PROXY_PASSWORD}@{HOST}:{port}"', server=secure)

    message = project.call("api.header")["error"]["message"]

    assert f"through the proxy http://{HOST}:{port}" in message
    assert PROXY_PASSWORD not in message


def data_url(media_type, content):
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def test_files_and_binary_bodies_arrive_byte_for_byte(project, api):
    api("", '[policy]\nwrites = "allow"')
    content, binary = bytes(range(256)), "application/octet-stream"

    uploaded = only_result(project.call("api.upload", {"scan": data_url("image/png", content), "note": "Größe"}))
    returned = only_result(project.call("api.reverse", {"body": data_url(binary, content)}))

    assert uploaded["data"] == {"note": "Größe", "type": "image/png", "hex": content.hex()}
    assert returned["data"] == data_url(binary, content[::-1])
