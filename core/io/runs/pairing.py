"""Which log goes with which Q file.

They are paired by name, or else by K and folder, or else by the numbers in their names.
"""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable

from whichk.core.errors import InputError
from whichk.core.io.runs.copies import Copies
from whichk.core.io.runs.run_record import RunRecord, check_k
from whichk.core.io.text import stem
from whichk.core.wording import listed


def pair(qs: list[RunRecord], logs: list[RunRecord], copies: Copies, *, in_order: bool = False) -> list[RunRecord]:
    """Join each log to its Q file, by the strictest clue that leaves no doubt, and leave out copied Q files.

    `in_order` is for Harvester, which lists a K's runs in one order in its summary and its indfile.
    """

    def numbers(run: RunRecord) -> Hashable:
        return tuple(sorted(map(int, re.findall(r"\d{1,18}", stem(run.path) + run.part))))

    def join(clue: Callable[[RunRecord], Hashable]) -> None:
        """Pair the Q files and logs that are the only ones to share a value of `clue`."""
        sides: dict[Hashable, tuple[list[RunRecord], list[RunRecord]]] = defaultdict(lambda: ([], []))
        for side, runs in enumerate((lone_qs, logs)):
            for run in runs:
                sides[clue(run)][side].append(run)
        for same_qs, same_logs in sides.values():
            if len(same_qs) == len(same_logs) == 1 and same_logs[0].k in (None, same_qs[0].k):
                _merge(same_qs[0], same_logs[0])
                lone_qs.remove(same_qs[0])
                logs.remove(same_logs[0])

    def join_by_k() -> None:
        join(lambda run: (run.k, run.path.parent))
        join(lambda run: (run.k, run.path.parent, numbers(run)))
        join(lambda run: (run.k, numbers(run)))
        join(lambda run: run.k)

    lone_qs, logs = list(qs), list(logs)
    if in_order:
        places = _places(qs) | _places(logs)
        join(places.get)
    join(lambda run: (run.path.parent, stem(run.path), run.part))
    join(lambda run: (run.path.parent, run.q_name or os.fsencode(run.path.name)))
    for log in logs:
        log.k = log.k or _k_from_name(log)
    join_by_k()
    # Equal Q files are separate runs if each has a log, even where the names do not show which.
    surplus_qs = Counter(q.k for q in lone_qs) - Counter(log.k for log in logs)
    copied = copies.among_qs([q for q in lone_qs if surplus_qs[q.k]], [q for q in qs if q not in lone_qs])
    qs, lone_qs = ([q for q in runs if q not in copied] for runs in (qs, lone_qs))
    join_by_k()
    if doubtful := sorted({log.k for log in logs} & {q.k for q in lone_qs}, key=lambda k: k or 0):
        logs[0].notes.append(
            f"At K = {listed(doubtful)} the names do not show which likelihood goes with which Q file, so "
            "they are listed apart. Give a run's log and Q file the same name."
        )
    return qs + logs


def _places(runs: list[RunRecord]) -> dict[RunRecord, Hashable]:
    """For each run: its K, its place among its file's runs of that K, and their number."""
    groups = defaultdict(list)
    for run in runs:
        groups[run.path, run.k].append(run)
    return {run: (run.k, place, len(group)) for group in groups.values() for place, run in enumerate(group)}


def _merge(q: RunRecord, log: RunRecord) -> None:
    """Copy a log's results into the record of its Q file."""
    if log.n_samples not in (None, q.n_samples):
        raise InputError(
            f"{q.path.name} has {q.n_samples:,} rows, but {log.path.name} is a run on {log.n_samples:,} "
            "individuals. Runs of different data sets are never pooled."
        )
    q.program = log.program
    q.loglik, q.cv_error, q.marginal_likelihood = log.loglik, log.cv_error, log.marginal_likelihood
    q.n_snps, q.count, q.sd = log.n_snps, log.count, log.sd
    q.notes += log.notes


def _k_from_name(log: RunRecord) -> int:
    """The K in the name of a log or of its folder, for a log that does not state it."""
    name = log.path.name
    for pattern, text in (
        (r"(?:(?<![A-Za-z])k|K)[=_.-]?(\d+)", name),
        (r"(?i)log[_.-]?(\d+)", name),
        (r"\.(\d+)\.[A-Za-z]+$", name),
        (r"^(?!.*(?i:run|rep|seed|slurm|job))\D*(\d+)\D*$", name),
        (r"^[kK][=_]?(\d+)$", log.path.parent.name),
    ):
        if not log.part and (match := re.search(pattern, text)):
            log.notes.append(f"{name} does not state K; {match[1]} was taken from its name.")
            return check_k(name, int(match[1]))
    raise InputError(f"Neither {name}{log.part} nor its name says K. Rename it, as in run1.K3.log.")
