"""A router as one node of a graph."""

from collections.abc import Callable, Mapping
from typing import Any

from langchain_core.runnables import RunnableLambda

from .._requests import Config
from ..models.plans import PlanRequest, ToolResult
from ..router import SchemaRouter


def to_langgraph_node(
    router: SchemaRouter,
    *,
    request_key: str = "schemarouter_request",
    query_key: str = "query",
    arguments_key: str = "arguments",
    result_key: str = "schemarouter_results",
    request_factory: Callable[[Any], PlanRequest | Mapping[str, Any] | str] | None = None,
    run_config: Config = None,
    serialize_results: bool = True,
    name: str = "schemarouter",
) -> RunnableLambda[Any, dict[str, Any]]:
    """A node that reads a request, or a query and arguments, from the state, and writes the results to it."""

    def request_in(state: Any) -> PlanRequest | str:
        values = state if isinstance(state, Mapping) else vars(state)
        request = request_factory(state) if request_factory else values.get(request_key)
        if request is not None:
            return request if isinstance(request, str) else PlanRequest.model_validate(request)
        query, arguments = values.get(query_key), values.get(arguments_key)
        if not isinstance(query, str) or not query.strip():
            raise TypeError(f"the state's `{query_key}` must be a non-empty string")
        if arguments is not None and not isinstance(arguments, Mapping):
            raise TypeError(f"the state's `{arguments_key}` must be a mapping")
        return PlanRequest(query=query, arguments=dict(arguments or {}))

    def update(results: list[ToolResult]) -> dict[str, Any]:
        return {result_key: [result.model_dump(mode="json") for result in results] if serialize_results else results}

    def run(state: Any) -> dict[str, Any]:
        return update(router.invoke(request_in(state), config=run_config))

    async def arun(state: Any) -> dict[str, Any]:
        return update(await router.ainvoke(request_in(state), config=run_config))

    return RunnableLambda(run, afunc=arun, name=name)
