"""The page behind a proxy that holds back every byte, websockets included, as a distant network does."""

import contextlib
import re
import socket
import socketserver
import threading
import time
import zipfile
from queue import SimpleQueue
from urllib.parse import urlsplit

import pytest
from driving import copied, download, press, settled, verdict_says
from playwright.sync_api import expect

from whichk.core import simulate
from whichk.core.io import write_plink

DELAY = 0.2  # seconds, each way


def relay(source, sink):
    """Pieces are read as they come and sent when they are due, so that their delays do not add up."""
    pieces = SimpleQueue()

    def read():
        with contextlib.suppress(OSError):
            while piece := source.recv(1 << 16):
                pieces.put((time.monotonic() + DELAY, piece))
        pieces.put(None)

    threading.Thread(target=read, daemon=True).start()
    with contextlib.suppress(OSError):
        for due, piece in iter(pieces.get, None):
            time.sleep(max(0, due - time.monotonic()))
            sink.sendall(piece)
        sink.shutdown(socket.SHUT_WR)


class Delaying(socketserver.BaseRequestHandler):
    def handle(self):
        with socket.create_connection(("127.0.0.1", self.server.behind)) as behind:
            replies = threading.Thread(target=relay, args=(behind, self.request), daemon=True)
            replies.start()
            relay(self.request, behind)
            replies.join()


@pytest.fixture
def distant(chromium, serve):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Delaying) as proxy:
        host, proxy.daemon_threads = f"127.0.0.1:{proxy.server_address[1]}", True
        with serve(env={"BOKEH_ALLOW_WS_ORIGIN": host}) as (url, _):
            proxy.behind = urlsplit(url).port
            threading.Thread(target=proxy.serve_forever, daemon=True).start()
            yield f"http://{host}/app"
            proxy.shutdown()


def test_nothing_done_in_a_hurry_is_lost_on_a_slow_network(distant, browse, tmp_path):
    page = settled(browse(distant))
    box = page.get_by_role("slider", name="F_root").bounding_box()
    page.mouse.move(box["x"] + 0.74 * box["width"], box["y"] + 10)
    page.mouse.down()
    page.mouse.move(box["x"] - 5, box["y"] + 10, steps=20)
    page.mouse.up()
    page.fill("#n", "90")
    page.get_by_role("button", name="Copy link").dispatch_event("click")  # like a tap, it leaves the focus in the box
    assert copied(page) == f"{distant}?f_root=0.0001&n=90"
    verdict_says(page, "ΔK picks K = 3")

    page.fill("#l", "1,500")
    press(page, "Lessons")
    expect(page).to_have_url(re.compile("lesson=bars"))
    page.go_back()
    expect(page.locator("#l")).to_have_value("1500")
    expect(page).to_have_url(f"{distant}?f_root=0.0001&n=90&l=1500")

    page.click("nav >> text=Your data")
    page.set_input_files("input[type=file]", write_plink(simulate(n_samples=30, n_snps=500), tmp_path / "mine"))
    verdict_says(page, "K = ")
    with zipfile.ZipFile(download(page, "text=Download zip")) as archive:
        assert "report.html" in archive.namelist()
