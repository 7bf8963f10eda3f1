"""Which tools can be called."""

from ._driver import Blocking, complete
from .registry import InMemoryRegistry, Invoker


class Executor:
    """The bindings of one router."""

    def __init__(self, registry: InMemoryRegistry, driver: Blocking) -> None:
        self._registry = registry
        self._driver = driver

    def bind(self, tool_key: str, invoker: Invoker, *, offload_sync: bool = False) -> None:
        """Gives a tool, as its contract now stands, the means to be called."""
        self._registry._add(self._registry.get(tool_key), invoker, offload=offload_sync, replacing=True)

    def binding_states(self) -> dict[str, str]:
        """`ready`, `unbound` or `stale`, by tool key."""
        healths: dict[str, set[str]] = {}
        for tool, _, health in complete(self._driver.perform("health", {})):
            healths.setdefault(tool, set()).add(health)

        def state(key: str) -> str:
            if key not in self._registry._imported:
                return self._registry._entry(key).binding_state
            own = healths.get(key, set())
            return "stale" if "stale" in own else "ready" if own - {"unbound"} else "unbound"

        return {key: state(key) for key in self._registry.keys()}  # noqa: SIM118
