"""Nested fits, supervised fits and placing on the Your data page, with real fits and no browser."""

from types import SimpleNamespace

import pytest
from workspace import drop, settle

from whichk.app.pages import data_work
from whichk.app.pages.data_questions import questions
from whichk.app.pages.data_state import Workspace
from whichk.app.pages.data_words import navigation, replacement
from whichk.app.pages.data_work import State
from whichk.app.reports.results import save_with_report
from whichk.core import InputError, simulate
from whichk.core.io import write_plink


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder, data = tmp_path_factory.mktemp("files"), simulate(n_samples=48, n_snps=600, f_root=0.3, f_sub=0.15)
    (folder / "pops.txt").write_text("".join(f"{who}\t<i>{row // 16}\n" for row, who in enumerate(data.samples)))
    old, new = write_plink(data, folder / "old")[:3], write_plink(data.take(samples=[0, 47]), folder / "new")[:3]
    return SimpleNamespace(old=old, new=new, labels=folder / "pops.txt")


@pytest.fixture
def workspace(files):
    workspace = Workspace()
    workspace.set("kmax", 3)
    workspace.set("cv", 0)
    return settle(drop(workspace, *files.old))


def test_a_click_refits_a_part_even_if_that_is_long_and_the_way_back_needs_no_fit(workspace, files, monkeypatch):
    whole, cluster = workspace.outcome, int(workspace.outcome.result.fits[2].q.sum(0).argmax()) + 1
    monkeypatch.setattr(data_work, "MOST_CALLS_UNASKED", 10)
    workspace.refit_cluster(2, cluster)
    inner = settle(workspace).outcome
    assert (workspace.state, inner.result.cohort.n_samples, navigation(workspace)[1]) == (
        State.DONE,
        32,
        [("Back to all of old", "back")],
    )
    workspace.refit_groups([0])
    assert settle(workspace).outcome.result.nested.part.endswith(f" within cluster {cluster} of K = 2")
    workspace.set("seed", 5)
    workspace.back()
    assert (workspace.state, workspace.outcome, workspace.tasks) == (State.DONE, inner, {})
    settle(drop(workspace, files.labels)).back()
    assert settle(workspace, but=State.FITTING).outcome.result.fits is whole.result.fits
    assert (workspace.state, workspace.outcome.result.cohort.labels[0], navigation(workspace)) == (
        State.DONE,
        "<i>0",
        ("", []),
    )
    assert "<i>0" not in questions(workspace.outcome.result, refittable=True)


def test_the_kmax_of_going_on_stays_with_its_individuals_and_a_typed_one_stays_for_all(workspace, files):
    workspace.go_on_to(9)
    assert settle(workspace).outcome.result.kmax == 9
    workspace.refit_cluster(2, 1)
    assert settle(workspace).outcome.result.kmax == 3
    workspace.back()
    assert (workspace.state, workspace.options.kmax) == (State.DONE, 9)
    assert settle(drop(workspace, *files.new)).options.kmax == 3
    undo = workspace.replaced.number
    workspace.set("kmax", 9)
    workspace.restore(undo)
    assert (workspace.state, workspace.options.kmax) == (State.DONE, 9)
    assert settle(drop(workspace, *files.new)).options.kmax == 3
    workspace.go_on_to(9)
    workspace.set("kmax", 2)
    assert workspace.options.kmax == 2


def test_new_data_are_fitted_whole_and_can_then_be_placed(workspace, files):
    workspace.refit_groups([1, 2])
    nested = settle(workspace).outcome.result
    with pytest.raises(InputError, match="Tick some groups"):
        workspace.refit_groups([])
    settle(drop(workspace, *files.new))
    assert (workspace.options.keep, workspace.parents, replacement(workspace)[1][1]) == (
        (),
        [],
        ("Place them on old", "place"),
    )
    workspace.dismiss("replaced")
    assert navigation(workspace)[1] == [("Place them on it", "place")]
    workspace.place()
    assert settle(workspace).outcome.result.fits[3].q[1] == pytest.approx(nested.fits[3].q[-1], abs=0.001)


def test_awaited_samples_are_placed_without_a_fit_of_their_own(workspace, files, monkeypatch, tmp_path):
    whole = workspace.outcome
    monkeypatch.setattr(data_work, "analyse", None)
    workspace.await_samples()
    workspace.place(yes=False)
    assert (workspace.state, navigation(workspace)) == (State.DONE, ("", []))
    workspace.await_samples()
    for file in files.new:
        settle(drop(workspace, file))
    workspace.set("intervals", True)
    placed = settle(drop(workspace, files.labels)).outcome.result
    assert (workspace.state, placed.cohort.labels, list(placed.intervals)) == (State.DONE, ("<i>0", "<i>2"), [2, 3])
    workspace.back()
    assert (workspace.state, workspace.outcome, workspace.genotypes.n_samples) == (State.DONE, whole, 48)

    save_with_report(placed, tmp_path / "placed")
    assert settle(drop(workspace, tmp_path / "placed")).outcome.result.cohort.labels == ("<i>0", "<i>2")
    assert not workspace.problems


def test_a_supervised_fit_follows_its_references_and_the_labels(workspace, files):
    workspace.set("supervised", True)
    assert "nobody to place" in settle(workspace).failure
    workspace.set("references", "<i>2, <i>0")
    assert "no group called '<i>2', '<i>0'" in settle(workspace).failure
    result = settle(drop(workspace, files.labels)).outcome.result
    assert (workspace.state, result.names, result.fixed.sum()) == (State.DONE, ("<i>2", "<i>0"), 32)
    workspace.set("supervised", False)
    assert list(settle(workspace).outcome.result.fits) == [1, 2, 3]
