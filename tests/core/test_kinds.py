"""Likelihoods, any ploidy and bands, against plain NumPy twins and the truth of simulations."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize_scalar

from whichk.core import InputError, analyse, fit_admixture, fit_k, fit_structure, load, project, simulate
from whichk.core.admixture.align import match
from whichk.core.admixture.ascent import Ascent
from whichk.core.admixture.cv import cross_validate
from whichk.core.admixture.packed import pack
from whichk.core.answer.count import examine
from whichk.core.choose.populations import fst
from whichk.core.data.bits import Bits, to_words
from whichk.core.data.doses import Dosages
from whichk.core.data.genotypes import Genotypes, numbered
from whichk.core.data.likelihoods import Bands, Likelihoods
from whichk.core.data.loci import Loci, as_text
from whichk.core.io import read_genotypes
from whichk.core.runtime import spill
from whichk.core.simulation.sequencing import call_genotypes, sequence
from whichk.core.tree import cluster_tree, keep

KINDS = ("likelihoods", "dosages", "bands")


def frequencies(n, n_snps, k=3, drift=0.1, seed=0):
    """Each individual's own allele frequencies, and its population."""
    rng = np.random.default_rng(seed)
    f = rng.uniform(0.1, 0.9, n_snps)
    group = np.arange(n) * k // n
    return rng.beta(f * (1 / drift - 1), (1 - f) * (1 / drift - 1), (k, n_snps))[group], group


def diploids(counts):
    return Genotypes.of(counts.astype(np.int8), 2, numbered(len(counts)))


def drawn(kind, h, seed=0, missing=0.05, ploidies=(1, 2, 4, 8, 3)):
    rng, n = np.random.default_rng(seed + 100), len(h)
    copies = np.resize(ploidies if kind == "dosages" else 2, n)
    counts = np.where(rng.random(h.shape) < missing, -1, rng.binomial(copies[:, None], h))
    if kind == "likelihoods":
        return sequence(diploids(counts), np.resize([0.7, 2, 10], n), seed=seed)
    bits = Dosages.of_counts(counts, copies) if kind == "dosages" else Bands.of_bits(Bits.of(counts.clip(max=1), 1))
    return Genotypes(bits, 2, numbered(n))


def twin(data, h):
    """Each call's log-likelihood, from the textbook formulas."""
    calls = data.calls
    if data.kind == "likelihoods":
        none, one, two = data.doses.decoded().astype(float).transpose(2, 0, 1)
        return np.log(none * (1 - h) ** 2 + one * 2 * h * (1 - h) + two * h**2)
    if data.kind == "bands":
        return np.log(np.where(calls == 1, 1 - (1 - h) ** 2, (1 - h) ** 2)) * (calls >= 0)
    return (calls * np.log(h) + (data.ploidies[:, None] - calls) * np.log(1 - h)) * (calls >= 0)


@pytest.mark.parametrize("kind", KINDS)
def test_a_fit_is_an_optimum_of_the_twins_likelihood(kind):
    data = drawn(kind, frequencies(45, 333)[0])
    for k, fit in fit_admixture(data, kmax=3, tolerance=1e-4).items():
        q, p = fit.q, fit.p.astype(float)
        assert twin(data, q @ p).sum() == pytest.approx(fit.loglik, abs=0.03)
        for _ in range(20):  # EM, whose expected counts follow from the slope in h
            h = (q @ p).clip(1e-6, 1 - 1e-6)
            slope = (twin(data, h + 1e-7) - twin(data, h - 1e-7)) / 2e-7
            copies = data.ploidies[:, None] * (data.calls >= 0)
            up, down = (copies + (1 - h) * slope).clip(0), (copies - h * slope).clip(0)
            more, less = p * (q.T @ up), (1 - p) * (q.T @ down)
            q = q * (up @ p.T + down @ (1 - p).T)
            q, p = q / q.sum(1, keepdims=True), (more / (more + less + 1e-300)).clip(1e-5, 1 - 1e-5)
        assert twin(data, q @ p).sum() < fit.loglik + 0.3, k


@pytest.mark.parametrize("kind", KINDS)
def test_masked_calls_add_nothing(kind):
    data = drawn(kind, frequencies(45, 100)[0])
    fit, packed = fit_k(data, 2), pack(data)
    mask = np.random.default_rng(0).random((64, 128)) < 0.3
    part = packed.observing(np.ascontiguousarray(to_words(mask)))
    p = fit.p.clip(0.01, 0.99)
    ascent = Ascent(packed, fit.q, packed.flip(p), 1, hold_p=True)
    ascent.climb(1)
    # The kernels' likelihoods have a scale of their own, which cancels between two values of h.
    flat = Ascent(packed, fit.q, np.full_like(p, 0.5), 1, hold_p=True).climb(1)
    expected = (twin(data, ascent.q @ p) - twin(data, 0.5))[mask[:45, :100]].sum()
    assert ascent.loglik_of(part) - flat.loglik_of(part) == pytest.approx(expected, abs=0.01)
    calls, best = part.saturated()
    grid = np.linspace(1e-6, 1 - 1e-6, 241)
    gains = np.max([twin(data, h) for h in grid], axis=0) - twin(data, 0.5)
    assert calls == (mask[:45, :100] & (data.calls >= 0)).sum()
    assert best - flat.loglik_of(part) == pytest.approx(gains[mask[:45, :100]].sum(), abs=0.1)


@pytest.mark.parametrize("kind", KINDS)
def test_frequencies_are_the_likeliest(kind):
    data = drawn(kind, frequencies(30, 12, drift=0.4)[0])
    for column, frequency in enumerate(data.frequency):
        one = data.take(loci=[column])
        best = minimize_scalar(lambda h, one=one: -twin(one, h).sum(), bounds=(1e-9, 1 - 1e-9), method="bounded")
        assert frequency == pytest.approx(best.x, abs=2e-3)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("k", [1, 3])
def test_the_count_is_right_whatever_the_depths_or_ploidies(kind, k):
    examination = examine(drawn(kind, frequencies(90, 2000, k)[0]))
    assert (examination.count.k, examination.checks.pairs) == (k, ())


@pytest.mark.parametrize("kind", KINDS)
def test_order_and_the_counted_allele_change_nothing(kind):
    data, rng = drawn(kind, frequencies(60, 600)[0]), np.random.default_rng(1)
    other = data.take(samples=rng.permutation(60), loci=rng.permutation(600))
    if kind != "bands":
        other = replace(other, bits=other.bits.swapped(rng.random(600) < 0.5))
    first, second = ([axis.eigenvalue for axis in examine(each).count.axes] for each in (data, other))
    assert first == pytest.approx(second, rel=1e-3)
    assert fit_k(data, 3).loglik == pytest.approx(fit_k(other, 3).loglik, abs=0.5)


@pytest.mark.parametrize("kind", KINDS)
def test_distances_between_clusters_are_the_true_drift(kind):
    h, group = frequencies(120, 3000)
    data, q = drawn(kind, h), np.eye(3)[group]
    assert fst(data, q)[np.triu_indices(3, 1)] == pytest.approx(0.1, abs=0.03 if kind == "bands" else 0.01)
    assert [split.length for split in cluster_tree(keep(data), q).branches] == pytest.approx([0.1] * 3, abs=0.025)


@pytest.mark.parametrize("ploidy", [2, 4])
def test_duplicates_and_children_are_found(ploidy):
    h, rng = frequencies(60, 8000, 2)[0], np.random.default_rng(2)
    counts = rng.binomial(ploidy, h)
    counts[1] = counts[0]
    counts[4] = rng.hypergeometric(counts[2:4], ploidy - counts[2:4], ploidy // 2).sum(0)
    if ploidy == 2:
        data = sequence(diploids(counts), np.resize([2, 6], 60))
    else:
        data = Genotypes(Dosages.of_counts(counts, np.full(60, 4)), 4, numbered(60))
    pairs = examine(data).checks.pairs
    assert {(pair.first, pair.second): pair.degree for pair in pairs} == {(0, 1): 0, (2, 4): 1, (3, 4): 1}


def test_likelihoods_beat_calls_at_low_depth_and_agree_with_them_at_high():
    full = simulate(f_root=0.05, f_sub=0.05, n_samples=90, n_snps=3000, seed=1)
    q = fit_k(full, 3).q

    def error(data):
        own = fit_k(data, 3).q
        return np.abs(own[:, match(own, q)] - q).sum(1).mean() / 2

    shallow, deep = sequence(full, np.resize([1, 10], 90)), sequence(full, 30)
    assert error(shallow) < error(call_genotypes(shallow)) / 2
    assert max(error(deep), error(call_genotypes(deep))) < 0.003


@pytest.mark.parametrize("kind", KINDS)
def test_a_whole_analysis_is_saved_and_takes_new_individuals(kind, tmp_path):
    h, group = frequencies(120, 1500, drift=0.15)
    data, new = drawn(kind, h), np.arange(120) % 7 == 0
    names = {name: as_text([base] * 1500) for name, base in (("allele", "A"), ("other", "G"))}
    data = replace(data, loci=Loci.of(id=as_text([f"snp{number}" for number in range(1500)]), **names))
    result = analyse(data.take(samples=~new), kmax=4, bootstrap=50)
    assert result.answer.k == result.selection.picks["cv"] == 3
    low, high = result.intervals[3]
    assert ((low <= result.fits[3].q) & (result.fits[3].q <= high)).all() and 0.005 < (high - low).mean() < 0.2
    result.save(tmp_path / "out")
    again = load(tmp_path / "out")
    assert (again.cohort.kind, again.cohort.ploidies) == (kind, result.cohort.ploidies)
    placed = project(again, data.take(samples=new)).fits[3].q
    truth = np.eye(3)[group][:, match(np.eye(3)[group[~new]], result.fits[3].q)]
    assert (placed * truth[new]).sum(1).min() > 0.6


def test_the_sampler_says_what_it_cannot_take():
    with pytest.raises(InputError, match=r"genotype likelihoods\. Choose ADMIXTURE"):
        fit_structure(drawn("likelihoods", frequencies(9, 9)[0]))


def test_large_likelihoods_wait_in_a_file_and_fit_the_same(monkeypatch):
    h = frequencies(40, 400)[0]
    small = drawn("likelihoods", h)
    monkeypatch.setattr(spill, "STREAMED", 10_000)
    monkeypatch.setattr(spill, "LARGE", 10_000)
    large = drawn("likelihoods", h).take(samples=np.arange(40))
    assert spill._file_of(large.doses.codes) and pack(large).planes[3] is large.doses.held()
    assert fit_k(large, 2).loglik == fit_k(small, 2).loglik


def test_likelihoods_take_three_bytes_and_come_back_as_promised():
    given = np.random.default_rng(0).dirichlet([0.3] * 3, (64, 96))
    given[0, :5] = [[1, 0, 0], [0, 1, 0], [0, 0, 1], [1 / 3] * 3, [0.5, 0, 0.5]]
    doses = Likelihoods.of_codes([Likelihoods.encode(given)], np.full(96, 2))
    held = doses.decoded().transpose(1, 0, 2)
    assert doses.codes.nbytes + doses.words.nbytes == 3.25 * 64 * 96
    assert held[0, :5] == pytest.approx(given[0, :5], abs=1e-7)
    assert held[..., 1] == pytest.approx(given[..., 1], abs=1e-5)
    assert held == pytest.approx(given, rel=0.12, abs=5e-5) and np.abs(held - given).max() < 0.008
    turned = doses.swapped(np.ones(64, bool))
    np.testing.assert_array_equal(turned.decoded(), doses.decoded()[..., ::-1])
    np.testing.assert_array_equal(turned.called_by_row(), doses.called_by_row())


@pytest.mark.parametrize("error", [0.001, 0.01, 0.05])
def test_the_rounding_of_likelihoods_cancels_in_their_sum(error):
    rng, h = np.random.default_rng(0), frequencies(100, 1000)[0]
    chances, reads = np.array([error, 0.5, 1 - error]), rng.poisson(1.5, (*h.shape, 1))
    counted = rng.binomial(reads, chances[rng.binomial(2, h)][..., None])
    exact = chances**counted * chances[::-1] ** (reads - counted)
    exact /= exact.sum(2, keepdims=True)
    doses = Likelihoods.of_codes([Likelihoods.encode(exact.transpose(1, 0, 2))], np.full(100, 2))
    expected = np.log((exact * np.stack([(1 - h) ** 2, 2 * h * (1 - h), h**2], 2)).sum(2)).sum()
    assert twin(Genotypes(doses, 2, numbered(100)), h).sum() == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("k", [1, 3])
def test_cross_validation_finds_small_thinly_sequenced_populations(k):
    """Ten individuals lack many alleles by chance, and unsmoothed frequencies would pick too low a K."""
    data = sequence(diploids(np.random.default_rng(0).binomial(2, frequencies(30, 3000, k, drift=0.15)[0])), 3)
    errors = cross_validate(fit_admixture(data, kmax=4, restarts=1)).cv
    assert min(errors, key=errors.get) == k


def test_ngsadmix_demo(outside):
    """Against NGSadmix's best of three starts."""
    folder = outside / "genotypes" / "low-depth"
    data = read_genotypes(folder / "demo1.beagle.gz", labels=folder / "demo1.pop")
    fits = fit_admixture(data, kmax=4)
    for fit, theirs in zip(fits.values(), (-131077.12, -119381.02, -113205.78, -108631.54), strict=True):
        assert fit.loglik > theirs - 0.01
    assert fits[1].loglik == pytest.approx(-131077.12, abs=0.02)
    errors = cross_validate(fits).cv
    assert min(errors, key=errors.get) == 3
    assert examine(data).count.k == len(set(zip(data.labels, fits[3].q.argmax(1), strict=True))) == 3
