"""Refitting some groups, individuals or a cluster."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from whichk.app.cli import main
from whichk.core import InputError, Options, analyse, load, simulate
from whichk.core.analysis.selected import selected
from whichk.core.io import write_plink

GROUPS = ("Cape Verde", "Île, north", "B")


@pytest.fixture(scope="module")
def data():
    data = simulate(n_samples=60, n_snps=1500, f_root=0.3, f_sub=0.1, seed=2)
    return replace(data, samples=tuple(f"i{row}" for row in range(60)), labels=tuple(np.repeat(GROUPS, 20).tolist()))


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("\ufeffcape verde \r\n\r\nB\r\n", [*range(20), *range(40, 60)]),
        ('# the islands\n"Île, north"\n', range(20, 40)),
        ("Cape Verde; B  # and no more", [*range(20), *range(40, 60)]),
        ("i3, i1, i59", [1, 3, 59]),
        ("i3 i1\ni7", [1, 3, 7]),
        ("FID IID\nfam1 i3\nfam1 i4\n", [3, 4]),
        ("#FID\tIID\nB\ti41\nB\ti42\n", [41, 42]),
        ("sample,group\ni1,Cape Verde\ni41,B\n", [1, 41]),
        ("i1 Cape Verde\ni41 B\n", [1, 41]),
        ("i1,i2\ni3,i4\n", [1, 2, 3, 4]),
        ("B\ni0\n", [0, *range(40, 60)]),
    ],
)
def test_a_file_as_people_type_it(data, tmp_path, text, rows):
    (tmp_path / "keep.txt").write_text(text, encoding="utf-8")
    assert selected(data, Options(keep=tmp_path / "keep.txt"))[0].samples == tuple(f"i{row}" for row in rows)


def test_unknown_names_are_named(data):
    with pytest.raises(InputError, match=r"called 'Cape Verd', 'i99'\. Did you mean 'Cape Verde'"):
        analyse(data, keep=["B", "Cape Verd", "i1, i99"])
    with pytest.raises(InputError, match="leaves 1 individual"):
        analyse(data, keep="i1")


def test_kept_groups_give_what_their_own_file_would(data):
    nested = analyse(data, keep=["B", "Cape Verde"], kmax=3, cv=0, min_maf=0.05)
    alone = analyse(replace(data.take(samples=np.arange(60) // 20 != 1), truth=None), kmax=3, cv=0, min_maf=0.05)
    assert (nested.fits[3].q == alone.fits[3].q).all()
    assert (nested.nested.part, nested.nested.n_whole) == ("the groups B and Cape Verde", 60)


def test_a_cluster_of_an_earlier_result_shows_its_own_structure(data, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_plink(data, "all")
    main(["fit", "all.bed", "--kmax", "2", "--cv", "0", "--out", "first"])
    cluster = load("first").fits[2].q.sum(0).argmax() + 1
    main(["fit", "all.bed", "--kmax", "3", "--cv", "0", "--out", "inner", "--keep", f"first:K2_{cluster}"])
    assert f"Nested in all: this is a fit of cluster {cluster} of K = 2 alone, 40 of its 60" in capsys.readouterr().out
    assert json.loads(Path("inner/summary.json").read_text())["nested"]["n_samples"] == 40
    assert f"we kept the 40 of cluster {cluster} of K = 2" in Path("inner/methods.txt").read_text()
    inner = load("inner")
    assert inner.answer.k == 2
    assert inner.within(2, 1)["kept_as"] == f"cluster 1 of K = 2 within cluster {cluster} of K = 2"
