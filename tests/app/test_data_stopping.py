"""What the Your data page keeps of a fit that does not end."""

import pytest
from workspace import drop, settle

from whichk.app.pages import data_words, data_work
from whichk.app.pages.data_state import Workspace
from whichk.app.pages.data_work import State
from whichk.core import simulate
from whichk.core.io import write_plink
from whichk.core.runtime.scheduler import Cancelled


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder, data = tmp_path_factory.mktemp("files"), simulate(n_samples=45, n_snps=600, f_root=0.2, f_sub=0.15)
    (folder / "pops.txt").write_text("".join(f"{who}\tsite {i // 15}\n" for i, who in enumerate(data.samples)))
    return {name: write_plink(data, folder / name)[:3] for name in ("one", "two")} | {"pops": [folder / "pops.txt"]}


@pytest.fixture
def workspace(files, monkeypatch):
    """Its fits wait for the button, and `reach(k)` leaves one running with that K finished."""
    monkeypatch.setattr(data_work, "MOST_CALLS_UNASKED", 0)

    def on_progress():
        if len(workspace.running_fit.analysis.fits) == workspace.pause:
            raise Cancelled

    def reach(k):
        workspace.pause = k
        workspace.fit()
        with pytest.raises(Cancelled):
            settle(workspace)
        workspace.pause = None

    workspace = Workspace(lambda result, request: f"{len(result.fits)} Ks", on_progress=on_progress)
    workspace.reach, workspace.pause = reach, None
    workspace.set("cv", 0)
    return settle(drop(workspace, *files["one"]))


def offered(workspace):
    return {action for _, action, _ in data_words.actions(workspace)}


def test_stop_keeps_the_finished_ks_until_a_fit_gets_further(workspace):
    for k, kept in ((3, 3), (0, 3), (3, 3), (4, 4)):
        workspace.reach(k)
        workspace.stop()
        assert (settle(workspace).state, workspace.outcome.view) == (State.STOPPED, f"{kept} Ks")
        assert data_words.status(workspace).text == f"Stopped after K = {kept} of Kmax = 5. Press Fit to go on."
        assert {"zip", "fit"} <= offered(workspace) and not any(workspace.history)
    workspace.fit()
    assert settle(workspace).state is State.DONE and workspace.outcome.result.finished


def test_before_any_k_stop_keeps_the_answer(workspace):
    workspace.reach(0)
    workspace.stop()
    assert (settle(workspace).state, workspace.outcome, workspace.running_fit.analysis.answer.k) == (
        State.STOPPED,
        None,
        3,
    )
    workspace.set("seed", 1)
    assert workspace.running_fit is None


def finish_then_stop_another(workspace):
    """The complete outcome, behind a longer fit that is stopped after six Ks."""
    workspace.fit()
    complete = settle(workspace).outcome
    workspace.set("kmax", 7)
    workspace.reach(6)
    workspace.stop()
    return complete


def test_the_complete_result_is_still_there_after_a_nested_fit_and_back(workspace):
    complete = finish_then_stop_another(workspace)
    settle(workspace).refit_cluster(2, 1)
    settle(workspace).back()
    assert settle(workspace).outcome.view == "6 Ks" and complete in [entry.outcome for entry in workspace.history]


def test_a_complete_result_outlives_a_stopped_fit(workspace):
    complete = finish_then_stop_another(workspace)
    stopped = settle(workspace).outcome
    assert stopped.view == "6 Ks" and "complete result of one is kept" in data_words.replacement(workspace)[0]
    workspace.restore(workspace.replaced.number)
    assert (settle(workspace).state, workspace.outcome, workspace.values()["kmax"]) == (State.DONE, complete, None)
    workspace.restore(next(iter(workspace.history)).number)
    assert (settle(workspace).state, workspace.outcome, workspace.values()["kmax"]) == (State.STOPPED, stopped, 7)
    workspace.set("kmax", None)
    assert (workspace.state, workspace.outcome) == (State.DONE, complete)


def test_labels_reach_a_running_fit_and_what_is_kept_of_it(workspace, files):
    workspace.reach(3)
    task = workspace.tasks[State.FITTING]
    settle(drop(workspace, *files["pops"]), but=State.FITTING)
    assert workspace.tasks[State.FITTING] is task
    assert workspace.running_fit.to_show().answer.ladder[0].sides[0].parts[0].group == "site 0"
    workspace.stop()
    assert settle(workspace).outcome.result.cohort.labels[0] == "site 0" and workspace.outcome.view == "3 Ks"


def test_other_data_stop_a_long_fit_only_after_a_yes_and_leave_its_ks(workspace, files):
    workspace.reach(3)
    task = workspace.tasks[State.FITTING]
    settle(drop(drop(workspace, *files["two"]), *files["pops"]), but=State.FITTING)
    assert data_words.interruption(workspace)[0] == (
        "Using two.bed, two.bim, two.fam would stop the fit of one. Later drops wait for your answer."
    )
    workspace.interrupt(yes=False)
    settle(workspace, but=State.FITTING)
    assert (workspace.tasks[State.FITTING], workspace.data.name, workspace.genotypes.labels[0]) == (
        task,
        "one",
        "site 0",
    )

    settle(drop(workspace, *files["two"]), but=State.FITTING).interrupt(yes=True)
    settle(workspace, but=State.FITTING)
    assert (workspace.state, workspace.outcome.view, data_words.earlier(workspace)) == (
        State.READY,
        "3 Ks",
        "Earlier results for one",
    )
    workspace.fit()
    workspace.restore(workspace.replaced.number)
    assert data_words.interruption(workspace)[0] == "Returning to one would stop the fit of two."
    workspace.interrupt(yes=True)
    assert (settle(workspace).state, workspace.data.name, workspace.outcome.view) == (State.STOPPED, "one", "3 Ks")
    assert [entry[1:] for entry in data_words.history(workspace)] == [
        ("two", "not fitted; Folds: 0; labels from pops.txt")
    ]


@pytest.mark.parametrize("cause", ["another reading", "no memory"])
def test_nothing_else_stops_a_long_fit_unasked(workspace, files, cause):
    workspace.reach(2)
    task = workspace.tasks[State.FITTING]
    if cause == "no memory":
        drop(workspace, *files["two"]).make_room()
    else:
        workspace.set("all_chromosomes", True)
    assert settle(workspace, but=State.FITTING).interrupter
    workspace.interrupt(yes=False)
    assert (workspace.tasks, workspace.queue, workspace.values()["all_chromosomes"]) == (
        {State.FITTING: task},
        [],
        False,
    )


def test_a_stopped_fits_cluster_is_refitted_and_back_returns_to_it_without_a_fit(workspace):
    workspace.reach(3)
    workspace.stop()
    stopped = settle(workspace).outcome
    workspace.refit_cluster(2, 2)
    assert settle(workspace).outcome.result.nested
    workspace.back()
    assert (workspace.outcome, workspace.state, workspace.tasks.get(State.FITTING)) in [
        (stopped, state, None) for state in (State.CHECKING, State.STOPPED)
    ]
    assert settle(workspace).state is State.STOPPED and workspace.outcome is stopped


def test_a_fam_that_was_replaced_does_not_wait(files, tmp_path):
    workspace = settle(drop(Workspace(), files["one"][2]))
    assert not settle(drop(workspace, *files["one"]), but=State.FITTING).held.waiting()
    (fam := tmp_path / "other.fam").write_bytes(files["one"][2].read_bytes())
    assert settle(drop(workspace, fam), but=State.FITTING).data.labels.name == "other.fam"
    assert not settle(drop(workspace, *files["pops"]), but=State.FITTING).held.waiting()
