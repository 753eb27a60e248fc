import csv
import io

import numpy as np
import pytest

from whichk.core.errors import InputError
from whichk.core.io import output_folder, write_csv, write_q_and_p


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_q_and_p_are_what_printf_gives(tmp_path):
    rng = np.random.default_rng(0)
    q, p = np.vstack([np.eye(3), rng.dirichlet([1, 1, 1], 5)]), rng.random((3, 40_000))
    write_q_and_p(tmp_path / "a", q, p)
    for name, values in (("a.3.Q", q), ("a.3.P", p.T)):
        np.savetxt(expected := io.BytesIO(), values, "%.6f")
        assert (tmp_path / name).read_bytes() == expected.getvalue()


def test_formulas_stay_text_and_numbers_stay_numbers(tmp_path):
    write_csv(tmp_path / "t.csv", ["=a", "b"], [["=1+1", -1.5], ["@x", None], ["é, <b>", np.float32(0.5)]])
    rows = list(csv.reader((tmp_path / "t.csv").read_text("utf-8").splitlines()))
    assert rows == [["'=a", "b"], ["'=1+1", "-1.5"], ["'@x", ""], ["é, <b>", "0.5"]]


def test_results_appear_only_when_complete(tmp_path):
    with output_folder(tmp_path / "new" / "out") as folder:
        (folder / "a").write_text("1")
        assert not (tmp_path / "new" / "out" / "a").exists()
    assert contents(tmp_path / "new" / "out") == {"a": "1"}


def test_earlier_results_are_refused_on_entry(tmp_path, write):
    write("a.2.Q", "old")
    for replaces in (None, ["a.*.Q"]):
        with pytest.raises(InputError, match=r"already holds a\.2\.Q"):
            output_folder(tmp_path, replaces=replaces).__enter__()
    with output_folder(tmp_path, replaces=["b.bed"]) as folder:
        (folder / "b.bed").write_text("new")
    assert contents(tmp_path) == {"a.2.Q": "old", "b.bed": "new"}


def test_overwriting_removes_stale_results_and_nothing_else(tmp_path, write):
    for name in ("a.2.Q", "a.3.Q", "mine.txt"):
        write(name, "old")
    with output_folder(tmp_path, replaces=["a.*.Q"], overwrite=True) as folder:
        (folder / "a.2.Q").write_text("new")
    assert contents(tmp_path) == {"a.2.Q": "new", "mine.txt": "old"}


def test_an_interruption_leaves_things_as_they_were(tmp_path, write):
    write("a", "old")
    for out in (tmp_path, tmp_path / "new"):
        with pytest.raises(KeyboardInterrupt), output_folder(out, overwrite=True) as folder:
            (folder / "a").write_text("half")
            raise KeyboardInterrupt
    assert contents(tmp_path) == {"a": "old"}


def test_a_file_that_appears_meanwhile_is_kept(tmp_path, write):
    with pytest.raises(InputError, match="new results are in"), output_folder(tmp_path) as folder:
        (folder / "a").write_text("ours")
        write("a", "theirs")
    assert (tmp_path / "a").read_text() == "theirs" and contents(folder) == {"a": "ours"}
