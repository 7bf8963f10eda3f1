"""An API behind each of FastAPI's security schemes, with Authlib as its OAuth server on another origin.

serve_guarded_api.py PORT TOKEN_PORT [CERTIFICATE]. A test steers it by /scene.
"""

import os
import sys
import threading
from typing import Annotated

import flask
import uvicorn
from authlib.integrations.flask_oauth2 import AuthorizationServer
from authlib.oauth2.rfc6749 import ClientMixin, grants
from fastapi import Body, Cookie, Depends, FastAPI, HTTPException, Request, Response, Security, UploadFile, security
from mcp.server.auth.provider import AccessToken
from mcp.server.auth.settings import AuthSettings
from mcp.server.mcpserver import MCPServer
from werkzeug.serving import make_server

port, token_port, certificate = int(sys.argv[1]), int(sys.argv[2]), [*sys.argv, None][3]
scheme = "https" if certificate else "http"
SECRET = os.environ["SECRET"]
scene = {"lifetime": 3600, "issued": [], "revoked": [], "refusals": 0}


class Client(ClientMixin):
    """Its id is the one way in which it may authenticate."""

    def __init__(self, method):
        self.method = method

    def get_client_id(self):
        return self.method

    def get_allowed_scope(self, scope):
        return scope or ""

    def check_client_secret(self, secret):
        return secret == SECRET

    def check_endpoint_auth_method(self, method, _):
        return method == self.method

    def check_grant_type(self, grant_type):
        return grant_type == "client_credentials"


class ClientCredentials(grants.ClientCredentialsGrant):
    TOKEN_ENDPOINT_AUTH_METHODS = ("client_secret_basic", "client_secret_post")


def keep(token, _):
    """Only the client is told of a short lifetime, so a slow machine cannot make a token expire in flight."""
    token["expires_in"] = scene["lifetime"]
    scene["issued"].append(token)


def live(text):
    found = [token for token in scene["issued"] if token["access_token"] == text and token not in scene["revoked"]]
    scene["refusals"] += not found
    return found[0] if found else None


os.environ["AUTHLIB_INSECURE_TRANSPORT"] = "1"
issuer = flask.Flask("issuer")
authorization = AuthorizationServer(issuer, query_client=Client, save_token=keep)
authorization.register_grant(ClientCredentials)
issuer.post("/token")(authorization.create_token_response)


class Verifier:
    async def verify_token(self, token):
        return live(token) and AccessToken(token=token, client_id="app", scopes=[])


token_url = f"{scheme}://127.0.0.1:{token_port}/token"
settings = AuthSettings(issuer_url=token_url.removesuffix("/token"), resource_server_url=None)
tools = MCPServer("guarded", token_verifier=Verifier(), auth=settings)
tools.tool(name="hello")(lambda: "hello")
mcp = tools.streamable_http_app()
app = FastAPI(lifespan=mcp.router.lifespan_context)
app.mount("/tools", mcp)


def guarded(name, guard, is_right):
    @app.get(f"/{name}", operation_id=name)
    def operation(given: Annotated[object, Depends(guard)], theme: Annotated[str, Cookie()] = "none") -> dict[str, str]:
        if not is_right(given):
            raise HTTPException(401, f"{given} will not do")
        return {"by": name, "theme": theme}


key = security.APIKeyHeader(name="X-Key", scheme_name="key")
account = security.APIKeyHeader(name="X-Account", scheme_name="account")


def both(first: Annotated[str, Security(account)], second: Annotated[str, Security(key)]):
    return first, second


guarded("header", key, SECRET.__eq__)
guarded("query", security.APIKeyQuery(name="key"), SECRET.__eq__)
guarded("cookie", security.APIKeyCookie(name="sid"), SECRET.__eq__)
guarded("both", both, ("acme", SECRET).__eq__)
guarded("basic", security.HTTPBasic(), lambda given: (given.username, given.password) == ("ann", SECRET))
guarded("bearer", security.HTTPBearer(), lambda given: given.credentials == SECRET)
guarded(
    "oauth",
    security.OAuth2(flows={"clientCredentials": {"tokenUrl": token_url, "scopes": {}}}),
    lambda given: (live(given.removeprefix("Bearer ")) or {}).get("scope") == "read list",
)


@app.post("/scans", operation_id="upload")
async def upload(scan: UploadFile, note: Annotated[str, Body()]) -> dict[str, str]:
    return {"note": note, "type": scan.content_type, "hex": (await scan.read()).hex()}


BINARY = {"content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}


@app.put(
    "/reversed",
    operation_id="reverse",
    response_class=Response,
    responses={200: BINARY},
    openapi_extra={"requestBody": BINARY},
)
async def reverse(request: Request):
    return Response((await request.body())[::-1], media_type="application/octet-stream")


@app.post("/scene", include_in_schema=False)
def set_scene(changes: dict):
    scene.update(changes)
    return scene


# FastAPI lists two keys as alternatives, though it wants both.
app.openapi()["paths"]["/both"]["get"]["security"] = [{"account": [], "key": []}]
tokens = make_server("127.0.0.1", token_port, issuer, threaded=True, ssl_context=certificate and (certificate, None))
threading.Thread(target=tokens.serve_forever, daemon=True).start()
uvicorn.run(app, host="127.0.0.1", port=port, ssl_certfile=certificate, timeout_graceful_shutdown=1)
