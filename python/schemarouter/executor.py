"""Which tools can be called."""

from ._catalogue import Catalogue
from ._driver import Driver
from ._routes import Invoker


class Executor:
    """The bindings of one router."""

    def __init__(self, catalogue: Catalogue, driver: Driver) -> None:
        self._catalogue = catalogue
        self._driver = driver

    def bind(self, tool_key: str, invoker: Invoker, *, offload_sync: bool = False) -> None:
        """Gives a tool, as its contract now stands, the means to be called."""
        self._catalogue.bind(tool_key, invoker, offload=offload_sync)

    def binding_states(self) -> dict[str, str]:
        """`ready`, `unbound` or `stale`, by tool key."""
        healths: dict[str, set[str]] = {}
        for tool, _, health in self._driver.now("health", {}):
            healths.setdefault(tool, set()).add(health)

        def state(key: str) -> str:
            if entry := self._catalogue.own.get(key):
                return entry.binding_state
            own = healths.get(key, set())
            return "stale" if "stale" in own else "ready" if own - {"unbound"} else "unbound"

        return {key: state(key) for key in self._catalogue.registry.keys()}  # noqa: SIM118
