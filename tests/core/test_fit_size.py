import re
import subprocess
import sys
import tracemalloc

import pytest

from whichk.core import InputError, analyse, fit_admixture, simulate
from whichk.core.admixture import fit, size
from whichk.core.admixture.ascent import Ascent
from whichk.core.admixture.size import check_fit_size, memory_needed
from whichk.core.runtime import available

OPTIONS = {"restarts": 3, "cv": 5}


def test_the_refusal_names_the_largest_kmax_that_fits(monkeypatch):
    monkeypatch.setattr(size, "available_memory", lambda: 1_000_000_000)
    with pytest.raises(InputError, match=r"Kmax 12 needs .* 1\.00 GB is available") as refusal:
        check_fit_size(20, 5_000_000, kmax=12, **OPTIONS)
    largest = int(re.search(r"would fit is (\d+)", str(refusal.value))[1])
    check_fit_size(20, 5_000_000, kmax=largest, **OPTIONS)
    with pytest.raises(InputError, match="would fit"):
        check_fit_size(20, 5_000_000, kmax=largest + 1, **OPTIONS)
    with pytest.raises(InputError, match="No Kmax would fit"):
        check_fit_size(2000, 2_000_000, kmax=3, **OPTIONS)


def test_shapes_are_refused_and_small_data_ask_nothing(monkeypatch):
    monkeypatch.setattr(size, "available_memory", None)
    check_fit_size(150, 2000, kmax=10, **OPTIONS)
    with pytest.raises(InputError, match="only 4 individuals"):
        check_fit_size(4, 2000, kmax=5, **OPTIONS)


def test_a_fit_is_refused_at_its_start(monkeypatch):
    monkeypatch.setattr(size, "ALWAYS_AVAILABLE", 0)
    monkeypatch.setattr(size, "available_memory", lambda: 1000)
    monkeypatch.setattr(fit, "Search", None)
    with pytest.raises(InputError, match="Kmax 5 needs"):
        fit_admixture(simulate())


@pytest.mark.parametrize(
    ("membership", "folder", "limit", "stat", "none"),
    [
        ("0::/job/step", "job", "memory.max", "anon 1000\nfile 4000", "max"),
        ("0::/unseen", "", "memory.max", "anon 600\nshmem 400", "max"),
        ("5:cpu:/\n4:memory:/job/step", "memory/job", "memory.limit_in_bytes", "total_rss 1000", str(2**63 - 4096)),
    ],
    ids=["a job's parent", "a container", "version 1"],
)
def test_a_cgroup_limit_counts_and_its_file_cache_does_not(
    tmp_path, monkeypatch, membership, folder, limit, stat, none
):
    (tmp_path / folder / "step").mkdir(parents=True)
    for group, value in ((tmp_path / folder, "9000"), (tmp_path / folder / "step", none)):
        (group / limit).write_text(f"{value}\n")
        (group / "memory.stat").write_text(stat)
    (tmp_path / "membership").write_text(membership)
    monkeypatch.setattr(available, "MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(available, "GROUPS", tmp_path)
    assert available.available_memory() == 8000


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces it")
def test_a_limit_on_address_space_counts():
    code = (
        "import resource; resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))\n"
        "from whichk.core.runtime.available import available_memory; print(available_memory())"
    )
    assert 0 < int(subprocess.check_output([sys.executable, "-c", code])) < 1 << 30


@pytest.mark.slow
@pytest.mark.parametrize(("n", "n_snps", "kmax"), [(12, 150_000, 7), (1200, 600, 2)], ids=["wide", "tall"])
def test_the_estimate_covers_the_arrays_of_a_whole_analysis(n, n_snps, kmax, monkeypatch):
    climb = Ascent.climb
    monkeypatch.setattr(Ascent, "climb", lambda run, until=7: climb(run, min(until, 7)))
    monkeypatch.setattr(size, "CORES", 1)
    data, small = (simulate(n_samples=n, n_snps=count, missing=0.1) for count in (n_snps, 300))
    analyse(small, kmax=3)  # compiling is no part of it
    tracemalloc.start()
    try:
        analyse(data, kmax=kmax, cv=2, threads=1)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    # The estimate also holds the data, mapped files and what the allocator keeps, none of which is traced.
    assert 1 < memory_needed(n, n_snps, kmax=kmax, restarts=3, cv=2) / peak < 2.5


def test_the_estimate_grows_with_kmax_and_counts_the_calls_once_or_twice():
    for shape in ((20, 5_000_000), (200, 100_000), (50_000, 100_000)):
        sizes = [memory_needed(*shape, kmax=k, **OPTIONS) for k in range(1, 13)]
        assert sizes == sorted(sizes)
    assert memory_needed(*shape, kmax=12, copied=True, **OPTIONS) - sizes[-1] == pytest.approx(1.25e9, rel=0.01)


def test_memory_is_known_where_windows_cannot_tell_its_swap(monkeypatch):
    def counters_off():
        raise RuntimeError("PdhAddEnglishCounterW failed. Performance counters may be disabled.")

    monkeypatch.setattr("psutil.swap_memory", counters_off)
    assert available.available_memory() > 0
