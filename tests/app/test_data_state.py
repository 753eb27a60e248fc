"""The states of the Your data page. Files are really read, and the fits are stand-ins that say what they are of."""

import random
import subprocess
import sys
from types import SimpleNamespace

import pytest
from workspace import announce, drop, run, settle

from whichk.app.pages import data_words, data_work
from whichk.app.pages.data_state import Workspace
from whichk.app.pages.data_work import State
from whichk.core import InputError, simulate
from whichk.core.analysis import Analysis
from whichk.core.analysis.result import Cohort
from whichk.core.io import write_plink


@pytest.fixture(autouse=True)
def stand_in(monkeypatch):
    def analyse(data, options, **_):
        if (options.kmax or 0) > data.n_samples:
            raise InputError("Kmax is too high.")
        return Analysis(Cohort.of(data_work.filtered(data, options)), options, "", {}, None)

    monkeypatch.setattr(data_work, "analyse", analyse)
    monkeypatch.setattr(data_work, "MOST_CALLS_UNASKED", 1500)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """Two data sets of the same people, of which the large one waits for Fit."""
    folder = tmp_path_factory.mktemp("files")
    sets = {name: simulate(n_samples=12, n_snps=size) for name, size in (("small", 100), ("large", 200))}
    found = {name: write_plink(data, folder / name)[:3] for name, data in sets.items()}
    for name in ("east", "west"):
        found[name] = [folder / f"{name}-pops.txt"]
        found[name][0].write_text("".join(f"{who}\t{name}{i % 2}\n" for i, who in enumerate(sets["small"].samples)))
    (folder / "bad.vcf").write_text("nonsense")
    return SimpleNamespace(**found, bad=[folder / "bad.vcf"])


def fitted(files):
    workspace = settle(drop(Workspace(), *files.large))
    assert workspace.state is State.READY
    workspace.fit()
    return settle(workspace)


def test_the_states_need_neither_panel_nor_bokeh():
    program = "import sys, whichk.app.pages.data_words; assert not {'panel', 'bokeh'} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_long_fit_stays_through_labels_settings_failures_and_new_data(files):
    workspace = fitted(files)
    drop(workspace, *files.east)
    assert settle(workspace, but=State.FITTING).state is State.DONE
    outcome = workspace.outcome
    assert outcome.result.cohort.labels[0] == "east0"
    workspace.set("kmax", 20)
    assert (settle(workspace).state, workspace.outcome) == (State.READY, outcome)
    workspace.fit()
    assert (settle(workspace).state, workspace.failure, workspace.outcome) == (
        State.FAILED,
        "Kmax is too high.",
        outcome,
    )
    workspace.set("kmax", None)
    assert workspace.state is State.DONE
    assert settle(drop(workspace, *files.small), but=State.FITTING).outcome is outcome
    assert settle(workspace).outcome.name == "small"


def test_a_change_of_settings_lets_a_long_fit_finish_and_does_not_replace_it_as_it_appears(files):
    workspace = settle(drop(Workspace(), *files.large))
    workspace.fit()
    workspace.set("thin", 4)
    assert (settle(workspace).state, workspace.outcome.result.options.thin) == (State.READY, 1)
    workspace.fit()
    assert settle(workspace).outcome.result.cohort.n_snps == 50


def test_the_example_asks_before_it_replaces_anything(files):
    workspace = fitted(files)
    workspace.ask_for("example")
    workspace.answer(yes=False)
    assert settle(workspace).data.name == "large"
    workspace.ask_for("example")
    workspace.answer(yes=True)
    assert settle(workspace).data.name == "example"


def test_stop_stops_an_upload_and_leaves_the_fit(files):
    workspace = settle(drop(Workspace(), *files.small), but=State.FITTING)
    announce(workspace, *files.large)
    folder = workspace.arriving.folder
    workspace.stop()
    assert workspace.state is State.FITTING and "large.bed" in workspace.problems["upload"] and not folder.exists()


def test_a_message_is_not_outdated_by_a_fit_or_by_an_older_drop(files):
    workspace = drop(drop(Workspace(), *files.small), *files.bad)
    workspace.upload_failed("Too large.")
    assert settle(workspace).state is State.DONE and workspace.problems.keys() == {"data", "upload"}
    assert not settle(drop(workspace, *files.large)).problems


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(25))
def test_in_any_order_of_events_nothing_is_lost_unasked_and_the_status_is_true(files, seed):
    chance, workspace = random.Random(seed), Workspace()
    begun, coming, content = [], None, b""  # tasks that a worker has, wanted or not; the drop that is on its way
    queued, name, labels = [], None, None  # what the user has brought

    def upload():
        nonlocal coming, content
        if workspace.arriving:
            workspace.arriving.append(content)
            queued.append(coming)
            workspace.arrived()
        else:
            coming = chance.choice(list(vars(files)))
            content = announce(workspace, *vars(files)[coming])

    def work():
        if begun:
            run(workspace, begun.pop(chance.randrange(len(begun))))

    def stop():
        if workspace.state in (State.UPLOADING, State.READING):
            queued.clear()
        workspace.stop()

    def example():
        if workspace.outcome:
            workspace.ask_for("example")
            workspace.answer(yes=False)

    def set_option():
        workspace.set(
            *chance.choice([("kmax", 3), ("kmax", None), ("kmax", 20), ("thin", 1), ("thin", 2), ("ploidy", 2)])
        )

    def dismiss():
        workspace.dismiss("data")

    def answer():
        workspace.interrupt(yes=True)

    events = (
        [answer] * 2
        + [upload] * 4
        + [work] * 8
        + [stop, example, set_option, set_option, dismiss, workspace.fit, workspace.fit]
    )
    for event in chance.choices(events, k=200):
        outcome, data, problem, fitting = (
            workspace.outcome,
            workspace.data,
            "data" in workspace.problems,
            workspace.tasks.get(State.FITTING),
        )
        event()
        asked = event == workspace.fit or workspace._requested_by_button
        begun += [task for task in workspace.tasks.values() if task not in begun]
        while len(queued) > len(workspace.queue):
            read = queued.pop(0)
            if read in ("small", "large"):
                name = read
            elif read == "bad":
                assert "bad.vcf" in workspace.problems["data"]
            else:
                labels = read
                assert not name or workspace.genotypes.labels[0] == f"{labels}0"

        renewed = workspace.data and not (data and data.key is workspace.data.key)
        assert (workspace.data and workspace.data.name) == name and len(queued) == len(workspace.queue)
        assert workspace.outcome is outcome or (workspace.outcome and event in (work, set_option))
        if outcome and outcome.long and workspace.tasks.get(State.FITTING) not in (None, fitting):
            assert asked or workspace.data.key is not outcome.request.key
        assert not problem or "data" in workspace.problems or event is dismiss or renewed
        if fitting and fitting.long and fitting in begun and workspace.tasks.get(State.FITTING) is not fitting:
            assert event in (stop, workspace.fit, answer)
        if outcome and outcome.long:
            kept = (workspace.outcome, *(entry.outcome for entry in workspace.history))
            assert any(each and each.request == outcome.request for each in kept)
        if data and renewed and data.origin != workspace.data.origin:
            assert workspace.replaced.setup.data.origin == data.origin

        status, offered = data_words.status(workspace), [action for _, action, _ in data_words.actions(workspace)]
        assert ("zip" in offered) == bool(workspace.outcome)
        assert (status.kind == "working") == bool(workspace.tasks or workspace.arriving)
        if workspace.outcome:
            shown = workspace.outcome.result
            assert shown.name == workspace.outcome.name
            if not data_words.earlier(workspace):
                assert (shown.name, shown.options) == (name, workspace.options)
            elif status.kind == "working":
                assert "earlier" in status.text
        if status.kind == "final":
            assert name in status.text and not data_words.earlier(workspace)
            assert shown.cohort.labels == workspace.genotypes.labels
        elif status.kind == "quick" and name:
            assert "fit" in offered and "Fit" in status.text

    while settle(workspace).interrupter:
        answer()
    workspace.set("kmax", 4)
    settle(workspace).fit()
    assert settle(workspace).state in (
        State.UPLOADING if workspace.arriving else State.DONE if workspace.data else State.EMPTY,
    )
    folders = [upload.folder for upload in workspace._uploads]
    workspace.close()
    assert not any(folder.exists() for folder in folders)
