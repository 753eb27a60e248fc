"""The logs of ADMIXTURE, fastmixture, fastStructure and NGSadmix."""

import re
from pathlib import Path

from whichk.core.io.runs.run_record import NoRun, RunRecord, check_k, last_count, last_number, read_output, split_runs

FASTMIXTURE, NGSADMIX = rb"fastmixture2? v\d", rb"Input: lname="


def read_log(path: Path) -> list[RunRecord]:
    output, runs = read_output(path), []
    for part, log in split_runs(b"|".join((b"ADMIXTURE Version", FASTMIXTURE, NGSADMIX)), output).items():
        if re.search(FASTMIXTURE, log):
            run = _fastmixture(path, log)
        elif re.search(NGSADMIX, log):
            run = _ngsadmix(path, log)
        elif re.search(rb"Marginal[ _]Likelihood", log):
            value = last_number(rb"^\s*Marginal Likelihood = (\S+)", log)
            run = RunRecord(path, "fastStructure", None, marginal_likelihood=value)
        else:
            run = _admixture(path, log)
        run.k, run.part = None if run.k is None else check_k(path.name, run.k), part
        if (run.loglik, run.cv_error, run.marginal_likelihood) == (None, None, None):
            run.n_samples = run.n_snps = None  # what a failed run was given does not concern the others
        runs.append(run)
    if not any(run.k for run in runs) and not re.search(rb"(?m)^\s*(Loglikelihood:|Marginal Likelihood =)", output):
        raise NoRun(f"{path.name} is the log of a run that did not finish.")
    return runs


def _admixture(path: Path, log: bytes) -> RunRecord:
    # Without --cv no line states K, but the table of Fst has a row for each cluster.
    clusters = re.findall(rb"^\s*Pop(\d{1,3})\b", log, re.MULTILINE) if b"Writing output" in log else []
    return RunRecord(
        path,
        "ADMIXTURE",
        last_count(rb"CV error \(K=(\d+)\)", log) or (max(map(int, clusters)) + 1 if clusters else None),
        loglik=last_number(rb"^\s*Loglikelihood:[ \t]*(\S+)", log),
        cv_error=last_number(rb"CV error \(K=\d+\):[ \t]*(\S+)", log),
        n_samples=last_count(rb"Size of G: (\d+)x", log),
        n_snps=last_count(rb"Size of G: \d+x(\d+)", log),
    )


def _fastmixture(path: Path, log: bytes) -> RunRecord:
    return RunRecord(
        path,
        "fastmixture",
        last_count(rb"(?:--K |^\s*K=)(\d+)", log),
        loglik=last_number(rb"Final log-likelihood:[ \t]*(\S+)", log),
        cv_error=last_number(rb"Cross-validation error(?: \(SD\))?:[ \t]*(\S+)", log),
        n_samples=last_count(rb"(?:Data size:|Loaded|SNPs x) (\d+) samples", log),
        n_snps=last_count(rb"(?:Matrix:|samples,|samples and) (\d+) SNPs", log),
        q_name=_file_name(rb"(?:Saved Q matrix as|Q matrix:) (.+)", log),
    )


def _ngsadmix(path: Path, log: bytes) -> RunRecord:
    return RunRecord(
        path,
        "NGSadmix",
        last_count(rb"nPop=(\d+)", log),
        loglik=last_number(rb"best like=(\S+) after", log),
        n_samples=last_count(rb"nind=(\d+)", log),
        n_snps=last_count(rb"nsites=(\d+)", log),  # the last is after filtering
        q_name=_file_name(rb"outfiles=(.+)", log, b".qopt"),
    )


def _file_name(pattern: bytes, log: bytes, ending: bytes = b"") -> bytes | None:
    found = re.search(pattern, log)
    return re.split(rb"[/\\]", found[1].strip())[-1] + ending if found else None
