"""Shows a LangChain agent's model only the tools that fit the turn."""

from collections.abc import Awaitable, Callable
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.messages import HumanMessage

from .._requests import Config
from ..models.retrieval import CapabilityRetrieval
from ..router import SchemaRouter
from .langchain import to_langchain_tools

_LONGEST_QUERY = 4096


class ToolRetrievalMiddleware(AgentMiddleware[Any, Any]):
    """Gives the agent all of a router's tools, and shows the model the `k` that best fit the last user message.

    The agent's other tools are always shown.
    """

    def __init__(self, router: SchemaRouter, *, k: int = 5, run_config: Config = None) -> None:
        super().__init__()
        self._router, self._k = router.with_config(run_config), k
        self.tools = to_langchain_tools(router, run_config=run_config)
        self._routes = {tool.name: (tool.metadata or {})["schemarouter_route"] for tool in self.tools}

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        query = _query(request)
        return handler(self._narrowed(request, self._router.retrieve_executable(query, k=self._k) if query else None))

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        query = _query(request)
        found = await self._router.aretrieve_executable(query, k=self._k) if query else None
        return await handler(self._narrowed(request, found))

    def _narrowed(self, request: ModelRequest[Any], found: CapabilityRetrieval | None) -> ModelRequest[Any]:
        shown = {None, *(candidate.route_id for candidate in (found.candidates if found else ()))}
        return request.override(
            tools=[it for it in request.tools if self._routes.get(getattr(it, "name", "")) in shown]
        )


def _query(request: ModelRequest[Any]) -> str:
    said = (message.text.strip() for message in reversed(request.messages) if isinstance(message, HumanMessage))
    return next(filter(None, said), "")[-_LONGEST_QUERY:]
