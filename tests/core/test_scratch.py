import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from whichk.core.runtime.scratch import Scratch, remove_abandoned

PROGRAM = """
import pathlib, signal, sys
from whichk.core.runtime.scratch import Scratch, stop_on_hangup
signal.signal(signal.SIGHUP, getattr(signal, sys.argv[2]))
signal.signal(signal.SIGTERM, signal.default_int_handler)
stop_on_hangup()
held = Scratch(), Scratch(pathlib.Path(sys.argv[1]))
for scratch in held:
    (scratch.path / "genotypes").touch()
print("ready", flush=True)
print(input(), flush=True)
"""
posix = pytest.mark.skipif(os.name != "posix", reason="It sends signals")


@pytest.fixture
def start(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))

    def start(hangup="SIG_DFL"):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = subprocess.Popen([sys.executable, "-c", PROGRAM, tmp_path, hangup], text=True, **pipes)
        assert process.stdout.readline() == "ready\n" and len(list(tmp_path.glob("*/genotypes"))) == 2
        return process

    return start


@posix
@pytest.mark.parametrize("name", ["SIGHUP", "SIGTERM"])
def test_a_signal_leaves_nothing_behind(start, tmp_path, name):
    with start() as process:
        process.send_signal(getattr(signal, name))
        process.wait(60)
    assert not list(tmp_path.iterdir())


@posix
def test_nohup_is_respected(start):
    with start("SIG_IGN") as process:
        process.send_signal(signal.SIGHUP)
        assert process.communicate("alive\n")[0] == "alive\n"


@posix
def test_the_next_start_removes_a_dead_process_s_folders_and_no_others(start, tmp_path):
    with start() as process:
        remove_abandoned()
        assert len(list(tmp_path.glob("*/genotypes"))) == 2
        process.kill()
    others = {f"whichk-00000000-{process.pid}-elsewhere", "whichk-results", ".unfinished-thesis"}
    for name in others:
        (tmp_path / name).mkdir()
    with Scratch() as folder:
        assert {path.name for path in tmp_path.iterdir()} == {*others, Path(folder).name}
    assert not folder.exists()
