import itertools
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from whichk.app.reports.check_words import findings
from whichk.app.reports.methods import RELATIVES_BY, methods
from whichk.core import analyse, read_genotypes, simulate
from whichk.core.checks import check, mendel
from whichk.core.choose.held_out import count_axes
from whichk.core.data.genotypes import as_genotypes

sys.path.append(str(Path(__file__).parents[2] / "benchmarks"))
from pedigrees import herd


def rng(seed=0):
    return np.random.default_rng(seed)


def degrees(data):
    return {(pair.first, pair.second): pair.degree for pair in check(data).pairs}


def among(*rows):
    return itertools.combinations(range(*rows), 2)


def plain_likelihood(calls, p, kind):
    """Of one locus's unordered calls, by every draw of the parents' alleles."""
    alleles, total = range(len(p)), 0.0
    for a, b, c, d in itertools.product(alleles, repeat=4):
        father, mother = (np.bincount(each, minlength=len(p)) / 2 for each in ([a, b], [c, d]))
        other = p if kind == "half" else mother
        chances = [
            {a, b} == {x, y} if kind == "clone" else (father[x] * other[y] + father[y] * other[x]) / (1 + (x == y))
            for x, y in calls
        ]
        total += p[[a, b, c, d]].prod() * np.prod(chances)
    return total


@pytest.mark.parametrize("kind", ["clone", "full", "half"])
def test_the_likelihood_is_the_sum_over_all_parents(monkeypatch, kind):
    monkeypatch.setattr(mendel, "MISREAD", 1e-9)
    monkeypatch.setattr(mendel, "DROPOUT", 0)
    monkeypatch.setattr(mendel, "_tables", mendel._tables.__wrapped__)
    p = np.array([0.4, 0.25, 0.2, 0.1, 0.05])
    calls = [(0, 3)] * 4 if kind == "clone" else [(0, 2), (0, 3), (0, 0), (2, 3)]
    typed = mendel.AlleleTable(
        np.array(calls).T[:, :, None], np.ones((4, 1), bool), np.arange(6)[None] < 5, np.zeros(1)
    )

    def plain(calls):
        return np.log(plain_likelihood(calls, p, kind) / np.prod([p[x] * p[y] * (1 + (x != y)) for x, y in calls]))

    found = mendel.sibship_evidence(typed, np.arange(3), np.append(p, 0)[None], kind)
    assert found.ratio == pytest.approx(plain(calls[:3]), abs=1e-5)
    assert found.as_child[3] == pytest.approx(plain(calls) - plain(calls[:3]), abs=1e-5)
    assert found.as_child[0] == pytest.approx(plain(calls[:3]) - plain(calls[1:3]), abs=1e-5)


def test_a_populations_likelihood_is_the_dirichlet_multinomial(monkeypatch):
    from scipy.special import gammaln

    monkeypatch.setattr(mendel, "MISREAD", 0)
    data, rows = herd(rng(), [12], 5).genotypes(missing=0.2), np.arange(12)
    typed = replace(mendel.allele_table(data, rows, 2), nulls=np.zeros(5))
    prior, counts = 3 * typed.frequencies(rows), typed.counts(rows)
    within = (gammaln(prior[typed.seen] + counts[typed.seen]) - gammaln(prior[typed.seen])).sum()
    expected = within - (gammaln(3 + counts.sum(1)) - gammaln(3)).sum()
    assert mendel.population_loglik(typed, rows, prior[None]) == pytest.approx([expected])


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("scenario", "k"), [("one", 1), ("nested", 3)])
def test_families_at_twenty_microsatellites_are_no_populations(scenario, k, seed):
    assert count_axes(simulate(scenario=scenario, markers="microsatellites", relatives=0.3, seed=seed)).k == k


def test_each_kind_of_relative_has_its_degree():
    """Rows 60 to 67 are full siblings, 68 to 79 half siblings, 80 and 81 the parents of 82 to 87, and 88 is 0 again."""
    sample = herd(rng(), [60], 30).broods(0, 8).broods(0, 12, mothers=12).parented(0, 6)
    data = replace(sample, copies=sample.copies[:, [*range(88), 0]], group=np.zeros(89, int)).genotypes()
    first = {*among(60, 68), *among(80, 88)} - {(80, 81)}
    assert degrees(data) == dict.fromkeys(first, 1) | dict.fromkeys(among(68, 80), 2) | {(0, 88): 0}
    assert count_axes(data).k == 1


def test_broods_of_one_father_are_half_siblings():
    found = degrees(herd(rng(), [60], 20).broods(0, 18, mothers=3).genotypes())
    assert found == {(a, b): 2 if (a - b) % 3 else 1 for a, b in among(60, 78)}


def test_siblings_are_found_through_null_alleles_errors_and_gaps():
    data = herd(rng(), [60], 20, nulls=0.3).broods(0, 10).genotypes(missing=0.2, errors=0.04)
    assert check(data).families == (tuple(range(60, 70)),)


def test_populations_that_are_sampled_as_broods_are_found():
    sample = herd(rng(), [0] * 3, 20, 0.1)
    for group in range(3):
        sample = sample.broods(group, *[8] * 5)
    data = sample.genotypes()
    assert len(check(data).families) == 15 and count_axes(data).k == 3


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("change", [lambda h: h, lambda h: h.inbred(0.5), lambda h: h.haploid()])
def test_small_drifted_populations_are_no_families(change, seed):
    data = change(herd(rng(seed), [50, 12, 8], 20, [0.05, 0.3, 0.5])).genotypes()
    assert not check(data).pairs and count_axes(data).k == 3


@pytest.mark.parametrize("change", [lambda h: h.haploid(), lambda h: h.inbred(0.97)])
def test_a_cross_is_found_at_microsatellites(change):
    data = change(herd(rng(), [70], 20).crosses(0, 14)).genotypes()
    assert check(data).families == (tuple(range(70, 84)),) and count_axes(data).k == 1


def with_cross(calls, size, tract):
    """Children of the first two lines, who leave, with a crossover every `tract` SNPs or so."""
    second = np.cumsum(rng().random((size, calls.shape[1])) < 0.5 / tract, 1) % 2
    return np.vstack([calls[2:], np.where(second, calls[1], calls[0])])


@pytest.mark.parametrize("ploidy", [1, 2])
@pytest.mark.parametrize(("size", "tract"), [(12, 1), (5, 1), (3, 100), (9, 100)])
def test_a_cross_is_found_at_snps(ploidy, size, tract):
    data = as_genotypes(ploidy * with_cross(simulate(n_samples=90, ploidy=1).calls, size, tract), ploidy)
    assert degrees(data) == dict.fromkeys(among(88, 88 + size), 1) and count_axes(data).k == 3
    assert check(data).relatives_by == "haplotypes"


def test_a_cross_that_is_all_of_its_population_still_counts():
    calls = simulate(n_samples=90, ploidy=1, f_root=0.4, f_sub=0.3).calls
    data = as_genotypes(with_cross(calls[28:], 12, 1), 1)
    assert check(data).families == (tuple(range(60, 72)),) and count_axes(data).k == 3


@pytest.mark.parametrize("drift", [0.15, 0.3, 0.55])
def test_a_drifted_population_of_haploids_is_no_cross(drift):
    data = simulate(f_root=drift, f_sub=drift, n_samples=52, sizes=(1, 2, 10), ploidy=1)
    assert not check(data).pairs and count_axes(data).k == 3


def test_two_equal_populations_of_low_diversity_are_no_cross():
    """Whatever varies between them has a frequency of one half, but siblings would all be equally far apart."""
    calls = simulate(scenario="one", n_samples=62, ploidy=1).calls
    two = calls[:2].repeat(6, axis=0) ^ (rng().random((12, calls.shape[1])) < 0.03)
    assert not check(as_genotypes(np.vstack([calls[2:], two]), 1)).pairs


def test_the_analysis_names_the_families_and_how_they_were_found():
    data = herd(rng(), [40], 20).broods(0, 10, 8).genotypes()
    result = analyse(data, kmax=2, burnin=1000, steps=500)
    assert result.answer.k == 1 and [step.verdict for step in result.answer.ladder] == ["family"]
    assert findings(result.checks, result.cohort)[0].startswith(
        "First-degree relatives, by the likelihood of a sibship: 41, 42, 43"
    )
    assert f"73 pairs of relatives, {RELATIVES_BY['sibship']}" in methods(result).paragraph


def test_nancycats_has_litters_only_inside_colonies(outside):
    data = read_genotypes(outside / "genotypes/nancycats/nancycats.gen")
    families = check(data).families
    assert families and all(len({data.labels[row] for row in rows}) == 1 and len(rows) < 6 for rows in families)
