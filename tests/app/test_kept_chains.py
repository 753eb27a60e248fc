"""Several runs of STRUCTURE's model into one output folder."""

import pytest

from whichk.app.cli import main
from whichk.app.commands import fit as command
from whichk.core import simulate
from whichk.core.io import write_genepop
from whichk.core.structure import store

LONG = ("--kmax", "3", "--steps", "60")
OTHER_MODEL, SAME_MODEL = ("--kmax", "2", "--steps", "20"), ("--kmax", "2", "--steps", "60")


@pytest.fixture
def fit(tmp_path):
    data = write_genepop(simulate(markers="microsatellites", n_samples=18, n_snps=6), tmp_path / "a.gen")

    def fitting(*words):
        common = ["--out", str(tmp_path / "out"), "--overwrite", "--burnin", "20", "--replicates", "2", "--threads=1"]
        try:
            return main(["fit", str(data), *common, *words])
        except SystemExit as end:
            return end.code

    return fitting


def once(monkeypatch, owner, name, action):
    """Do something just before the next call of a function."""
    original = getattr(owner, name)

    def patched(*given, **named):
        monkeypatch.setattr(owner, name, original)
        action()
        return original(*given, **named)

    monkeypatch.setattr(owner, name, patched)


def interrupt():
    raise KeyboardInterrupt


def chains(tmp_path):
    return {path: path.read_bytes() for path in (tmp_path / "out" / command.CHAINS).glob("*/*.npz")}


@pytest.mark.parametrize("short", [OTHER_MODEL, SAME_MODEL])
def test_a_finished_run_leaves_a_stopped_ones_chains(fit, tmp_path, monkeypatch, capsys, short):
    once(monkeypatch, command.results, "write", interrupt)
    assert fit(*LONG) == 130 and "goes on from where the chains were" in capsys.readouterr().err
    kept = chains(tmp_path)
    assert len(kept) == 6 and fit(*short) == 0 and chains(tmp_path) == kept
    monkeypatch.setattr(store, "Batch", None)  # nothing is left to sample
    assert fit(*LONG) == 0 and not (tmp_path / "out" / command.CHAINS).exists()


@pytest.mark.slow
@pytest.mark.parametrize("short", [OTHER_MODEL, SAME_MODEL, LONG])
def test_a_run_outlives_another_that_finishes_meanwhile(fit, tmp_path, monkeypatch, short):
    def other_run():
        before = chains(tmp_path)
        assert before and fit(*short) == 0 and before.items() <= chains(tmp_path).items()

    once(monkeypatch, store.Store, "delete_batch", other_run)
    assert fit(*LONG) == 0 and not (tmp_path / "out" / command.CHAINS).exists()


def test_a_fit_that_is_stopped_before_it_samples_promises_no_chains(fit, tmp_path, monkeypatch, capsys):
    (tmp_path / "out" / command.CHAINS).mkdir(parents=True)
    once(monkeypatch, command, "analyse", interrupt)
    assert fit() == 130 and capsys.readouterr().err == "whichk: Interrupted.\n"
