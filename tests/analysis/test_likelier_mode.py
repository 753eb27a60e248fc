"""The bars of STRUCTURE's model are never those of chains that are stuck far below others."""

from dataclasses import replace

import numpy as np
import pytest

from whichk.app.reports import diagnosis_words
from whichk.app.reports.methods import methods
from whichk.core import analyse, load, simulate
from whichk.core.analysis import fitting
from whichk.core.structure.results import StructureRuns


@pytest.mark.parametrize(("below", "is_passed_over"), [(1000, True), (0, False)])
def test_the_commonest_mode_is_passed_over_only_if_it_is_less_likely(tmp_path, monkeypatch, below, is_passed_over):
    data, sample = simulate(n_samples=45, n_snps=300, f_root=0.3, f_sub=0.3), fitting.sample
    wrong = np.eye(3)[np.arange(45) % 3]

    def with_stuck_chains(*given, **running):
        runs = sample(*given, **running | {"arrived": None})
        good = runs.chain("K3_chain1")
        stuck = [replace(good, number=number, q=wrong, mean_loglik=good.mean_loglik - below) for number in (2, 3)]
        chains = [*(chain for chain in runs.chains if chain.k != 3), good, *stuck]
        return StructureRuns.of(chains, runs.model, runs.data, runs.spectrum, finished=True)

    monkeypatch.setattr(fitting, "sample", with_stuck_chains)
    analyse(data, model="structure", kmax=4, replicates=3, burnin=400, steps=200).save(tmp_path / "out")
    result = load(tmp_path / "out")
    three, four = (result.fits[k].q.argmax(1) for k in (3, 4))
    said = " ".join(diagnosis_words.attention(result))
    assert (len(set(zip(three, data.labels, strict=True))) == 3) == is_passed_over
    assert ("At K = 3 the commonest" in said and "1 of the 3 chains" in said) == is_passed_over
    assert ("at K = 3 of a clearly likelier one" in methods(result)[0]) == is_passed_over
    if is_passed_over:
        low, high = result.intervals[3]
        assert np.mean(three == four) > 0.6 and np.abs((low + high) / 2 - result.fits[3].q).max() < 0.2
