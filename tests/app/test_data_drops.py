"""Drops add up, and give what the command and Python give."""

import io
import json
import zipfile
from itertools import permutations
from pathlib import Path

import numpy as np
import pytest
import run_files
from workspace import drop, settle

from whichk.app.cli import main
from whichk.app.pages.data_controls import CONTROLS, piece, texts, value_of
from whichk.app.pages.data_state import Workspace
from whichk.app.pages.data_work import State
from whichk.app.pages.data_zip import zipped
from whichk.app.server.link import parse_link
from whichk.core import InputError, read_genotypes, simulate
from whichk.core.analysis import Options, analyse
from whichk.core.analysis.summary import summarise
from whichk.core.io import write_plink
from whichk.core.io.ownership import files_under
from whichk.core.options import SPECS
from whichk.core.structure.batch import Batch

RELEASE = Path(__file__).parents[1] / "release-0.1"
BED, BIM, FAM, LABELS = (RELEASE / f"cohort.{ending}" for ending in ("bed", "bim", "fam", "labels.txt"))
ROWS = [line.split() for line in FAM.read_text().splitlines()]
GROUPS = tuple(f"Site{'ABC'[row % 3]}" for row in range(len(ROWS)))
PAIRS = [(row[1], group) for row, group in zip(ROWS, GROUPS, strict=True)]


def read(*drops, workspace=None):
    """Each drop is read before the next, and nothing is fitted."""
    workspace = workspace or Workspace()
    for paths in drops:
        settle(drop(workspace, *paths), but=State.FITTING)
    return workspace


def written(folder, name, text):
    folder.mkdir(exist_ok=True)
    (folder / name).write_text(text)
    return folder / name


@pytest.fixture
def popmap(tmp_path):
    return written(tmp_path, "popmap.txt", "".join(f"{name}\t{group}\n" for name, group in PAIRS))


@pytest.mark.slow
@pytest.mark.parametrize("after_other_data", [False, True])
def test_a_set_and_its_labels_add_up_in_any_order(popmap, after_other_data):
    for order in permutations([BED, BIM, FAM, popmap]):
        workspace = read(RELEASE.glob("haploid.*")) if after_other_data else Workspace()
        for path in order:
            drop(workspace, path)
        settle(workspace, but=State.FITTING)
        assert (workspace.data.name, workspace.genotypes.labels, workspace.problems, workspace.held.waiting()) == (
            "cohort",
            GROUPS,
            {},
            [],
        )


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("popmap.txt", "".join(f"{name}\t{group}\n" for name, group in [*PAIRS, PAIRS[0]])),
        ("where.csv", "id,pop,lat,lon\n" + "".join(f"{n},{g},5{i}.5,-{i}.25\n" for i, (n, g) in enumerate(PAIRS))),
        ("samples.tsv", "".join(f"{n}\t{g}\t5{i}.5\t-{i}.25\n" for i, (n, g) in enumerate(PAIRS))),
        ("pops.csv", "id,pop\n" + "".join(f"{n},{'ABC'.index(g[-1])}\n" for n, g in PAIRS)),
        ("groups.fam", "".join(f"{group} {name} 0 0 0 -9\n" for name, group in PAIRS)),
        ("cohort.ind", "".join(f"{name} U {group}\n" for name, group in PAIRS)),
        ("list.txt", "".join(f"{group}\n" for group in GROUPS)),
    ],
    ids=lambda value: value[:12].split()[0],
)
def test_labels_that_the_command_takes_work_afterwards(tmp_path, name, text):
    labels = written(tmp_path, name, text)
    expected = read_genotypes(BED, labels=labels)
    workspace = read([BED, BIM, FAM], [labels])
    assert len(set(expected.labels)) == 3
    assert (workspace.genotypes.labels, workspace.genotypes.notes, workspace.problems) == (
        expected.labels,
        expected.notes,
        {},
    )


def test_companions_that_are_not_needed_join_the_data_that_were_read_without_them(tmp_path):
    geno = written(tmp_path, "few.geno", "0120\n1102\n2011\n")
    ind = written(tmp_path, "few.ind", "a U X\nb U X\nc U Y\nd U Y\n")
    snp = written(tmp_path, "few.snp", "".join(f"rs{i} 1 0.0 {i}00 A C\n" for i in (1, 2, 3)))
    for order in permutations([geno, ind, snp]):
        workspace = read(*([path] for path in order))
        assert (workspace.genotypes.samples, len(workspace.data.files), workspace.problems) == (tuple("abcd"), 3, {})


def test_a_damaged_member_of_a_set_can_be_sent_again_alone(tmp_path):
    workspace = read([BED, FAM, written(tmp_path, "cohort.bim", BIM.read_text().splitlines()[0])])
    assert workspace.problems and not workspace.held.waiting()
    assert read([BIM], workspace=workspace).data.name == "cohort"


def test_a_bad_file_neither_displaces_files_that_wait_nor_is_said_to_wait(tmp_path):
    workspace = read([BED], [written(tmp_path, "bad.vcf", "nonsense")], [BIM])
    assert [file.name for file in workspace.held.waiting()] == ["cohort.bed", "cohort.bim"]
    assert read([FAM], workspace=workspace).data.name == "cohort"


def test_data_are_not_refused_for_their_labels(tmp_path, popmap):
    workspace = read([BED, BIM, FAM, written(tmp_path, "labels.txt", "x\tA\ny\tA\nz\tB\n")])
    assert workspace.data.name == "cohort" and "No ID in labels.txt" in workspace.problems["labels"]
    assert not read([popmap], workspace=workspace).problems


def test_labels_that_served_by_order_do_not_pass_to_other_data(tmp_path):
    others = write_plink(simulate(n_samples=len(ROWS), n_snps=100, seed=5), tmp_path / "others")[:3]
    workspace = read([BED, BIM, FAM], [written(tmp_path, "pops.txt", "\n".join(GROUPS))])
    assert workspace.genotypes.labels == GROUPS
    read(others, workspace=workspace)
    assert workspace.data.name == "others" and workspace.genotypes.labels != GROUPS


def test_runs_add_up_and_a_run_that_comes_twice_counts_once(tmp_path):
    first = [written(tmp_path / "a", f"k2_{i}_f", run_files.structure(lnp=f"-12{i}.5")) for i in (1, 2)]
    namesake = written(tmp_path / "b", "k2_1_f", run_files.structure(lnp="-130.5"))
    labels = written(tmp_path, "popmap.txt", "a\tX\nb\tX\nc\tY\n")
    runs = read(first[:1], [labels], first, [namesake], [namesake]).data.content
    assert (sorted(runs.logliks[2]), runs.labels) == ([-130.5, -122.5, -121.5], ("X", "X", "Y"))
    other = written(tmp_path, "other_f", run_files.structure(loci=20))
    assert read(first, [other]).data.content.logliks == {2: [-120.5]}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("cut_f", run_files.structure()[:90]),
        ("log2.out", run_files.admixture()[:80]),
        ("empty.vcf", ""),
        ("a.md", "Hi."),
    ],
    ids=["structure", "admixture", "vcf", "prose"],
)
def test_files_with_nothing_usable_replace_nothing(tmp_path, name, text):
    workspace = read([BED, BIM, FAM])
    data = workspace.data
    read([written(tmp_path, name, text)], workspace=workspace)
    assert workspace.data is data and name in workspace.problems["data"]


def test_a_layout_belongs_to_the_files_that_it_was_set_for(popmap):
    workspace = read([BED, BIM, FAM, popmap])
    workspace.set("ploidy", 1)
    assert "heterozygous" in settle(workspace, but=State.FITTING).problems["data"]
    workspace.set("ploidy", 2)
    settle(workspace, but=State.FITTING)
    assert (workspace.genotypes.source.settings["ploidy"], workspace.genotypes.labels, workspace.problems) == (
        2,
        GROUPS,
        {},
    )
    read(RELEASE.glob("haploid.*"), workspace=workspace)
    assert (workspace.genotypes.ploidy, workspace.values()["ploidy"]) == (1, None)


def test_page_command_and_python_agree_although_the_labels_came_during_the_fit(tmp_path, popmap):
    workspace = Workspace()
    workspace.set("min_maf", 0.05)
    fitting = read([BED, BIM, FAM], workspace=workspace).tasks[State.FITTING]
    assert read([popmap], workspace=workspace).tasks[State.FITTING] is fitting
    result = settle(workspace).outcome.result
    assert summarise(result) == summarise(analyse(read_genotypes(BED, labels=popmap), min_maf=0.05))

    out = tmp_path / "out"
    assert main(["fit", str(BED), "--labels", str(popmap), "--min-maf", "0.05", "--out", str(out)]) == 0
    with zipfile.ZipFile(io.BytesIO(zipped(result))) as archive:
        assert set(archive.namelist()) == {".whichk.json", *files_under(out)} >= {".whichk.json", "report.html"}
        for name in set(archive.namelist()) - {".whichk.json"}:
            assert archive.read(name) == (out / name).read_bytes(), name


def test_labels_that_a_fam_has_replaced_wait_for_nothing(tmp_path, popmap):
    fam = written(tmp_path, "groups.fam", "".join(f"x{group} {name} 0 0 0 -9\n" for name, group in PAIRS))
    workspace = read([BED, BIM, FAM], [popmap], [fam])
    assert (workspace.genotypes.labels[0], workspace.held.waiting()) == ("xSiteA", [])


def test_results_reopen_without_a_fit_and_take_labels(tmp_path, popmap, monkeypatch):
    first = settle(read([BED, BIM, FAM, LABELS])).outcome.result
    (tmp_path / "mine.zip").write_bytes(zipped(first))
    monkeypatch.setattr("whichk.app.pages.data_work.analyse", None)
    workspace = settle(read([tmp_path / "mine.zip"]))
    assert summarise(workspace.outcome.result) == summarise(first)
    assert settle(read([popmap], workspace=workspace)).outcome.result.cohort.labels == GROUPS

    again = settle(read([BED, BIM, FAM], [popmap], [tmp_path / "mine.zip"]))
    assert again.outcome.result.cohort.labels == first.cohort.labels != GROUPS

    old = settle(read([RELEASE / "fit"], [popmap])).outcome.result
    assert (old.cohort.labels, old.selection.delta_k.pick) == (GROUPS, 2)
    assert np.array_equal(old.fits[2].q, np.loadtxt(RELEASE / "fit/cohort.2.Q"))
    compared = settle(read([RELEASE / "compare"], [popmap]))
    assert compared.outcome.result.selection.picks == json.loads(zipped_summary(compared))["picks"]
    assert "hold no ancestry" in compared.problems["labels"]


def zipped_summary(workspace):
    with zipfile.ZipFile(io.BytesIO(zipped(workspace.outcome.result))) as archive:
        return archive.read("summary.json")


@pytest.fixture
def microsatellites(tmp_path):
    alleles = np.random.default_rng(1).integers(100, 105, (24, 6))
    rows = "".join(f"cat{row // 2} {' '.join(map(str, cells))}\n" for row, cells in enumerate(alleles))
    params = "#define BURNIN 100\n#define NUMREPS 300\n#define MAXPOPS 3\n"
    return written(tmp_path, "cats.str", rows), written(tmp_path, "mainparams", params)


def test_mainparams_set_the_controls_whenever_they_come(microsatellites, tmp_path):
    for order in permutations(microsatellites):
        workspace = Workspace()
        workspace.set("steps", 77)
        options = read(order[:1], [written(tmp_path, "bad.vcf", "nonsense")], order[1:], workspace=workspace).options
        assert (options.model, options.burnin, options.steps, workspace.problems) == ("structure", 100, 300, {})


def test_a_stopped_sampler_goes_on_from_its_finished_chains(microsatellites, monkeypatch):
    seen, started, begin = [], [], Batch.__init__
    workspace = read(microsatellites, workspace=Workspace(watch=lambda request, so_far: seen.append(so_far)))
    stopped = workspace.tasks[State.FITTING]
    workspace.stop()
    whole = stopped.compute()
    workspace.finish(stopped, whole)
    assert seen and (workspace.state, workspace.outcome) == (State.STOPPED, None)

    monkeypatch.setattr(Batch, "__init__", lambda *given: (started.append(given), begin(*given))[1])
    workspace.fit()
    assert summarise(settle(workspace).outcome.result) == summarise(whole.result) and not started
    assert any(name.startswith("chains/") for name in zipfile.ZipFile(io.BytesIO(zipped(whole.result))).namelist())


def test_every_option_has_a_control_that_gives_back_its_default():
    values, sidebar = Workspace().values(), piece("sidebar", [name for name in CONTROLS if not hasattr(Options, name)])
    assert values.keys() == CONTROLS.keys() and values.items() >= {(n, s.default) for n, s in SPECS.items()}
    for name, text in parse_link(f"?{texts(values)}").items():
        assert value_of(name, text) == values[name]
        assert (f'id="{name}"' in sidebar) == (name != "outgroup")  # which is chosen beside the tree, with no refit
    assert [value_of(*each) for each in [("cv", "0"), ("burnin", "20,000"), ("header", "0")]] == [0, 20_000, False]
    with pytest.raises(InputError, match="Kmax must be a whole number from 1 to 30"):
        value_of("kmax", "31")
