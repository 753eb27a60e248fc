"""Thirty visitors on one real server, on 127.0.0.1, each moving a slider every 10 seconds.

A visitor is a websocket client that sends what a browser sends, so the server does all of its usual work but no
browsers compete with it for the cores. Every round is bounded and ends by itself.

Run: python benchmarks/classroom.py [--visitors 30] [--seconds 180] [--rounds structure]     (needs the bench extra)
"""

import argparse
import asyncio
import json
import random
import re
import time
from collections.abc import Awaitable, Callable, Iterator
from typing import Any

import numpy as np
import psutil
from common import hardware, print_table, server
from tornado.httpclient import AsyncHTTPClient
from tornado.websocket import websocket_connect

PERIOD = 10
LARGEST = "?n=1500&l=50000&kmax=10&restarts=10"
SWEEP = "?page=phase&replicates=20"
SAMPLED = "?markers=microsatellites&l=15&model=structure"
SAMPLERS = 5
ROUNDS = ("class", "heavy", "structure")
FAREWELL = 25  # seconds within which the server forgets a closed tab


def models(node: Any) -> Iterator[dict[str, Any]]:
    if isinstance(node, dict) and "attributes" in node:
        yield node
    for child in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        yield from models(child)


class Visitor:
    def __init__(self) -> None:
        self.verdict = self.status = ""
        self.errors = self.sent = 0
        self.news = asyncio.Event()

    async def arrive(self, url: str) -> "Visitor":
        page = (await AsyncHTTPClient().fetch(url, request_timeout=120)).body.decode()
        (token,) = re.findall(r'"token":\s*"([^"]+)"', page)
        address = url.partition("?")[0].replace("http", "ws") + "ws"
        self.socket = await websocket_connect(address, subprotocols=["bokeh", token])
        self.socket.protocol.set_nodelay(True)  # as browsers do
        await self.socket.read_message()  # the server's greeting
        await self.send("PULL-DOC-REQ", {})
        while not str(text := await self.socket.read_message()).startswith('{"doc"'):
            assert text is not None, "the server closed the connection"
        self.form = next(
            model["id"]
            for model in models(json.loads(str(text)))
            if "data-name=" in str(model["attributes"].get("data", {}).get("attributes", {}).get("content"))
        )
        await self.event("document_ready", [])
        self.listening = asyncio.create_task(self.listen())
        return self

    async def send(self, kind: str, content: object) -> None:
        for part in ({"msgid": str(random.random()), "msgtype": kind}, {}, content):
            await self.socket.write_message(json.dumps(part))

    async def event(self, name: str, entries: list[Any]) -> None:
        data = {"type": "event", "name": name, "values": {"type": "map", "entries": entries}}
        await self.send("PATCH-DOC", {"events": [{"kind": "MessageSent", "msg_type": "bokeh_event", "msg_data": data}]})

    async def listen(self) -> None:
        while (text := await self.socket.read_message()) is not None:
            if isinstance(text, str):
                self.errors += bool(re.search(r'"ERROR"|status failed|unexpected', text))
                if found := re.search(r'class=\\"verdict (?:right|wrong)\\".*?</p>', text):
                    self.verdict = found[0]
                if found := re.search(r'class=\\"status (\w+)', text):
                    self.status = found[1]
                self.news.set()

    async def set_f_root(self, value: float) -> None:
        self.sent += 1
        entries = [["name", "f_root"], ["text", str(value)], ["count", self.sent]]
        await self.event("data_event", [["model", {"id": self.form}], ["data", {"type": "map", "entries": entries}]])

    async def resample(self, rng: random.Random) -> float:
        """With STRUCTURE: set a new F_root, and return the seconds until the first of Evanno's picks for it."""
        start = time.perf_counter()
        await self.set_f_root(rng.uniform(0.005, 0.2))
        async with asyncio.timeout(60):
            for sampled in (False, True):  # the quick pass comes first
                while ("Evanno" in self.verdict) != sampled:
                    self.news.clear()
                    await self.news.wait()
        return time.perf_counter() - start

    async def move(self, rng: random.Random) -> float:
        """Set F_root to a value that nobody has asked for, and return the seconds until its verdict comes."""
        ratio = rng.choice([r for r in range(10, 400) if f"= {r / 100:.2f} is" not in self.verdict]) / 100
        self.expected, start = f"= {ratio:.2f} is", time.perf_counter()
        await self.set_f_root((ratio + rng.uniform(-0.004, 0.004)) * 0.05)
        async with asyncio.timeout(60):
            while self.expected not in self.verdict:
                self.news.clear()
                await self.news.wait()
        return time.perf_counter() - start


async def lesson(url: str, count: int, seconds: float, period: float, others: list[str], seed: int) -> dict[str, Any]:
    rng = random.Random(seed)
    visitors = [await Visitor().arrive(url) for _ in range(count - len(others))]
    heavy = [await Visitor().arrive(f"{url}{query}&seed={seed}&sweep_seed={seed}") for query in others]
    times: list[float] = []
    firsts: list[float] = []

    async def take_part(move: Callable[[random.Random], Awaitable[float]], record: list[float]) -> None:
        due = time.perf_counter() + rng.uniform(0, period)
        for _ in range(int(seconds / period)):
            await asyncio.sleep(due - time.perf_counter())
            record.append(await move(rng))
            due += period

    samplers = [visitor for visitor, query in zip(heavy, others, strict=True) if query == SAMPLED]
    await asyncio.gather(
        *(take_part(each.move, times) for each in visitors), *(take_part(each.resample, firsts) for each in samplers)
    )
    await asyncio.sleep(5)
    outcome = {
        "times": times,
        "first": f"{np.median(firsts):.1f} s" if firsts else "",
        "errors": sum(visitor.errors + visitor.listening.done() for visitor in visitors + heavy),
        "right": f"{sum(v.status == 'final' and v.expected in v.verdict for v in visitors)} of {len(visitors)}",
        "busy": sum(visitor.status == "working" for visitor in heavy),
    }
    for visitor in visitors + heavy:
        visitor.socket.close()
    await asyncio.sleep(FAREWELL)
    return outcome


async def main(visitors: int, seconds: float, rounds: list[str]) -> None:
    print(hardware(), end="\n\n")
    others = {
        "class": [(f"{visitors} visitors", [])],
        "heavy": [("… one at the largest settings, one sweeping", [LARGEST, SWEEP])] * 2,
        "structure": [(f"… {SAMPLERS} of them running STRUCTURE", [SAMPLED] * SAMPLERS)],
    }
    plans = [("one visitor", 1, min(seconds, 30), 1, [])]
    plans += [(title, visitors, seconds, PERIOD, links) for name in rounds for title, links in others[name]]
    rows, lone = [], 0.0
    with server() as (url, process):
        await asyncio.sleep(5)
        for seed, (title, *plan) in enumerate(plans):
            outcome = await lesson(url, *plan, seed)
            median, high = 1000 * np.percentile(outcome["times"], [50, 95])
            lone = lone or high
            memory = psutil.Process(process.pid).memory_info().rss / 2**20
            figures = (f"{median:.0f} ms", f"{high:.0f} ms", f"{high / lone:.1f}")
            rows.append(
                (title, *figures, *(outcome[name] for name in ("errors", "right", "busy", "first")), f"{memory:.0f} MB")
            )
    header = ("Round", "median", "95th percentile", "× lone", "errors", "ended on own result", "long jobs running")
    print_table((*header, "STRUCTURE's first ΔK", "memory afterwards"), rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--visitors", type=int, default=30, choices=range(6, 101), metavar="6…100")
    parser.add_argument("--seconds", type=int, default=180, choices=range(10, 601), metavar="10…600")
    parser.add_argument("--rounds", nargs="+", default=ROUNDS, choices=ROUNDS, help="after the lone visitor's")
    asyncio.run(main(**vars(parser.parse_args())))
