import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).parents[2]
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
PATIENCE = 120_000  # ms; the first fit may have to compile the kernels
expect.set_options(timeout=PATIENCE)


def pytest_itemcollected(item):
    """Of the tests in this folder, only the smoke test is quick."""
    if item.path.name != "test_smoke.py":
        item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def program():
    """Finds a browser or its driver, by the variable of its name or on the PATH. In CI none may be missing."""

    def finding(name, *others):
        path = os.environ.get(name.upper()) or next(filter(None, map(shutil.which, (name, *others))), None)
        lacking = pytest.fail if os.environ.get("WHICHK_NEED_BROWSER") else pytest.skip
        return path or lacking(f"no {name} on PATH or in ${name.upper()}")

    return finding


@pytest.fixture(scope="session")
def chromium(program):
    path = program("chromium", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture(scope="session")
def serve(tmp_path_factory):
    """Starts a real server on 127.0.0.1, whose log must stay free of tracebacks and of Bokeh's warnings."""

    @contextmanager
    def serving(program="whichk", *words, port=None, env=None):
        if port is None:
            with socket.socket() as probe:
                probe.bind(("127.0.0.1", 0))
                port = probe.getsockname()[1]
        folder = tmp_path_factory.mktemp("server")
        log, scratch = folder / "log", folder / "tmp"
        scratch.mkdir()
        command = [shutil.which(program, path=Path(sys.executable).parent), "serve", *words, "--port", str(port)]
        env = os.environ | {"TMPDIR": str(scratch)} | (env or {})
        where = ROOT if program == "panel" else folder
        with log.open("w") as file, subprocess.Popen(command, cwd=where, env=env, stdout=file, stderr=file) as process:
            try:
                while f":{port}/" not in log.read_text():
                    assert process.poll() is None, log.read_text()
                    time.sleep(0.05)
                yield f"http://127.0.0.1:{port}/app", scratch
            finally:
                process.terminate()
                try:
                    process.wait(60)
                finally:
                    process.kill()
        assert not any(word in log.read_text() for word in ("Traceback", "BokehUserWarning")), log.read_text()

    return serving


@pytest.fixture(scope="session")
def server(serve):
    with serve() as running:
        yield running


@pytest.fixture
def browse(chromium):
    """Opens an address in a browser of its own. A script error or an outside request fails the test."""
    faults, pages = [], []

    def opening(url, width=1440, height=900, **options):
        page = chromium.new_page(viewport={"width": width, "height": height}, **options)
        page.set_default_timeout(PATIENCE)
        page.on("pageerror", lambda error: faults.append(str(error)))
        local = ("http://127.0.0.1:", "blob:", "data:", "file:")
        page.on("request", lambda request: request.url.startswith(local) or faults.append(request.url))
        pages.append(page)
        page.goto(url)
        return page

    yield opening
    for page in pages:
        page.close()
    assert faults == []


@pytest.fixture
def visit(browse, server):
    return lambda query="", **size: browse(f"{server[0]}?{query}", **size)
