import asyncio
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from shop import CREATE, WEATHER, Shop

import schemarouter as sr


def test_a_batch_keeps_its_order_and_its_exceptions(shop: Shop) -> None:
    router = shop.router()
    first, second = router.batch([CREATE, WEATHER], return_exceptions=True)
    assert isinstance(first, sr.PolicyViolationError)
    assert second == router.invoke(WEATHER)
    with pytest.raises(sr.PolicyViolationError):
        asyncio.run(router.abatch([WEATHER, CREATE]))
    with pytest.raises(ValueError, match="max_batch_size"):
        router.with_config({"max_batch_size": 1}).batch([WEATHER, WEATHER])


def test_streams_give_results_and_events_without_payloads(shop: Shop) -> None:
    router = shop.router()
    assert list(router.stream(WEATHER)) == router.invoke(WEATHER)

    async def collect() -> list[sr.RunEvent]:
        return [event async for event in router.astream_events(WEATHER)]

    events = asyncio.run(collect())
    assert [event.event for event in events] == ["run.start", "plan.end", "tool.start", "tool.end", "run.end"]
    assert "Oslo" not in str(events)


def test_sync_functions_do_not_block_the_loop() -> None:
    both = threading.Barrier(2, timeout=10)

    def meet() -> int:
        return both.wait()

    router = sr.SchemaRouter()
    router.add_callable(meet)

    async def twice() -> set[int]:
        return {it.data for it in await asyncio.gather(router.acall("meet", "call"), router.acall("meet", "call"))}

    assert asyncio.run(twice()) == {0, 1}


def test_cancellation_and_the_time_budget_reach_the_tool() -> None:
    async def scenario() -> list[str]:
        started, ends = asyncio.Event(), []

        async def wait() -> None:
            started.set()
            try:
                await asyncio.sleep(60)
            finally:
                ends.append("stopped")

        router = sr.SchemaRouter()
        task = asyncio.create_task(router.acall(router.add_callable(wait, read_only=True), "call"))
        await started.wait()
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        with pytest.raises(sr.ExecutionBudgetExceededError):
            await router.acall("wait", "call", config={"budget": {"max_elapsed_seconds": 0.5}})
        return list(ends)

    assert asyncio.run(scenario()) == ["stopped", "stopped"]


def test_ctrl_c_interrupts_a_call() -> None:
    def slow() -> None:
        signal.raise_signal(signal.SIGINT)
        time.sleep(60)

    router = sr.SchemaRouter()
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            router.call(router.add_callable(slow), "call")
    finally:
        signal.signal(signal.SIGINT, earlier)


def test_blocking_inside_a_loop_is_refused(shop: Shop) -> None:
    async def blocks() -> None:
        shop.router().invoke(WEATHER)

    with pytest.raises(RuntimeError, match="ainvoke"):
        asyncio.run(blocks())


def test_tools_can_be_added_while_other_threads_use_the_router(shop: Shop) -> None:
    router = shop.router()

    def work(number: int) -> int:
        key = router.add_callable(lambda: number, name=f"counter_{number}")
        assert router.retrieve("counter", k=100).candidates
        return int(router.call(key, "call").data)

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, range(60))) == list(range(60))
