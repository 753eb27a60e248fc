"""Maximum-likelihood bars come before STRUCTURE's chains, whose Ks replace them one by one."""

from functools import partial

import numpy as np
from workspace import drop, settle

from whichk.app.pages import data_work
from whichk.app.pages.data_state import Workspace
from whichk.app.reports.analysis import so_far
from whichk.core import simulate
from whichk.core.analysis import costs
from whichk.core.io import write_plink
from whichk.core.structure import fit as sampler


def test_the_page_shows_each_k_by_maximum_likelihood_until_its_chains_end(tmp_path, monkeypatch):
    monkeypatch.setattr(costs, "PREVIEWED", 0)
    monkeypatch.setattr(sampler, "PAUSE", 0)
    monkeypatch.setattr(sampler, "_next_due", lambda began: 0)
    monkeypatch.setattr(data_work, "analyse", partial(data_work.analyse, threads=1))
    seen = {}

    def on_progress():
        analysis, note = workspace.running_fit.to_show()
        seen.setdefault(note, analysis)

    workspace = Workspace(on_progress=on_progress)
    for name, value in {"model": "structure", "replicates": 2, "burnin": 100, "steps": 100}.items():
        workspace.set(name, value)
    data = simulate(n_samples=60, n_snps=300, f_sub=0.1)
    result = settle(drop(workspace, *write_plink(data, tmp_path / "mine")[:3])).outcome.result

    (_, _), (first_note, first), (second_note, second), (third_note, third) = list(seen.items())[:4]
    assert "are maximum-likelihood fits" in first_note and first.sampling is None
    assert "up to K = 2 are from STRUCTURE's chains" in second_note and "ended up to K = 3" in third_note
    for n_sampled, shown in enumerate((first, second, third), start=1):
        assert [step.k for step in shown.answer.ladder] == [2, 3]
        sampled = [k for k in (2, 3) if np.array_equal(shown.fits[k].q, result.fits[k].q)]
        assert sampled == [2, 3][: n_sampled - 1]
        assert so_far(shown).html.count(">not fitted yet<") == 2
