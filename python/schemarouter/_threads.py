"""Sync functions off the event loop.

`asyncio.to_thread` takes several turns of the loop, which is far longer than most tools run. Here the caller waits a
moment for the worker, and goes back to the loop only if the function is still running by then.
"""

import asyncio
import atexit
import contextvars
import queue
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

_MOMENT_SECONDS = 0.00025
_MAX_THREADS = 32
_NAME = "schemarouter-tool"


class Bell:
    """Wakes a task from any thread."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self.rung: asyncio.Future[None] = self._loop.create_future()

    def ring(self) -> None:
        # A loop that is closed has nobody to wake.
        with suppress(RuntimeError):
            self._loop.call_soon_threadsafe(self._wake)

    def _wake(self) -> None:
        if not self.rung.done():
            self.rung.set_result(None)


class _Errand:
    result: Any = None
    error: BaseException | None = None
    bell: Bell | None = None
    is_wanted = True

    def __init__(self, function: Callable[..., Any], arguments: tuple[object, ...]) -> None:
        self._function, self._arguments, self._context = function, arguments, contextvars.copy_context()
        self.under_way = threading.Lock()
        self.under_way.acquire()

    def run(self) -> None:
        try:
            if self.is_wanted:
                self.result = self._context.run(self._function, *self._arguments)
        except BaseException as error:
            self.error = error
        _idle.append(None)
        _unfinished.remove(self)
        self.under_way.release()
        if self.bell:
            self.bell.ring()


_errands: queue.SimpleQueue[_Errand] = queue.SimpleQueue()
_unfinished: set[_Errand] = set()
_idle: list[None] = []
"""One item for each worker that has nothing to do."""
_room = threading.Semaphore(_MAX_THREADS)


async def on_a_thread(function: Callable[..., Any], arguments: tuple[object, ...]) -> Any:
    """The function's result. Cancelling withdraws it only if it has not started."""
    try:
        _idle.pop()
    except IndexError:
        if _room.acquire(blocking=False):
            threading.Thread(target=_work, name=_NAME, daemon=True).start()
    errand = _Errand(function, arguments)
    _unfinished.add(errand)
    _errands.put(errand)
    try:
        if not errand.under_way.acquire(True, _MOMENT_SECONDS):
            errand.bell = Bell()
            if errand.under_way.locked():
                await errand.bell.rung
    finally:
        errand.is_wanted = False
    if errand.error is not None:
        raise errand.error
    return errand.result


def _work() -> None:
    while True:
        _errands.get().run()


@atexit.register
def _finish() -> None:
    """A write that is under way must not be cut off by the program's end. A forked child has no workers to wait for."""
    while _unfinished and any(thread.name == _NAME for thread in threading.enumerate()):
        time.sleep(0.01)
