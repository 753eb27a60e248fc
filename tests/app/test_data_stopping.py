"""What the Your data page keeps of a fit that does not end."""

import pytest
from desk import drop, settle

from whichk.app.pages import data_words, data_work
from whichk.app.pages.data_state import Desk
from whichk.app.pages.data_work import State
from whichk.core import simulate
from whichk.core.analysis import run
from whichk.core.io import write_plink
from whichk.core.runtime.scheduler import Cancelled


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder, data = tmp_path_factory.mktemp("files"), simulate(n_samples=45, n_snps=600, f_root=0.2, f_sub=0.15)
    (folder / "pops.txt").write_text("".join(f"{who}\tsite {i // 15}\n" for i, who in enumerate(data.samples)))
    return {name: write_plink(data, folder / name)[:3] for name in ("one", "two")} | {"pops": [folder / "pops.txt"]}


@pytest.fixture
def desk(files, monkeypatch):
    """Its fits wait for the button, and `reach(k)` leaves one running with that K finished."""
    monkeypatch.setattr(run, "SMALL", 0)
    monkeypatch.setattr(data_work, "FITTED_AT_ONCE", 0)

    def grew():
        if len(desk.growth.analysis.fits) == desk.pause:
            raise Cancelled

    def reach(k):
        desk.pause = k
        desk.fit()
        with pytest.raises(Cancelled):
            settle(desk)
        desk.pause = None

    desk = Desk(lambda result, goal: f"{len(result.fits)} Ks", grew=grew)
    desk.reach, desk.pause = reach, None
    desk.set("cv", 0)
    return settle(drop(desk, *files["one"]))


def offered(desk):
    return {action for _, action, _ in data_words.actions(desk)}


def test_stop_keeps_the_finished_ks_until_a_fit_gets_further(desk):
    for k, kept in ((3, 3), (2, 3), (4, 4)):
        desk.reach(k)
        desk.stop()
        assert (settle(desk).state, desk.outcome.view) == (State.STOPPED, f"{kept} Ks")
        assert data_words.status(desk).text == f"Stopped after K = {kept} of Kmax = 5. Press Fit to start again."
        assert {"zip", "fit"} <= offered(desk) and not desk.other
    desk.fit()
    assert settle(desk).state is State.DONE and desk.outcome.result.finished


def test_before_any_k_stop_keeps_the_answer(desk):
    desk.reach(0)
    desk.stop()
    assert (settle(desk).state, desk.outcome, desk.growth.analysis.answer.k) == (State.STOPPED, None, 3)
    desk.set("seed", 1)
    assert desk.growth is None


def finish_then_stop_another(desk):
    """The complete outcome, behind a longer fit that is stopped after four Ks."""
    desk.fit()
    complete = settle(desk).outcome
    desk.set("kmax", 7)
    desk.reach(4)
    desk.stop()
    return complete


def test_the_complete_result_is_still_there_after_a_nested_fit_and_back(desk):
    complete = finish_then_stop_another(desk)
    settle(desk).refit_cluster(2, 1)
    settle(desk).back()
    assert (settle(desk).outcome.view, desk.other) == ("4 Ks", complete)


def test_a_complete_result_outlives_a_stopped_fit(desk):
    complete = finish_then_stop_another(desk)
    stopped = settle(desk).outcome
    assert stopped.view == "4 Ks" and "complete result of one is kept" in data_words.other(desk)[0]
    desk.swap()
    assert settle(desk).outcome is complete and data_words.earlier(desk)
    desk.swap()
    assert settle(desk).outcome is stopped and not data_words.earlier(desk)
    desk.set("kmax", None)
    assert (desk.state, desk.outcome, desk.other) == (State.DONE, complete, None)


def test_labels_reach_a_running_fit_and_what_is_kept_of_it(desk, files):
    desk.reach(3)
    task = desk.tasks[State.FITTING]
    settle(drop(desk, *files["pops"]), but=State.FITTING)
    assert desk.tasks[State.FITTING] is task
    assert desk.growth.labelled().answer.ladder[0].sides[0].parts[0].group == "site 0"
    desk.stop()
    assert settle(desk).outcome.result.cohort.labels[0] == "site 0" and desk.outcome.view == "3 Ks"


def test_other_data_leave_a_long_fits_ks_as_the_earlier_result(desk, files):
    desk.reach(3)
    settle(drop(desk, *files["two"]), but=State.FITTING)
    assert (desk.state, desk.outcome.view, data_words.earlier(desk)) == (State.READY, "3 Ks", "Earlier results for one")


def test_a_stopped_fits_cluster_is_refitted_and_back_returns_to_it_without_a_fit(desk):
    desk.reach(3)
    desk.stop()
    stopped = settle(desk).outcome
    desk.refit_cluster(2, 2)
    assert settle(desk).outcome.result.nested
    desk.back()
    assert (desk.outcome, desk.state, desk.tasks.get(State.FITTING)) in [
        (stopped, state, None) for state in (State.CHECKING, State.STOPPED)
    ]
    assert settle(desk).state is State.STOPPED and desk.outcome is stopped


def test_a_fam_that_was_replaced_does_not_wait(files, tmp_path):
    desk = settle(drop(Desk(), files["one"][2]))
    assert not settle(drop(desk, *files["one"]), but=State.FITTING).held.waiting()
    (fam := tmp_path / "other.fam").write_bytes(files["one"][2].read_bytes())
    assert settle(drop(desk, fam), but=State.FITTING).data.labels.name == "other.fam"
    assert not settle(drop(desk, *files["pops"]), but=State.FITTING).held.waiting()
