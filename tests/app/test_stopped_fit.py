"""`whichk fit` on its way, and when it is stopped."""

import json
import os
import shutil
import signal
import subprocess
import sys

import pytest

from whichk.app.cli import main
from whichk.app.commands import fit_progress
from whichk.app.reports import results
from whichk.core import load, read_runs, simulate
from whichk.core.admixture.search import Search
from whichk.core.io import write_plink

WHICHK = [sys.executable, "-c", "import sys; from whichk.app.cli import main; sys.exit(main())"]


@pytest.fixture(scope="module")
def bed(tmp_path_factory):
    return write_plink(simulate(n_samples=60, n_snps=900, f_root=0.2, f_sub=0.1), tmp_path_factory.mktemp("in") / "a")[
        0
    ]


@pytest.fixture
def fit(bed, tmp_path, monkeypatch):
    """Runs the command, with a real signal once K = `stop` has ended, and gives its status."""
    follow = fit_progress.Narrator.follow

    def fitting(*words, stop=None):
        def stopping(narrator, analysis):
            follow(narrator, analysis)
            if len(analysis.fits) == stop:
                signal.raise_signal(signal.SIGTERM)

        monkeypatch.setattr(fit_progress.Narrator, "follow", stopping)
        try:
            return main(["fit", str(bed), "--out", str(tmp_path), "--cv", "0", *words])
        except SystemExit as end:
            return end.code

    return fitting


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_it_keeps_its_ks_and_only_the_same_command_replaces_them_unasked(fit, tmp_path, tmp_path_factory, capsys):
    assert fit(stop=3) == 130
    said = capsys.readouterr().out
    assert "fits end at K = 3 of Kmax = 5" in said and said.count("The data support K = 3.") == 1
    assert sorted(path.name for path in tmp_path.glob("*.[QP]")) == [f"a.{k}.{end}" for k in (1, 2, 3) for end in "PQ"]
    assert json.loads((tmp_path / "summary.json").read_bytes())["unfinished"] == {"k": 3, "kmax": 5}
    assert main(["plot", str(tmp_path), "--out", str(tmp_path_factory.mktemp("figure") / "bars.svg")]) == 0

    kept = contents(tmp_path)
    assert (fit("--seed", "1"), fit(stop=0)) == (2, 130) and contents(tmp_path) == kept
    assert fit(stop=4) == 130 and max(load(tmp_path).fits) == 4
    assert fit() == 0 and load(tmp_path).finished and not (tmp_path / "unfinished.txt").exists()
    assert fit() == 2


def test_a_rerun_and_a_higher_kmax_fit_only_the_ks_that_are_new(fit, monkeypatch):
    ks, above = [], Search.above
    monkeypatch.setattr(Search, "above", lambda self, below: ks.append(below.q.shape[1] + 1) or above(self, below))
    further = "--kmax", "8", "--overwrite"
    assert (fit(stop=3), fit(), fit(*further, stop=6), fit(*further)) == (130, 0, 130, 0)
    assert ks == [2, 3, 4, 5, 6, 7, 8]


def test_a_complete_result_outlives_a_stopped_overwrite(fit, tmp_path, tmp_path_factory):
    assert fit("--kmax", "2") == 0
    complete = contents(tmp_path)
    assert fit("--overwrite", stop=3) == fit("--overwrite", stop=4) == 130
    assert complete.items() <= contents(tmp_path).items() and load(tmp_path).finished
    assert max(load(tmp_path / "unfinished").fits) == 4
    assert load(shutil.make_archive(str(tmp_path_factory.mktemp("zip") / "all"), "zip", tmp_path)).finished
    notes = " ".join(read_runs(tmp_path / "unfinished").notes)
    assert "its Ks end at 4 of 5" in notes and "Not read" not in notes
    assert fit("--overwrite") == 0 and load(tmp_path).kmax == 5 and not (tmp_path / "unfinished").exists()


@pytest.mark.parametrize("stop", [None, 3])
def test_one_signal_does_not_stop_the_writing_and_nor_does_its_echo(fit, tmp_path, monkeypatch, stop):
    write = results.write
    monkeypatch.setattr(results, "write", lambda *given: (signal.raise_signal(signal.SIGTERM), write(*given)))
    monkeypatch.setattr("whichk.app.commands.fit_stopped.SAME_SIGNAL", 1000)
    assert fit(stop=stop) == (130 if stop else 0) and max(load(tmp_path).fits) == (stop or 5)


def test_the_bars_so_far_are_in_a_page_that_goes_with_the_fit(fit, tmp_path, monkeypatch):
    waiting, draw = [], fit_progress.Narrator._draw

    def drawn(narrator, *given):
        draw(narrator, *given)
        (page,) = tmp_path.rglob("so-far.html")
        waiting.append(page.read_text(encoding="utf-8").count(">not fitted yet<"))

    monkeypatch.setattr(fit_progress, "PREVIEW_AFTER", 0)
    monkeypatch.setattr(fit_progress.Narrator, "_draw", drawn)
    assert fit() == 0 and waiting == [4, 3, 2, 1, 0] and not list(tmp_path.glob(".unfinished*"))


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send these signals to another process")
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_pipe_gets_the_answer_while_the_fit_runs_and_a_signal_then_leaves_a_result(bed, tmp_path, stop):
    command = [*WHICHK, "fit", bed, "--out", tmp_path, "--kmax", "30", "--restarts", "20"]
    heed = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731  (a background job inherits SIG_IGN)
    env = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8", preexec_fn=heed, env=env) as process:
        assert any(line.startswith("The data support K = 3.") for line in process.stdout)
        assert any(line.startswith(" 3") for line in process.stdout)
        process.stdout.close()  # as Ctrl-C ends `tee` too
        process.send_signal(stop)
    assert process.returncode == 130 and 3 <= max(load(tmp_path).fits) < 30


@pytest.mark.parametrize("slow_from", [3, 4])
def test_the_preview_page_is_never_announced_inside_the_ladder(fit, bed, tmp_path, monkeypatch, slow_from):
    """A rerun learns that it is slow only with the Ks that it keeps, here 3. A fit may also prove slow later."""
    said, follow = [], fit_progress.Narrator.follow

    def following(narrator, analysis):
        monkeypatch.setattr(fit_progress, "PREVIEW_AFTER", 0 if len(analysis.fits) >= slow_from else float("inf"))
        follow(narrator, analysis)

    assert fit(stop=3) == 130
    monkeypatch.setattr(fit_progress, "tell", lambda text, stream: said.extend(text.split("\n")))
    monkeypatch.setattr(fit_progress.Narrator, "follow", following)
    assert main(["fit", str(bed), "--out", str(tmp_path), "--cv", "0"]) == 0
    top = next(row for row, line in enumerate(said) if line.startswith(" K  share"))
    assert [line[:2] for line in said[top + 1 : top + 5]] == [" 2", " 3", " 4", " 5"]
    assert [row < top for row, line in enumerate(said) if "bars appear" in line] == [True] * (slow_from == 3)
