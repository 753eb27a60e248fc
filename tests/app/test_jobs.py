import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

from whichk.app.server.jobs import Cache, Runner, Step
from whichk.core import InputError
from whichk.core.runtime.scheduler import REFINING, checkpoint


def play(script):
    """Run `script(runner, shown)` and return what was shown once the runner is idle."""
    shown = []

    async def main():
        runner = Runner(
            asyncio.get_running_loop(),
            lambda change: change(),
            lambda *_: None,
            lambda message: shown.append(f"failed: {message}"),
        )
        await script(runner, shown)
        await asyncio.sleep(0)
        while runner._task:
            await asyncio.wait_for(runner._task, 30)

    with ThreadPoolExecutor(1) as apart:  # the browser tests leave an event loop running on this thread
        apart.submit(asyncio.run, main()).result()
    return shown


def forever(started):
    started.set()
    while True:
        checkpoint()


def test_a_short_pass_finishes_and_then_the_newest_settings_are_taken(monkeypatch):
    monkeypatch.setattr("whichk.app.server.jobs.QUICK_FIT_GRACE", 60)
    started, release = threading.Event(), threading.Event()

    async def script(runner, shown):
        first = Step(lambda: (started.set(), release.wait(30), checkpoint(), "first")[-1], shown.append)
        runner.request(first, Step(lambda: "first, refined", shown.append, REFINING))
        await asyncio.to_thread(started.wait, 30)
        for name in ("second", "third", "last"):
            runner.request(Step(name.strip, shown.append), Step(name.upper, shown.append, REFINING, 0.01))
            await asyncio.sleep(0)
        release.set()

    assert play(script) == ["first", "last", "LAST"]


def test_long_work_is_cancelled_by_new_settings():
    started = threading.Event()

    async def script(runner, shown):
        runner.request(Step(lambda: forever(started), shown.append))
        await asyncio.to_thread(started.wait, 30)
        runner.request(Step(lambda: "new", shown.append))

    assert play(script) == ["new"]


def test_stop_ends_the_work_and_shows_nothing():
    started = threading.Event()

    async def script(runner, shown):
        runner.request(Step(lambda: forever(started), shown.append))
        await asyncio.to_thread(started.wait, 30)
        runner.stop()

    assert play(script) == []


def test_failures_become_messages():
    def refuse():
        raise InputError("Too few.")

    async def script(runner, shown):
        for compute in (refuse, lambda: 1 / 0):
            runner.request(Step(compute, shown.append), Step(lambda: "not reached", shown.append))
            await asyncio.sleep(0)
            await runner._task

    refused, crashed = play(script)
    assert refused == "failed: Too few."
    assert "ZeroDivisionError" in crashed


def test_the_cache_forgets_what_was_used_longest_ago():
    cache = Cache(2)
    for key in "abac":
        cache.get(key, key.upper)
    assert [cache.find(key) for key in "abc"] == ["A", None, "C"]


def test_asking_the_cache_in_vain_pushes_nothing_out():
    cache = Cache(2)
    cache.keep("a", "A")
    assert [cache.find(key) for key in "xyza"] == [None, None, None, "A"]
