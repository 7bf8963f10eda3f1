"""Marking routes as up or down, by hand and by probe."""

import asyncio
from collections.abc import Callable
from datetime import datetime, timezone
from typing import Any

from ._driver import Json
from .models.inspection import HealthProbeSnapshot
from .planner import Base


class Health(Base):
    """A router's methods for the health of its routes."""

    _probes: dict[tuple[str, str], tuple[Callable[[], Any], HealthProbeSnapshot]]

    def mark_access_unavailable(self, tool_key: str, endpoint: str, *, cooldown_seconds: float | None = None) -> None:
        """Skips a route until its cooldown is over."""
        seconds = self._catalogue.cooldown if cooldown_seconds is None else cooldown_seconds
        self._blocking.now("mark", self._mark(tool_key, endpoint, seconds))

    def mark_access_available(self, tool_key: str, endpoint: str) -> None:
        self._blocking.now("mark", self._mark(tool_key, endpoint, None))

    def unavailable_access_paths(self) -> tuple[tuple[str, str], ...]:
        healths = self._blocking.now("health", {})
        return tuple((tool, endpoint) for tool, endpoint, health in healths if health == "unavailable")

    def register_health_probe(self, tool_key: str, endpoint: str, probe: Callable[[], Any]) -> None:
        """`probe`, sync or async, says whether a route is up."""
        self._catalogue.route(tool_key, endpoint)
        self._probes[tool_key, endpoint] = probe, HealthProbeSnapshot(tool=tool_key, endpoint=endpoint)

    async def check_health_once(self) -> tuple[HealthProbeSnapshot, ...]:
        """Runs every probe, and marks its route by the outcome. A probe that raises says that the route is down."""

        async def check(probe: Callable[[], Any], snapshot: HealthProbeSnapshot) -> None:
            try:
                is_up, snapshot.last_error_type = await self._concurrent.consult(probe) is True, None
            except Exception as error:
                is_up, snapshot.last_error_type = False, type(error).__name__
            snapshot.status = "healthy" if is_up else "unhealthy"
            snapshot.last_checked_at = datetime.now(timezone.utc)
            seconds = None if is_up else self._catalogue.cooldown
            await self._concurrent.perform(
                "mark", snapshot.model_dump(include={"tool", "endpoint"}) | {"seconds": seconds}
            )

        await asyncio.gather(*(check(*registered) for registered in self._probes.values()))
        return self.health_snapshots()

    def health_snapshots(self) -> tuple[HealthProbeSnapshot, ...]:
        return tuple(snapshot.model_copy() for _, snapshot in self._probes.values())

    def _mark(self, tool_key: str, endpoint: str, seconds: float | None) -> Json:
        self._catalogue.route(tool_key, endpoint)
        return {"tool": tool_key, "endpoint": endpoint, "seconds": seconds}
