import json

import numpy as np
import pytest
from run_files import FASTMIXTURE_1, FASTMIXTURE_2, Q_TEXT, ROWS, Q, admixture, structure

from whichk.core.errors import InputError
from whichk.core.io import read_runs, write_q_and_p


@pytest.mark.parametrize(
    "rows",
    [
        ROWS,
        ROWS.replace("\n", "   (0.100,0.400) (0.600,0.900)\n"),
        ROWS.replace(") 1 :", ") -9 :"),
        ROWS.replace(") 1 :", ") :").replace(") 2 :", ") :"),
        "1 (0) : 0.250 0.750\n2 (4) : 0.900 0.100\n3 (0) : 1.000 0.000\n",
        "1 a (0) 1 : 0.250 | Pop 2: 0.500 0.200 0.050 | **\n2 b (4) 2 : 0.100 | Pop 1: 0.900 0.000 0.000 |\n"
        "3 c (0) 3 : 1.000 0.000\n",
    ],
)
def test_structure_output_under_any_name(write, rows):
    runs = read_runs(write("result", structure(rows).replace("\n", "\r\n")))
    np.testing.assert_allclose(runs.runs[0].q, Q)
    assert (runs.logliks, runs.n_samples, runs.n_snps) == ({2: [-120.5]}, 3, 9)


def test_other_files_are_counted_and_a_bad_likelihood_is_named(write, tmp_path):
    for name, text in {"a_f": structure(), "b_f": structure(lnp="-1.$"), "c_f": structure(lnp="nan")}.items():
        write(name, text)
    write("__MACOSX/._a_f", b"\0\5"), write("seed.txt", "123\n"), write("plot.png", b"\x89PNG\0")
    runs = read_runs(tmp_path)
    assert runs.logliks == {2: [-120.5]} and len(runs.runs) == 3
    assert "criteria: b_f, c_f." in runs.notes[0] and "3 other files" in runs.notes[1]


def test_runs_with_the_individuals_in_another_order(write):
    turned = "".join(reversed(ROWS.splitlines(keepends=True)))
    runs = read_runs([write("a_f", structure()), write("b_f", structure(turned))])
    np.testing.assert_allclose(runs.runs[1].q, Q)


def test_labels_match_ids_that_structure_has_cut(write):
    run = write("a_f", structure(ROWS.replace(" a ", " a_long_name ")))
    assert read_runs(run, labels=write("p.txt", "c y\nb y\na_long_name_2020 x\n")).labels == tuple("xyy")


@pytest.mark.parametrize(
    ("name", "other", "message"),
    [
        ("b_f", structure(loci=8), r"3 individuals × 9 loci \(a_f\); 3 individuals × 8 loci \(b_f\)"),
        ("b.2.Q", Q_TEXT * 2, r"6 individuals \(b.2.Q\)"),
        ("log2.out", admixture(size="3x9"), "different scales"),
    ],
)
def test_different_data_sets_are_never_pooled(write, name, other, message):
    with pytest.raises(InputError, match=message):
        read_runs([write("a_f", structure()), write(name, other)])


@pytest.mark.parametrize(
    ("text", "named"),
    [
        (Q_TEXT, False),
        ("K = 2, the best of 10 runs\n" + Q_TEXT, False),
        ("1,2\n0.25,0.75\n0.9,0.1\n1,0\n", False),
        (",Values,\nid,Q1,Q2\na,0.25,0.75\nb,0.9,0.1\nc,1,0\n", True),
        ("K = 1\n" + Q_TEXT, False),
        ("V1,V2\n0.25,0.75\n0.9,0.1\n1,0\n", False),
        ("\ufeffK = 2;;\nid;1;2\na;0,25;0,75\nb;0,9;0,1\n;;\nc;1;0\n", True),
        ("FID\tIID\tPOP1\tPOP2\n0\ta\t0.25\t0.75\n0\tb\t0.9\t0.1\n0\tc\t1.0\t0.0\n", True),
        ("a 1\t0.25 0.75\nb 1\t0.90 0.10\nc 1\t1.00 0.00\n", True),
        ('"V1" "V2"\n"a" 0.25 0.75\n"b" 0.9 0.1\n"c" 1 0\n', True),
    ],
)
@pytest.mark.parametrize("name", ["a.Q", "a.txt"])
def test_q_files(write, name, text, named):
    runs = read_runs(write(name, text))
    np.testing.assert_allclose(runs.runs[0].q, Q)
    assert runs.samples == tuple("abc" if named else "123") and runs.logliks == {}
    assert "without a likelihood" in runs.notes[-1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (Q_TEXT.replace("0.100000", "0.300000"), "line 2 of a.Q sum to 1.2"),
        (Q_TEXT.replace("0.100000", "x"), "Line 2 of a.Q has 'x'"),
        (Q_TEXT[:-10], "Line 3 of a.Q"),
        (f"{1 / 31:.6f} " * 31, "from 1 to 30"),
    ],
)
def test_bad_q_files(write, text, message):
    with pytest.raises(InputError, match=message):
        read_runs(write("a.Q", text))


def test_a_damaged_run_stops_the_reading_and_a_table_that_only_looks_like_one_is_named(write):
    text = "id,x,y\na,0.2,0.8\nb,0.5,0.5\nc,NA,0.1\n"
    with pytest.raises(InputError, match=r"Line 4 of b\.Q has 'NA'"):
        read_runs([write("a.Q", Q_TEXT), write("b.Q", text)])
    runs = read_runs([write("a.Q", Q_TEXT), write("b.csv", text)])
    assert len(runs.runs) == 1 and "Line 4 of b.csv has 'NA'" in " ".join(runs.notes)


def test_labels_without_ids_must_be_as_many_as_the_rows(write):
    with pytest.raises(InputError, match="2 labels for 3 individuals"):
        read_runs(write("a.Q", Q_TEXT), labels=write("p.txt", "x\ny\n"))


@pytest.mark.parametrize("name", ["log3.out", "run7_K3.log", "data.3.log", "k3/out.txt"])
def test_k_of_an_admixture_log_comes_from_its_name(write, name):
    assert read_runs(write(name, admixture())).logliks == {3: [-1234.567891]}


@pytest.mark.parametrize("name", ["admixture.log", "run3.log"])
def test_a_log_that_does_not_show_k(write, name):
    with pytest.raises(InputError, match=r"says K\. Rename"):
        read_runs(write(name, admixture()))


def test_several_runs_in_one_log(write):
    runs = read_runs(write("all.out", "".join(admixture(-k, f"CV error (K={k}): 0.{k}") for k in (2, 3))))
    assert runs.logliks == {2: [-2], 3: [-3]} and runs.cv_errors == {2: 0.2, 3: 0.3}


@pytest.mark.parametrize(
    ("q", "log"),
    [("r{}.2.Q", "r{}.2.log"), ("rep{}/a.2.Q", "rep{}/log2.out"), ("q/a_run{}.2.Q", "logs/K2_run{}.out")],
)
def test_logs_are_paired_with_their_q_files(write, tmp_path, q, log):
    for run in (1, 2, 3):
        write(q.format(run), f"0.{run} 0.{10 - run}\n" * 3)
        write(log.format(run), admixture(-run))
    runs = read_runs(tmp_path).runs
    assert [(run.loglik, round(run.q[0, 0], 6)) for run in runs] == [(-1, 0.1), (-2, 0.2), (-3, 0.3)]
    assert len({run.name for run in runs}) == 3


@pytest.mark.parametrize("log", [FASTMIXTURE_1, FASTMIXTURE_2])
def test_fastmixture_with_its_screen_output(write, tmp_path, log):
    write("x.K2.s42.Q", Q_TEXT), write("x.K2.s42.log", log), write("screen.txt", log)
    (run,) = read_runs(tmp_path).runs
    assert (run.program, run.loglik, run.cv_error, run.q.shape) == ("fastmixture", -14971.3, 0.63586, (3, 2))


def test_faststructures_likelihood_is_kept_apart(write):
    log = write("x.2.log", "Marginal likelihood with initialization (1) = -0.99\nMarginal Likelihood = -0.97\n")
    runs = read_runs([log, write("x.2.meanQ", Q_TEXT)])
    assert (len(runs.runs), runs.logliks, runs.marginal_likelihoods) == (1, {}, {2: -0.97})


def test_a_folder_that_whichk_wrote(write, tmp_path):
    for q in (np.ones((3, 1)), np.array(Q)):
        write_q_and_p(tmp_path / "a", q, np.full((q.shape[1], 5), 0.5))
    table = [{"k": 1, "loglik": -9.5, "cv": None}, {"k": 2, "loglik": -7.5, "cv": 0.4}]
    write("summary.json", json.dumps({"n_samples": 3, "n_snps": 5, "table": table}))
    runs = read_runs(tmp_path)
    assert (runs.logliks, runs.cv_errors, runs.n_snps) == ({1: [-9.5], 2: [-7.5]}, {2: 0.4}, 5)
    assert [run.q.shape for run in runs.runs] == [(3, 1), (3, 2)]


@pytest.mark.parametrize(
    "text",
    [
        "1\t-90.5\n1\t-91\n2\t-70\n4\t-60\n",
        "K,loglik\n1,-90.5\n1,-91\n2,-70\n2,NA\n4,-60\n",
        '"K" "loglik"\n"7" 1 -90.5\n"8" 1 -91\n"9" 2 -70\n"10" 4 -60\n',
        "# Runs of 3 May on the 2 lakes\n# K loglik\n1 -90.5\n1 -91\n2 -70\n4 -60\n",
        "K,loglik\n1,-inf\n1,-90.5\n1,-91\n2,-70\n4,-60\n",
        "K,loglik\n1,-1.$\n1,-90.5\n1,-91\n2,-70\n4,-60\n",
        "2 lakes and 4 values of K\nK,loglik\n1,-90.5\n1,-91\n2,-70\n4,-60\n",
        "Run on 3 May 2026\nK loglik\n1 -90.5\n1 -91\n2 -70\n4 -60\n",
        "My runs;;\nrun;Ln P(D);K\na;-90,5;1\nb;-91;1\nc;-70;2\nd;-60;4\n",
    ],
)
def test_a_table_of_likelihoods_with_a_gap_and_unequal_replicates(write, text):
    runs = read_runs(write("t.csv", text))
    assert runs.logliks == {1: [-90.5, -91], 2: [-70], 4: [-60]} and "no runs at K = 3." in runs.notes[1]


def test_a_comma_that_may_separate_thousands_is_refused(write):
    with pytest.raises(InputError, match="'-4,330'"):
        read_runs(write("t.tsv", "K\tloglik\n1\t-4,330\n2\t-3,636\n"))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a_f", structure()),
        ("a.Q", "id,a,b\nx,0.25,0.75\ny,0.5,0.5\n"),
        ("log2.out", admixture(cv="CV error (K=2): 0.5")),
        ("x.log", FASTMIXTURE_2),
        ("t.csv", "K,loglik\n1,-90.5\n2,-70\n"),
        ("k2.indfile", "1 1 (0) 1 : 0.25 0.75\n2 2 (0) 1 : 0.5 0.5\n\n" * 2),
        ("k2.popfile", "1: 0.25 0.75 1\n2: 0.5 0.5 1\n\n" * 2),
        ("evanno.txt", "# produced by structureHarvester\n# K\tReps\tMean LnP(K)\tStdev LnP(K)\n1\t3\t-9.5\t0.2\n"),
        ("t.txt", "1 -90.5\n2 -70\n"),
        ("summary.json", '{"n_samples": 3, "table": [{"k": 1, "loglik": -9.5}]}'),
    ],
)
def test_damage_gives_an_input_error_or_valid_runs(write, name, text):
    rng = np.random.default_rng(0)
    sound, refused = text.encode(), 0
    for _ in range(150):
        start = int(rng.integers(len(sound)))
        patch = [b"", rng.bytes(2), b"\n", b"\t", b" ", b'"', b",", b"7"][rng.integers(8)]
        try:
            runs = read_runs(write(name, sound[:start] + patch + sound[start + rng.choice([0, 1, 9, 999]) :]))
        except InputError:
            refused += 1
        else:
            assert all(1 <= run.k <= 30 and (run.q is None or np.allclose(run.q.sum(1), 1)) for run in runs.runs)
    assert refused
