"""The tools that the tests use, each of which notes what reached it."""

import json
from typing import Any

import mcp_server
from pydantic import BaseModel

from schemarouter import PlanRequest, SchemaRouter, schema_tool

WEATHER = PlanRequest(query="current temperature", arguments={"city": "Oslo"})
CREATE = PlanRequest(query="create an order", arguments={"item": "tea"})
DELETE = PlanRequest(query="delete the user", arguments={"user_id": 7})


class Weather(BaseModel):
    city: str
    temperature: float
    humidity: int


class Shop:
    def __init__(self) -> None:
        self.calls: list[tuple[str, object]] = []

    def router(self, **options: Any) -> SchemaRouter:
        @schema_tool(read_only=True)
        def current_weather(city: str) -> Weather:
            """Get the current weather for a city."""
            self.calls.append(("weather", city))
            return Weather(city=city, temperature=20.5, humidity=40)

        @schema_tool(read_only=False)
        async def create_order(item: str, quantity: int = 1) -> dict[str, int]:
            """Create an order."""
            self.calls.append(("create", item))
            return {"quantity": quantity}

        @schema_tool(read_only=False, destructive=True)
        def delete_user(user_id: int) -> bool:
            """Delete a user."""
            self.calls.append(("delete", user_id))
            return True

        router = SchemaRouter(**options)
        router.add_callable(current_weather)
        router.add_callable(create_order)
        router.add_callable(delete_user)
        return router


class PetShop:
    def __init__(self) -> None:
        self.url = ""
        self.server = "/"
        self.is_down = False
        self.requests: list[tuple[str, str]] = []
        self.files: dict[str, object] = {}
        """Replies by path, ahead of its own."""
        self.tokens: list[tuple[str, str | None]] = []
        """The `Authorization` of every request."""

    def answer(self, method: str, path: str, token: str | None, body: bytes) -> tuple[int, object]:
        self.tokens.append((path, token))
        if (file := path.partition("?")[0]) in self.files:
            return 200, self.files[file]
        if path in ("/mcp", "/tools") and method == "POST":
            reply = mcp_server.reply_to(json.loads(body))
            return (200, reply) if reply else (202, None)
        if not path.startswith(("/pets/", "/openapi.json")):
            return 405 if path == "/mcp" else 404, {}
        if path == "/openapi.json":
            return 200, self.document()
        self.requests.append((method, path))
        if self.is_down:
            return 503, {}
        return 200, {"id": 7, "name": "Rex", "weight": 12.5, "note": token or ""}

    def document(self) -> dict[str, Any]:
        types = {"id": "integer", "name": "string", "weight": "number", "note": "string"}
        pet = {"type": "object", "properties": {name: {"type": kind} for name, kind in types.items()}}
        shared = {
            "parameters": [{"name": "petId", "in": "path", "required": True, "schema": {"type": "integer"}}],
            "responses": {"200": {"description": "A pet", "content": {"application/json": {"schema": pet}}}},
        }
        operations = {
            "get": {"operationId": "getPet", "summary": "Get a pet", **shared},
            "delete": {"operationId": "deletePet", "summary": "Delete a pet", **shared},
        }
        return {
            "openapi": "3.1.0",
            "info": {"title": "Pet Shop", "version": "1"},
            "servers": [{"url": self.server}],
            "paths": {"/pets/{petId}": operations},
        }
