"""Folders as programs leave them: each run counts once, and ΔK is the statistic that fits the program."""

import json
import shutil
import statistics

import numpy as np
import pytest
from run_files import FASTMIXTURE_2, Q_TEXT, ROWS, Q, admixture, structure

from whichk.core.choose import choose_k
from whichk.core.errors import InputError
from whichk.core.io import read_runs, sort_files, write_csv
from whichk.core.io.runs.read import with_run_labels

# Evanno's ΔK is 60 / 1 at K = 2 and 100 / 20 at K = 3, so the unnormalised Δ(K) would pick 3.
LNP = {1: [-501, -500, -499], 2: [-301, -300, -299], 3: [-180, -160, -140], 4: [-125, -120, -115]}
RUNS = [(k, rep, lnp) for k, values in LNP.items() for rep, lnp in enumerate(values, 1)]
HARVESTER = "# This document produced by structureHarvester core version\n# Earl, Dent A. and vonHoldt\n\n##########\n"
MEANS = "".join(f"{k}\t3\t{statistics.fmean(v):.4f}\t{statistics.stdev(v):.4f}\n" for k, v in LNP.items())
EVANNO = HARVESTER + "# K\tReps\tMean LnP(K)\tStdev LnP(K)\n" + MEANS
SUMMARY = (
    f"{HARVESTER}# K\tReps\tmean est. LnP(Data)\tstdev est. LnP(Data)\n{MEANS}\n##########\n"
    "# File name\tRun #\tK\tEst. Ln prob. of data\tMean value of Ln likelihood\tVariance of Ln likelihood\n"
    + "".join(f"k{k}r{rep}_f\t\t{k}\t{lnp}.0\t-1.0\t2.0\n" for k, rep, lnp in RUNS)
    + "\nSoftware written by Dent Earl, UCLA\nCITATION:\n"
)


def rows(k, rep=1):
    q = np.random.default_rng([k, rep]).dirichlet(np.ones(k), 3)
    return "".join(f"{i} {i} (0) 1 : {' '.join(f'{x:.3f}' for x in row)}\n" for i, row in enumerate(q, 1))


def result(k, rep, lnp):
    return structure(rows(k, rep), f"{lnp}.0", k)


def screen(k, rep, lnp):
    text = result(k, rep, lnp).replace("Run parameters", f'Reading file "in"\nOutput File: k{k}r{rep}_f\nRun param')
    return text + "Final results printed to file\n"


def write_results(write, folder=""):
    for k, rep, lnp in RUNS:
        write(f"{folder}k{k}r{rep}_f", result(k, rep, lnp))


def assert_evanno(runs):
    selection = choose_k(runs)
    assert selection.sampled and selection.delta_k.pick == 2
    assert selection.delta_k.values == pytest.approx({2: 60, 3: 5})
    assert [each.runs for each in runs.evidence.replicates.values()] == [3] * 4


COMPANY = {
    "screen logs": {f"k{k}r{rep}.stlog": screen(k, rep, lnp) for k, rep, lnp in RUNS},
    "one log": {"all.out": "".join(screen(*run) for run in RUNS)},
    "evanno": {"h/evanno.txt": EVANNO},
    "summary": {"h/summary.txt": SUMMARY},
    "harvester": {"h/evanno.txt": EVANNO, "h/summary.txt": SUMMARY, "h/K2.popfile": "1: 0.5 0.5 3\n\n" * 3}
    | {f"h/K{k}.indfile": "\n".join(rows(k, rep) for rep in (1, 2, 3)) for k in LNP},
}
COMPANY["both logs"] = COMPANY["screen logs"] | COMPANY["one log"]


@pytest.mark.parametrize("company", COMPANY)
@pytest.mark.parametrize("with_results", [False, True])
def test_structures_runs_count_once_in_whatever_forms_they_come(write, tmp_path, company, with_results):
    for name, text in COMPANY[company].items():
        write(name, text)
    if with_results:
        write_results(write)
    runs = read_runs(tmp_path)
    assert_evanno(runs)
    if with_results or company == "harvester":
        expected = read_runs([write(f".k{k}r{rep}_f", result(k, rep, lnp)) for k, rep, lnp in RUNS])
        for run, twin in zip(runs.runs, expected.runs, strict=True):
            assert run.loglik == twin.loglik and np.array_equal(run.q, twin.q)
    else:
        assert all(run.q is None for run in runs.runs)


def test_a_run_whose_results_file_is_missing_is_named(write):
    runs = read_runs([write("k1_f", result(*RUNS[0])), write("k2.log", screen(*RUNS[4]))])
    assert len(runs.runs) == 1 and "Left out 1 run with no results file: k2.log." in runs.notes


def test_harvesters_tables_of_different_runs_are_not_pooled(write):
    with pytest.raises(InputError, match="sum up different runs"):
        read_runs([write("a/evanno.txt", EVANNO), write("b/evanno.txt", EVANNO.replace("-500", "-700"))])


def test_a_row_of_harvesters_without_a_number_is_named(write):
    runs = read_runs(write("summary.txt", SUMMARY.replace("-301.0", "nan")))
    assert runs.logliks[2] == [-300, -299] and "left out of the criteria: summary.txt, k2r1_f." in runs.notes[0]


def test_snapshots_are_no_replicates(write, tmp_path):
    for k in (1, 2, 3):
        for ending, steps in (("1", 100), ("2", 200), ("f", 300)):
            text = result(k, steps, -1000 // k - steps).replace("assumed\n", f"assumed\n   {steps} Reps\n")
            write(f"K{k}_{ending}", text + "NUMREPS=300,\tINTERMEDSAVE=2,\n")
    runs = read_runs(tmp_path)
    assert [run.name for run in runs.runs] == ["K1_f", "K2_f", "K3_f"]
    assert choose_k(runs).delta_k.pick is None and "only one run" in choose_k(runs).delta_k.reason


@pytest.mark.parametrize("with_inputs", [False, True])
def test_a_clumpak_zip(write, tmp_path, with_inputs):
    if with_inputs:
        write_results(write, "job/input.files/runs/")
    write("job/detectedModesSummery.log", "K=2\n3/3\t\tLnProb mean: -300.0\t\tMean similarity score: 1.000\n")
    for k in LNP:
        everything, base = "".join(rows(k, rep) for rep in (1, 2, 3)), f"job/K={k}"
        write(f"{base}/CLUMPP.files/ClumppIndFile", everything)
        write(f"{base}/CLUMPP.files/ClumppIndFile.output", rows(k, 9))
        write(f"{base}/CLUMPP.files/ClumppPairMatrix", "1.0 0.9 0.1\n0.9 1.0 0.1\n0.1 0.1 1.0\n")
        write(f"{base}/CLUMPP.files/FilesToIndex", "0\ta_f\n1\tb_f\n2\tc_f\n")
        write(f"{base}/MCL.files/MCL.clusters", "0 1 2\t\t0.9999\n")
        write(f"{base}/MajorCluster/CLUMPP.files/ClumppIndFile", rows(k, 1) + rows(k, 2))
        write(f"{base}/MajorCluster/CLUMPP.files/ClumppPopFile", "1:\t0.0 0.0 \t3\n")
        write(f"{base}/MajorCluster/clusterFiles", "a_f\nb_f\n")
        write(f"{base}/MajorCluster/distructOutput.ps", "%!PS-Adobe-3.0\n" + "0.25 0.75 lineto\n" * 30)
    archive = shutil.make_archive(tmp_path / "clumpak", "zip", tmp_path / "job")
    found = sort_files(archive, into=tmp_path)
    runs = read_runs(found.files, labels=found.labels)
    assert [run.q.shape for run in runs.runs] == [(3, k) for k, _, _ in RUNS]
    assert runs.logliks == (LNP if with_inputs else {})


OTHERS = {
    "plot": "%!PS-Adobe-3.0\n" + "0.25 0.75 lineto\n" * 30,
    "loop.sh": "grep 'CV error (K=1' log*; grep 'Size of G:' log*\n",
    "README": "Runs with 3 populations assumed were slow.\n",
    "crashed_f": "",
    "slurm-1.out": "****  ADMIXTURE Version 1.3.0  ****\nSize of G: 9x9\nKilled\n",
    "frequencies.txt": "0.25 0.75\n" * 50,
    "qc_summary.json": '{"reads": 5',
    "notes.txt": "été".encode("utf-16"),
    "x.fam": "damaged\n",
}


@pytest.mark.parametrize("name", OTHERS)
@pytest.mark.parametrize("run", [("a_f", structure()), ("a.2.Q", Q_TEXT)], ids=["structure", "q"])
def test_a_file_that_is_no_run_never_stops_the_others(write, tmp_path, run, name):
    write(*run), write(name, OTHERS[name])
    runs = read_runs(tmp_path)
    assert [each.name for each in runs.runs] == [run[0]] and f"Passed over 1 other file: {name}." in runs.notes


@pytest.mark.parametrize("row", ["  {i}:   0.{i}000  0.{j}000  1\n", "{i} {i} (0) 1 : 0.{i} 0.{j}\n"])
@pytest.mark.parametrize("gap", ["\n", ""])
def test_a_clumpp_file_holds_several_runs(write, row, gap):
    block = "".join(row.format(i=i, j=10 - i) for i in (1, 2, 3, 4))
    runs = read_runs(write("combined.txt", (block + gap) * 3))
    assert runs.n_samples == 4 and [run.q[3].tolist() for run in runs.runs] == [[0.4, 0.6]] * 3


def test_populations_are_not_taken_for_individuals(write):
    with pytest.raises(InputError, match="means of populations"):
        read_runs(write("K2.popfile", "1: 0.5 0.5 10\n2: 0.1 0.9 12\n"))


def test_ngsadmix(write, tmp_path):
    for rep in (1, 2):
        write(f"r{rep}.qopt", Q_TEXT)
        write(
            f"r{rep}.log",
            f"Input: lname=gl.gz nPop=2, fname=(null) outfiles=out/r{rep}\nInput file has dim: nsites=90 nind=3\n"
            f"Input file has dim (AFTER filtering): nsites=80 nind=3\nbest like=-7{rep}.500000 after 250 iterations\n",
        )
    runs = read_runs(tmp_path)
    assert (runs.logliks, runs.n_snps, runs.evidence.sampled) == ({2: [-71.5, -72.5]}, 80, False)
    assert all(run.q.shape == (3, 2) for run in runs.runs)


@pytest.mark.parametrize(
    ("name", "text", "sampled"),
    [("a_f", structure(), True), ("log2.out", admixture(), False), ("x.log", FASTMIXTURE_2, False)],
)
def test_output_that_echoes_a_path_in_another_encoding(write, name, text, sampled):
    runs = read_runs(write(name, "Input: C:\\Données\\é.str\n".encode("cp1252") + text.encode()))
    assert list(runs.logliks) == [2] and runs.evidence.sampled is sampled


def test_an_id_that_structure_cut_inside_a_letter(write):
    text = structure(ROWS.replace(" a ", " àbcdefghié ")).encode().replace("é".encode(), "é".encode()[:1])
    assert read_runs(write("a_f", text)).samples == ("àbcdefghi", "b", "c")


def table(heading, values):
    return f"K,{heading}\n" + "".join(f"{k},{value}\n" for k, each in values.items() for value in each)


@pytest.mark.parametrize(
    ("text", "sampled"),
    [
        (table("loglik", LNP), True),
        (table("loglik", LNP | {1: [-500] * 3, 4: [-120] * 3}), True),
        (table("loglik", LNP | {3: [-160] * 3}), True),
        (table("loglik", {k: v[:1] for k, v in LNP.items()}), False),
        (table("Ln P(D)", {k: v[:1] for k, v in LNP.items()}), True),
        (table("loglik", {k: [v[0] + 0.123, v[0] + 0.124, v[0] - 50.777] for k, v in LNP.items()}), False),
        (table("loglik,CV error", {k: [f"{x},0.5" for x in v] for k, v in LNP.items()}), False),
        ("ADMIXTURE runs,\n" + table("loglik", LNP), False),
        ("K\truns\telpdmean\telpdsd\n" + MEANS, True),
    ],
)
def test_a_bare_table_says_whose_runs_it_was_taken_to_hold(write, text, sampled):
    runs = read_runs(write("t.csv", text))
    assert runs.evidence.sampled is sampled
    assert ("a sampler's runs" if sampled else "an optimiser's fits") in runs.notes[0]


@pytest.mark.parametrize(
    ("change", "values", "reason"),
    [
        ({1: [-500] * 3, 4: [-120] * 2}, {2: 60, 3: 5}, ""),
        ({3: [-160] * 3}, {2: 60}, "at K = 3 all runs reach the same likelihood"),
        ({3: [-160]}, {2: 60}, "at K = 3 there is only one run"),
        ({6: [-50, -60]}, {2: 60, 3: 5}, ""),
    ],
)
def test_where_evannos_statistic_is_defined(write, change, values, reason):
    files = [write(f"k{k}r{r}_f", result(k, r, lnp)) for k, v in (LNP | change).items() for r, lnp in enumerate(v)]
    choice = choose_k(read_runs(files)).delta_k
    assert choice.values == pytest.approx(values) and reason in choice.reason
    assert choice.pick == (None if reason else 2)


def own_result(write, model):
    for k in LNP:
        write(f"out/a.{k}.Q", (f"{1 / k:.6f} " * k + "\n") * 3)
    means = [{"k": k, "loglik": statistics.fmean(values)} for k, values in LNP.items()]
    summary = {"n_samples": 3, "n_snps": 9, "table": means, "settings": {"input": "a.bed", "model": model}}
    out = write("out/summary.json", json.dumps(summary)).parent
    write_csv(out / "samples.csv", ["sample", "group"], [["=a", "x"], ["a_long_name_1", "x"], ["007", "North, Lake"]])
    write("out/loci.csv", "chromosome,position,id\n1,5,a\n1,9,b\n")
    return out


@pytest.mark.parametrize("model", ["admixture", "structure"])
def test_whichks_own_results_as_a_folder_and_as_a_zip(write, tmp_path, model):
    out = own_result(write, model)
    if model == "structure":
        write_results(write, "out/chains/")
    for source in (out, shutil.make_archive(tmp_path / "results", "zip", out)):
        runs = read_runs(source)
        assert (runs.samples, runs.labels) == (("=a", "a_long_name_1", "007"), ("x", "x", "North, Lake"))
        assert len(runs.runs) == (12 if model == "structure" else 4) and all(run.q is not None for run in runs.runs)
        assert (choose_k(runs).sampled, choose_k(runs).delta_k.pick) == ((True, 2) if runs.runs[4:] else (False, 3))


@pytest.mark.parametrize("says", [{"sampled": True}, {"modes": {"1": [["k1r1_f"]]}}, {"modes": {}}])
def test_the_summary_of_a_comparison_keeps_its_statistic_and_yields_to_the_runs(write, tmp_path, says):
    replicates = [{"k": k, "runs": 3, "mean": statistics.fmean(v), "sd": statistics.stdev(v)} for k, v in LNP.items()]
    summary = {"table": [{"k": k, "loglik": max(v)} for k, v in LNP.items()], "evanno_table": replicates} | says
    assert_evanno(read_runs(write("compared/summary.json", json.dumps(summary))))
    write_results(write)
    assert_evanno(read_runs(tmp_path))


@pytest.mark.parametrize("run", [("a_f", structure()), ("a.Q", Q_TEXT), ("t.csv", table("loglik", LNP))])
def test_labels_given_later_are_as_labels_given_at_once(write, run):
    path, first, second = write(*run), write("p.txt", "c x\nb y\na y\n"), write("q.txt", "b u\nc v\na u\n")
    later, at_once = with_run_labels(read_runs(path, labels=first), second), read_runs(path, labels=second)
    assert (later.samples, later.labels, later.notes) == (at_once.samples, at_once.labels, at_once.notes)
    assert later.source == at_once.source and later.source.settings == {"runs": [run[0]], "labels": "q.txt"}
    assert later.labels == {"a_f": tuple("uuv"), "a.Q": tuple("uvu"), "t.csv": None}[run[0]]
    assert run[0] == "t.csv" or np.allclose(later.runs[0].q, Q)


def test_the_likelihoods_of_placed_individuals_choose_no_k(write):
    summary = write("out/summary.json", json.dumps({"n_samples": 3, "placed": 3, "table": [{"k": 2, "loglik": -9.5}]}))
    write("out/a.2.Q", Q_TEXT)
    runs = read_runs(summary.parent)
    assert (len(runs.runs), runs.logliks) == (1, {})
    assert any("say nothing about K" in note for note in runs.notes)
