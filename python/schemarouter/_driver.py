"""Drives the engine's jobs.

Everything above this module is written once, as coroutines that take a `Driver`. Those of `Blocking` never suspend,
so `complete` can run them without an event loop.
"""

import asyncio
import inspect
import queue
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Coroutine
from functools import partial
from typing import Any, Protocol, TypeVar

from pydantic_core import PydanticSerializationError, from_json, to_json

from ._native import Engine, Job
from .errors import SchemaValidationError, error_for

T = TypeVar("T")
Json = dict[str, Any]


class Listener(Protocol):
    """Hears what a job says on its way."""

    def hear(self, event: Json) -> None: ...

    async def answer(self, question: Json) -> tuple[str, str]: ...


class Driver(ABC):
    """One way to wait for the engine and for the program's own functions."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    @abstractmethod
    async def perform(self, operation: str, body: object, listener: Listener | None = None) -> Any:
        """The outcome of one of the engine's operations."""

    @abstractmethod
    async def call(self, function: Callable[..., Any], *arguments: object, offload: bool = False) -> Any:
        """The result of a function that may be sync or async. `offload` keeps a sync one off the event loop."""

    def _start(self, operation: str, body: object, wake: Callable[[], object], *, background: bool) -> Job:
        try:
            return self._engine.start(to_json({operation: body}).decode(), background, wake)
        except PydanticSerializationError as error:
            raise SchemaValidationError(f"the request is not JSON: {error}") from error


class Blocking(Driver):
    """Works on the calling thread."""

    async def perform(self, operation: str, body: object, listener: Listener | None = None) -> Any:
        bell: queue.SimpleQueue[None] = queue.SimpleQueue()
        job = self._start(operation, body, partial(bell.put, None), background=False)
        try:
            while True:
                questions, end = _poll(job, listener)
                if end:
                    return _outcome(end)
                for question in questions:
                    await _respond(job, listener, question)
                bell.get()
        finally:
            job.cancel()

    async def call(self, function: Callable[..., Any], *arguments: object, offload: bool = False) -> Any:
        result = function(*arguments)
        return asyncio.run(_awaited(result)) if inspect.isawaitable(result) else result


class Concurrent(Driver):
    """Works on the engine's threads, and runs the program's functions as tasks of the running loop."""

    async def perform(self, operation: str, body: object, listener: Listener | None = None) -> Any:
        loop, bell = asyncio.get_running_loop(), asyncio.Event()
        job = self._start(operation, body, partial(loop.call_soon_threadsafe, bell.set), background=True)
        tasks: list[asyncio.Task[None]] = []
        try:
            while True:
                bell.clear()
                # A function that was cancelled from within never responds, so that must end the request.
                for task in tasks:
                    if task.done():
                        task.result()
                questions, end = _poll(job, listener)
                if end:
                    return _outcome(end)
                for question in questions:
                    tasks.append(loop.create_task(_respond(job, listener, question)))
                    tasks[-1].add_done_callback(lambda _: bell.set())
                await bell.wait()
        finally:
            job.cancel()
            if unfinished := [task for task in tasks if task.cancel()]:
                await asyncio.wait(unfinished)

    async def call(self, function: Callable[..., Any], *arguments: object, offload: bool = False) -> Any:
        result = await asyncio.to_thread(function, *arguments) if offload else function(*arguments)
        return await result if inspect.isawaitable(result) else result


def complete(work: Coroutine[Any, Any, T]) -> T:
    """The result of a coroutine that only waits through a `Blocking` driver."""
    try:
        work.send(None)
    except StopIteration as done:
        result: T = done.value
        return result
    work.close()
    raise RuntimeError("a blocking call tried to suspend")


def has_running_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


def forbid_running_loop(name: str) -> None:
    """Raises where a blocking call would stall an event loop."""
    if has_running_loop():
        raise RuntimeError(f"`{name}` would block the running event loop; use `a{name}`")


def _poll(job: Job, listener: Listener | None) -> tuple[list[Json], Json | None]:
    questions = []
    for message in from_json(job.poll()):
        if message["type"] in ("done", "failed"):
            return [], message
        if message["type"] != "event":
            questions.append(message)
        elif listener:
            listener.hear(message["event"])
    return questions, None


async def _respond(job: Job, listener: Listener | None, question: Json) -> None:
    verdict, text = await listener.answer(question) if listener else ("error", "nobody is there to ask")
    job.respond(question["id"], verdict, text)


def _outcome(end: Json) -> Any:
    if end["type"] == "failed":
        raise error_for(end["problem"]["kind"], end["problem"]["message"])
    return end["value"]


async def _awaited(awaitable: Awaitable[T]) -> T:
    return await awaitable
