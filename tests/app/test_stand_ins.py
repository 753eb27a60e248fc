"""Maximum-likelihood bars come before STRUCTURE's chains, whose Ks replace them one by one."""

import html
from functools import partial

import numpy as np
import pytest
from workspace import drop, settle

from whichk.app.cli import main
from whichk.app.commands.fit_progress import Narrator
from whichk.app.pages import data_work
from whichk.app.pages.data_body import lay_out
from whichk.app.pages.data_state import Workspace
from whichk.app.pages.data_words import status
from whichk.app.pages.data_zip import zipped
from whichk.app.reports.analysis import so_far
from whichk.app.reports.paper import figure
from whichk.app.reports.stand_ins import while_running
from whichk.core import load, simulate
from whichk.core.analysis import costs
from whichk.core.io import write_plink
from whichk.core.runtime.scheduler import Cancelled
from whichk.core.structure import fit as sampler
from whichk.core.structure.batch import Batch

CHAINS = {"model": "structure", "replicates": 2, "burnin": 100, "steps": 100}
SAID = {  # by the last K whose chains had ended
    0: "These bars are maximum-likelihood fits (ML), in place of STRUCTURE's chains.",
    2: "The bars up to K = 2 are from STRUCTURE's chains, and those at K = 3 are maximum-likelihood fits (ML).",
}


@pytest.fixture
def files(tmp_path, monkeypatch):
    """A bed whose chains are previewed, and whose Ks arrive one by one."""
    monkeypatch.setattr(costs, "PREVIEW_FROM", 0)
    monkeypatch.setattr(sampler, "PAUSE", 0)
    monkeypatch.setattr(sampler, "_next_due", lambda began: 0)
    monkeypatch.setattr(data_work, "analyse", partial(data_work.analyse, threads=1))
    return write_plink(simulate(n_samples=60, n_snps=300, f_sub=0.1), tmp_path / "mine")[:3]


def test_the_page_shows_each_k_by_maximum_likelihood_until_its_chains_end(files):
    seen = {}

    def on_progress():
        analysis = workspace.running_fit.to_show()
        seen.setdefault(while_running(analysis), analysis)

    workspace = Workspace(on_progress=on_progress)
    for name, value in CHAINS.items():
        workspace.set(name, value)
    result = settle(drop(workspace, *files)).outcome.result

    (_, _), (first_note, first), (second_note, second), (third_note, third) = list(seen.items())[:4]
    assert "are maximum-likelihood fits" in first_note and first.sampling is None
    assert "up to K = 2 are from STRUCTURE's chains" in second_note and "ended up to K = 3" in third_note
    for n_sampled, shown in enumerate((first, second, third), start=1):
        assert [step.k for step in shown.answer.ladder] == [2, 3]
        sampled = [k for k in (2, 3) if np.array_equal(shown.fits[k].q, result.fits[k].q)]
        assert sampled == [2, 3][: n_sampled - 1]
        assert so_far(shown).html.count(">not fitted yet<") == 2


def n_sampled_ks(analysis):
    return len(analysis.sampling.comparison.ks) if analysis.sampling else 0


@pytest.mark.parametrize("ended", SAID)
def test_stop_keeps_every_k_that_was_shown_and_names_its_method(files, ended):
    stops = [ended]

    def on_progress():
        shown = workspace.running_fit.to_show()
        if shown.stand_ins and [n_sampled_ks(shown)] == stops:
            raise Cancelled

    workspace = Workspace(lay_out, on_progress=on_progress)
    for name, value in CHAINS.items():
        workspace.set(name, value)
    with pytest.raises(Cancelled):
        settle(drop(workspace, *files))
    shown = workspace.running_fit.to_show()
    workspace.stop()
    outcome = settle(workspace).outcome
    assert list(outcome.result.fits) == [1, 2, 3] and outcome.result.stand_ins == (1, 2, 3)[ended:]
    assert all(np.array_equal(outcome.result.fits[k].q, fit.q) for k, fit in shown.fits.items())
    assert SAID[ended] in html.unescape(outcome.view.html) and outcome.view.html.count(">ML<") == 3 - ended
    assert f"Stopped {'after K = 2 of' if ended else 'before any chains ended'}" in status(workspace, "").text
    assert ("(ML) have none" in outcome.view.html) == bool(ended)
    printed = figure(outcome.result, k=[2, 3])
    assert [axes.get_label() for axes in printed.axes[-2:]] == ["K = 2" if ended else "K = 2 (ML)", "K = 3 (ML)"]
    assert any("maximum-likelihood" in note for note in printed.notes)

    stops.clear()
    workspace.fit()
    assert settle(workspace).outcome.result.finished and not workspace.outcome.result.stand_ins
    assert not any(workspace.history)


def test_ctrl_c_saves_the_stand_ins_and_a_rerun_replaces_them(files, tmp_path, monkeypatch, capsys):
    out, follow, preview = tmp_path / "out", Narrator.follow, Narrator.preview
    words = ["fit", str(files[0]), "--out", str(out), "--threads", "1", *(f"--{n}={v}" for n, v in CHAINS.items())]

    def stopped_at(ended):
        def stopping(method, is_due):
            def hook(narrator, analysis):
                method(narrator, analysis)
                if is_due(analysis):
                    raise KeyboardInterrupt

            return hook

        with monkeypatch.context() as patch, pytest.raises(SystemExit, match="130"):
            patch.setattr(Narrator, "preview", stopping(preview, lambda analysis: not ended))
            patch.setattr(Narrator, "follow", stopping(follow, lambda analysis: 0 < ended == n_sampled_ks(analysis)))
            main(words)
        return capsys.readouterr().out

    for ended, sentence in SAID.items():
        assert sentence in stopped_at(ended) and sentence in html.unescape((out / "report.html").read_text("utf-8"))
        assert list(load(out).fits) == [1, 2, 3] and load(out).stand_ins == (1, 2, 3)[ended:]
    methods = (out / "methods.txt").read_text("utf-8")
    assert "one α for all clusters, for K = 1 to 2," in methods and "by maximum likelihood for K = 3," in methods
    assert "An earlier attempt got further" in stopped_at(0) and load(out).stand_ins == (3,)
    assert main(words) == 0 and load(out).finished and not load(out).stand_ins


def test_genotypes_dropped_on_their_reopened_result_keep_its_chains(files, tmp_path, monkeypatch):
    def fitted(workspace, kmax):
        for name, value in (CHAINS | {"kmax": kmax}).items():
            workspace.set(name, value)
        return settle(drop(workspace, *files)).outcome.result

    (tmp_path / "first.zip").write_bytes(zipped(fitted(Workspace(), 2)))
    reopened, started, start = settle(drop(Workspace(), tmp_path / "first.zip")), [], Batch.__init__
    monkeypatch.setattr(Batch, "__init__", lambda *given: (started.append(given[-1].k), start(*given))[1])
    assert list(fitted(reopened, 3).fits) == [1, 2, 3] and started == [3]
