"""Whatever replaces a result on the Your data page can be undone, and messages stay true to what was dropped."""

import zipfile
from dataclasses import replace

import pytest
import run_files
from workspace import drop, settle

from whichk.app.pages import data_words, data_work
from whichk.app.pages.data_history import MAX_VARIANTS
from whichk.app.pages.data_questions import questions
from whichk.app.pages.data_state import Workspace
from whichk.app.pages.data_work import State
from whichk.app.pages.data_zip import zipped
from whichk.core import simulate
from whichk.core.analysis.figure import FigureChoices, write_figure
from whichk.core.analysis.store import save
from whichk.core.io import sort_files, write_plink


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, data = tmp_path_factory.mktemp("files"), simulate(n_samples=24, n_snps=300, f_root=0.3, f_sub=0.15)
    write_plink(data, folder / "mine")
    write_plink(data.take(samples=[0, 23]), folder / "new")
    texts = {
        "popmap.txt": "".join(f"{who}\tsite {row // 12}\n" for row, who in enumerate(data.samples)),
        "strangers.txt": "a\tX\nb\tX\nc\tY\n",
        "k2_f": run_files.structure(),
        "other/k2_f": run_files.structure(lnp="-130.5"),
        "stray.2.Q": "0.25 0.75\n0.5 0.5\n",
        "log2.out": run_files.admixture(),
    }
    (folder / "other").mkdir()
    for name, text in texts.items():
        (folder / name).write_text(text)
    return folder


def genotypes(folder, name="mine"):
    return [folder / f"{name}.{ending}" for ending in ("bed", "bim", "fam")]


@pytest.fixture
def workspace(folder):
    workspace = Workspace()
    workspace.set("kmax", 3)
    workspace.set("cv", 0)
    return settle(drop(workspace, *genotypes(folder)))


@pytest.mark.parametrize("stray", ["k2_f", "stray.2.Q", "log2.out"])
def test_stray_files_are_undone_without_a_fit_and_the_undoing_is_undone_too(workspace, folder, stray, monkeypatch):
    mine = workspace.outcome
    monkeypatch.setattr(data_work, "analyse", None)
    runs = settle(drop(workspace, folder / stray)).outcome
    assert "took the place of mine" in data_words.replacement(workspace)[0]
    workspace.restore(workspace.replaced.number)
    assert (workspace.state, workspace.outcome, workspace.genotypes.n_samples, workspace.replaced) == (
        State.DONE,
        mine,
        24,
        None,
    )
    (entry,) = workspace.history
    workspace.restore(entry.number)
    assert (workspace.state, workspace.outcome) == (State.DONE, runs)


def test_a_result_outlasts_any_number_of_drops_until_it_is_forgotten(workspace, folder):
    upload = workspace.data.files[0].upload.folder
    for name in ["k2_f", "stray.2.Q"] * MAX_VARIANTS:
        settle(drop(workspace, folder / name))
    number, *words = data_words.history(workspace)[-1]
    assert words == ["mine", "to K = 3; Folds: 0"] and upload.exists()
    workspace.remove(number)
    assert not upload.exists()


def test_labels_settings_and_further_runs_are_undone(workspace, folder):
    first = workspace.outcome
    settle(drop(workspace, folder / "popmap.txt")).restore(next(iter(workspace.history)).number)
    assert (workspace.state, workspace.outcome, workspace.genotypes.labels) == (
        State.DONE,
        first,
        first.result.cohort.labels,
    )
    for seed in range(1, MAX_VARIANTS + 3):
        workspace.set("seed", seed)
        settle(workspace)
    assert len([*workspace.history]) == MAX_VARIANTS
    workspace.restore(next(iter(workspace.history)).number)
    assert (workspace.state, workspace.values()["seed"]) == (State.DONE, MAX_VARIANTS + 1)

    settle(drop(settle(drop(workspace, folder / "k2_f")), folder / "other/k2_f"))
    assert [run.name for run in workspace.data.content.runs] == ["drop 2/k2_f", "your upload/k2_f"]
    workspace.restore(next(iter(workspace.history)).number)
    assert len(workspace.outcome.result.runs.runs) == 1


def test_undo_returns_to_a_nested_fit_with_its_way_back_and_back_keeps_placed_samples(workspace, folder):
    whole = workspace.outcome
    workspace.refit_groups([1, 2])
    nested = settle(workspace).outcome
    settle(drop(workspace, folder / "k2_f")).restore(workspace.replaced.number)
    assert (workspace.state, workspace.outcome, workspace.parents) == (State.DONE, nested, [whole])
    workspace.back()
    workspace.await_samples()
    placed = settle(drop(workspace, *genotypes(folder, "new"))).outcome
    assert workspace.replaced is None
    workspace.back()
    workspace.restore(next(iter(workspace.history)).number)
    assert (workspace.state, workspace.outcome, workspace.onto, workspace.parents) == (
        State.DONE,
        placed,
        whole,
        [whole],
    )


def test_a_drop_that_is_read_during_an_undo_adds_to_the_restored_data(workspace, folder):
    settle(drop(workspace, folder / "k2_f"))
    drop(workspace, folder / "popmap.txt").restore(workspace.replaced.number)
    assert (settle(workspace).outcome.result.cohort.labels[0], workspace.problems) == ("site 0", {})


def test_dismissed_labels_wait_in_silence_for_data_that_they_fit(workspace, folder):
    for data, labels in [(genotypes(folder, "new"), None), ([folder / "k2_f"], "strangers.txt")]:
        assert "No ID in strangers.txt" in settle(drop(workspace, folder / "strangers.txt")).problems["labels"]
        drop(workspace, *data).dismiss("labels")
        assert (settle(workspace).problems, workspace.data.labels and workspace.data.labels.name) == ({}, labels)


def test_a_figures_choices_are_no_labels_even_with_a_line_for_each_individual(workspace, folder, tmp_path):
    groups = tuple(dict.fromkeys(workspace.genotypes.labels))
    choices = FigureChoices(order=groups, regions=[(name, "North") for name in groups], width=90)
    write_figure(tmp_path, choices)
    assert len((tmp_path / "figure.json").read_text().splitlines()) == workspace.genotypes.n_samples
    assert sort_files([*genotypes(folder), tmp_path / "figure.json"]).labels is None

    (tmp_path / "saved.zip").write_bytes(zipped(replace(workspace.outcome.result, figure=choices)))
    again = settle(drop(Workspace(), tmp_path / "saved.zip"))
    assert (again.outcome.result.cohort.labels, again.problems) == (workspace.genotypes.labels, {})
    assert data_words.files(again) == ("saved.zip", "")
    assert {("Model", "ADMIXTURE"), ("Kmax", "3"), ("Fit as is", "no")} <= set(data_words.stored_settings(again))
    labelled = settle(drop(drop(Workspace(), folder / "popmap.txt"), tmp_path / "saved.zip"))
    assert labelled.outcome.result.cohort.labels[0] == "site 0"


@pytest.mark.parametrize("piece", ["result.npz", "figure.json"])
def test_a_piece_of_a_result_is_answered_with_what_to_drop(workspace, tmp_path, piece):
    mine = workspace.outcome
    save(mine.result, tmp_path / "saved")
    settle(drop(workspace, tmp_path / "saved" / piece))
    assert workspace.outcome is mine and f"from {piece} alone. Drop its whole folder" in workspace.problems["data"]


def test_a_clusters_button_says_when_it_holds_only_a_few_of_a_group(workspace, tmp_path):
    result = workspace.outcome.result
    first, second = (result.members(2, cluster) for cluster in (1, 2))
    inland = {*second, first[0]}
    popmap = "".join(f"{who}\t{'Inland' if who in inland else 'Coast'}\n" for who in result.cohort.samples)
    (tmp_path / "popmap.txt").write_text(popmap)
    html = questions(settle(drop(workspace, tmp_path / "popmap.txt")).outcome.result, refittable=True)
    assert "Cluster 1: Coast, 1 of Inland <" in html and "Cluster 2: Inland <" in html


def test_labels_leave_reopened_runs_their_figure(folder, tmp_path):
    result = replace(settle(drop(Workspace(), folder / "k2_f")).outcome.result, figure=FigureChoices(width=90))
    (tmp_path / "runs.zip").write_bytes(zipped(result))
    again = settle(drop(Workspace(), tmp_path / "runs.zip", folder / "strangers.txt")).outcome.result
    assert (again.runs.labels, again.figure.width) == (("X", "X", "Y"), 90)


def test_no_message_names_the_servers_folder(workspace, tmp_path):
    (tmp_path / "saved.zip").write_bytes(zipped(workspace.outcome.result))
    zipfile.ZipFile(tmp_path / "saved.zip").extractall(tmp_path)
    (tmp_path / "result.npz").write_bytes(b"cut")
    for names in (["summary.json"], ["summary.json", "result.npz"], ["summary.json", "saved.zip"]):
        message = settle(drop(workspace, *(tmp_path / name for name in names))).problems["data"]
        assert "your upload" in message.lower() and "whichk-" not in message and message[0].isupper()
