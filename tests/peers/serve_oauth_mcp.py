"""FastMCP with its own OAuth provider, over TLS: serve_oauth_mcp.py PORT CERTIFICATE. A test steers it by /scene."""

import sys

import uvicorn
from fastmcp import FastMCP
from fastmcp.exceptions import ToolError
from fastmcp.server.auth.auth import ClientRegistrationOptions
from fastmcp.server.auth.providers.in_memory import InMemoryOAuthProvider
from fastmcp.server.dependencies import get_access_token
from mcp.server.auth.provider import AuthorizeError
from mcp.shared.auth import OAuthClientInformationFull
from starlette.responses import JSONResponse, Response

port, certificate = int(sys.argv[1]), sys.argv[2]
scene = {}
grants = []


class Provider(InMemoryOAuthProvider):
    async def register_client(self, client):
        if scene.get("confidential"):
            client.client_secret, client.token_endpoint_auth_method = "issued-secret", "client_secret_basic"
        await super().register_client(client)

    async def authorize(self, client, params):
        if scene.get("decline"):
            raise AuthorizeError("access_denied", "the user said no")
        return await super().authorize(client, params)

    async def exchange_authorization_code(self, *request):
        return granted("code", await super().exchange_authorization_code(*request))

    async def exchange_refresh_token(self, *request):
        # As at most providers, a refresh token works once, and earlier access tokens stay good.
        earlier = dict(self.access_tokens)
        token = await super().exchange_refresh_token(*request)
        self.access_tokens |= earlier
        return granted("refresh", token)


def granted(how, token):
    """Only the client is told of a short lifetime, so a slow machine cannot make a token expire in flight."""
    grants.append({"by": how, "access": token.access_token, "refresh": token.refresh_token})
    return token.model_copy(update={"expires_in": scene.get("lifetime", 3600)})


provider = Provider(
    base_url=f"https://127.0.0.1:{port}",
    client_registration_options=ClientRegistrationOptions(enabled=True, default_scopes=["read"]),
    required_scopes=["read"],
)
server = FastMCP("tracker", auth=provider)


@server.tool
def whoami(fail: bool = False) -> dict[str, str]:
    """Echo the caller's token, as a careless server might."""
    token = get_access_token()
    if fail:
        raise ToolError(f"no luck with {token.token}")
    return {"client": token.client_id, "token": token.token, "scopes": " ".join(token.scopes)}


@server.custom_route("/scene", ["POST"])
async def set_scene(request):
    changes = await request.json()
    if changes.pop("reset", False):
        scene.clear()
        grants.clear()
    for kind in changes.pop("forget", []):
        getattr(provider, f"{kind}_tokens").clear()
    if client := changes.pop("register", None):
        await provider.register_client(OAuthClientInformationFull(**client))
    scene.update(changes)
    return JSONResponse(grants)


inner = server.http_app()


async def app(scope, receive, send):
    """`answers` gives a status and headers in place of the server's own, for the paths that start so."""
    for start, (status, headers) in scene.get("answers", {}).items():
        if scope.get("path", "").startswith(start):
            return await Response(status_code=status, headers=headers)(scope, receive, send)
    return await inner(scope, receive, send)


uvicorn.run(app, host="127.0.0.1", port=port, ssl_certfile=certificate, timeout_graceful_shutdown=1)
