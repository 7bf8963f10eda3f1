"""LangChain, LangGraph and LlamaIndex. A framework is imported only when one of its names is asked for."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .langchain import LangChainToolInvoker, to_langchain_tool, to_langchain_tools, tool_from_langchain
    from .langchain_middleware import ToolRetrievalMiddleware
    from .langgraph import to_langgraph_node
    from .llamaindex import (
        LlamaIndexToolInvoker,
        LlamaIndexToolRetriever,
        to_llamaindex_tool,
        to_llamaindex_tools,
        tool_from_llamaindex,
    )

__all__ = [
    "LangChainToolInvoker",
    "LlamaIndexToolInvoker",
    "LlamaIndexToolRetriever",
    "ToolRetrievalMiddleware",
    "to_langchain_tool",
    "to_langchain_tools",
    "to_langgraph_node",
    "to_llamaindex_tool",
    "to_llamaindex_tools",
    "tool_from_langchain",
    "tool_from_llamaindex",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    extra = next((extra for extra in ("langgraph", "llamaindex") if extra in name.lower()), "langchain")
    try:
        module = import_module(".langchain_middleware" if name == "ToolRetrievalMiddleware" else f".{extra}", __name__)
    except ModuleNotFoundError as error:
        raise ImportError(f"`{name}` needs `pip install 'schemarouter-rs[{extra}]'`") from error
    return getattr(module, name)
