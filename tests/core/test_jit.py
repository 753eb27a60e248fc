import os
import subprocess
import sys

import pytest

SOURCES = {
    "constant": "STEP = 1\n",
    "inner": "from whichk.core.runtime.jit import inline\nfrom whichk.trial.constant import (\n    STEP,\n)\n"
    "@inline\ndef step(x):\n    return x + STEP\n",
    "outer": "from whichk.core.runtime.jit import kernel\nfrom whichk.trial import inner\n"
    "@kernel\ndef twice(x):\n    return 2 * inner.step(x)\n",
    "unrelated": "OTHER = 1\n",
}
PROGRAM = """
import whichk
whichk.__path__ = [*whichk.__path__, "."]
from whichk.trial import unrelated
from whichk.trial.outer import twice
print(twice(10), "loaded" if twice.stats.cache_hits else "compiled")
"""


@pytest.fixture
def trial(tmp_path):
    (tmp_path / "trial").mkdir()
    for name, source in SOURCES.items():
        (tmp_path / "trial" / f"{name}.py").write_text(source)
    return tmp_path / "trial"


def run(trial, **variables):
    env = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"} | variables
    return subprocess.check_output([sys.executable, "-c", PROGRAM], cwd=trial.parent, env=env, text=True).strip()


def test_a_kernel_is_compiled_again_only_when_a_source_that_it_can_reach_changes(trial):
    assert run(trial) == "22 compiled"
    (trial / "unrelated.py").write_text("OTHER = 100\n")
    assert run(trial) == "22 loaded"
    (trial / "constant.py").write_text("STEP = 100\n")
    assert run(trial) == "220 compiled"


def test_kernels_work_where_no_folder_can_be_written_to(trial):
    blocked = trial / "__pycache__"
    blocked.touch()  # no folder can be made in a file's place, even by root
    assert run(trial, HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == "22 compiled"
