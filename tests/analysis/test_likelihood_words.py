"""Genotype likelihoods are never called, so nothing that is said of them speaks of their calls."""

import re

from whichk.app.reports import results, terminal
from whichk.core import analyse, simulate
from whichk.core.simulation.sequencing import call_genotypes, sequence


def mentions_of_calls(data):
    result = analyse(data, kmax=3, cv=2, max_sample_missing=0.9, max_snp_missing=0.45)
    text = " ".join([*terminal.lines(result), re.sub(r"<[^>]+>", " ", results.show(result).html)])
    return set(re.findall(r"\w+\W+calls\b", text))


def test_only_called_genotypes_have_calls():
    likelihoods = sequence(simulate(n_samples=30, n_snps=1500, f_sub=0.1), 1, seed=0)
    assert mentions_of_calls(likelihoods) == {"diploid calls"}  # which residual correlation is said to need
    assert {"of calls", "missing calls"} <= mentions_of_calls(call_genotypes(likelihoods))
