"""The server's memory: each visitor's limit, the line, and what the page's work claims."""

import gzip
import re
import threading
import time
import tracemalloc
from contextlib import contextmanager

import pytest
from workspace import drop, settle

from whichk.app.pages import data_needs, data_work
from whichk.app.pages.data_state import Workspace
from whichk.app.pages.data_work import State
from whichk.app.server import allowance
from whichk.app.server.allowance import Allowance, MemoryLedger, Need, claim
from whichk.app.server.limits import MEMORY_VARIABLE, limit_memory, memory_bytes
from whichk.core import InputError, Options, analyse, simulate
from whichk.core.analysis.result import Cohort
from whichk.core.io import write_genepop, write_plink
from whichk.core.runtime.scheduler import BATCH, Cancelled, Job, working

GB = 1_000_000_000


@pytest.fixture(autouse=True)
def ledger(monkeypatch):
    """Of a machine with room for 3 GB."""
    monkeypatch.setenv(MEMORY_VARIABLE, "")
    monkeypatch.setattr(allowance, "USABLE", 1)
    ledger = MemoryLedger()
    monkeypatch.setattr(allowance, "available_memory", lambda: 3 * GB - ledger.held())
    return ledger


def until(condition):
    for _ in range(6000):
        if condition():
            return
        time.sleep(0.01)
    raise AssertionError("It never came about.")


class Worker(threading.Thread):
    """Claims each size in turn, and goes on from each when it is told to."""

    def __init__(self, visitor, *sizes, free_own_memory=None):
        super().__init__(daemon=True)
        self.visitor, self.sizes, self.free_own_memory = visitor, sizes, free_own_memory
        self.job, self.has, self.error, self.go = Job(BATCH), 0, None, threading.Semaphore(0)
        self.start()
        until(lambda: self.has or self.job.stage or self.error)

    def run(self):
        try:
            with self.visitor.claiming(self.free_own_memory):
                for size in self.sizes:
                    with working(self.job):
                        claim(Need(int(size * GB), "This"))
                    self.has = size
                    self.go.acquire()
        except (InputError, Cancelled) as error:
            self.error = error

    def end(self):
        self.go.release(len(self.sizes))
        self.join()


def test_the_setting_has_a_default_and_a_range():
    assert memory_bytes() is None
    limit_memory(None)
    assert memory_bytes() == GB
    for wrong in (0, -1, float("nan"), float("inf")):
        with pytest.raises(InputError, match="gigabytes"):
            limit_memory(wrong)


def test_a_visitor_alone_has_the_machine_and_on_a_shared_server_the_limit_less_what_is_held(ledger):
    visitor = Allowance(ledger)
    (alone := Worker(visitor, 2.9)).end()
    assert alone.has and "this computer has room for 3 GB" in str(Worker(visitor, 3.1).error)
    limit_memory(1)
    visitor.held = GB // 2
    assert re.search("0.6 GB.*each visitor 1 GB.*take 0.5 GB of that", str(Worker(visitor, 0.6).error))
    assert not ledger.claims and not ledger.waiting


def test_visitors_wait_in_order_but_for_small_work_and_a_cancelled_one_leaves_the_line(ledger):
    first, second, third, fourth, small = (Worker(Allowance(ledger), size) for size in (2, 2, 2, 0.5, 0.1))
    assert [each.has for each in (first, second, third, fourth, small)] == [2, 0, 0, 0, 0.1]
    assert second.job.stage.endswith("next in line") and fourth.job.stage.endswith("behind 2 others")
    second.job.cancel()
    until(lambda: third.job.stage.endswith("next in line"))
    first.end()
    until(lambda: third.has and fourth.has)
    for each in (second, third, fourth, small):
        each.end()
    assert isinstance(second.error, Cancelled) and not ledger.claims and not ledger.waiting


def test_nobody_waits_for_memory_that_will_not_come_free(ledger):
    idle = Allowance(ledger)
    idle.held = 2 * GB
    assert "other tabs leave 1 GB for now" in str(Worker(Allowance(ledger), 2).error)
    idle.held = 0
    both = [Worker(Allowance(ledger), 1.4, 2) for _ in range(2)]
    for each in both:
        each.go.release()
    until(lambda: any(each.has == 2 for each in both))
    for each in both:
        each.end()
    assert sorted(bool(each.error) for each in both) == [False, True]


def test_a_visitors_own_work_together_stays_within_the_limit(ledger):
    limit_memory(1)
    visitor, asked = Allowance(ledger), []
    fit, reading = Worker(visitor, 0.7), Worker(visitor, 0.7, free_own_memory=lambda: asked.append(True))
    assert not reading.has and "this tab's other work" in reading.job.stage
    fit.end()
    until(lambda: reading.has)
    reading.end()
    assert asked == [True]


@contextmanager
def visiting(ledger, gigabytes, monkeypatch):
    monkeypatch.setenv(MEMORY_VARIABLE, str(gigabytes))
    with Allowance(ledger).claiming() as claimed:
        yield claimed


@pytest.mark.parametrize("model", ["admixture", "structure"])
def test_a_fit_is_refused_before_it_starts_with_the_largest_kmax_that_is_not(ledger, tmp_path, monkeypatch, model):
    workspace = Workspace()
    workspace.set("kmax", 30)
    workspace.set("model", model)
    settle(
        drop(workspace, *write_plink(simulate(n_samples=30, n_snps=40_000), tmp_path / "wide")[:3]), but=State.FITTING
    )

    def fit(kmax):
        workspace.set("kmax", kmax)
        workspace.fit()
        with visiting(ledger, limit, monkeypatch):
            return settle(workspace).failure

    def analyse(*_, **__):
        raise InputError("It has started.")

    monkeypatch.setattr(data_work, "analyse", analyse)
    limit = data_needs.fitting(workspace.genotypes, workspace.cohort, workspace.options, 12).size / GB + 1e-6
    assert re.match(r"Fitting 30 × 40,000 calls to Kmax 30 needs about .* that would fit is 12\.", fit(30))
    assert "would fit is 12." in fit(13) and fit(12) == "It has started."


def test_a_kmax_that_the_answer_raises_is_claimed_too_and_the_answer_stays(ledger, tmp_path, monkeypatch):
    monkeypatch.setattr(allowance, "ALWAYS_GRANTED", 0)
    data = simulate(scenario="four", n_samples=60, n_snps=3000, f_root=0.2, f_sub=0.2)
    workspace = settle(drop(Workspace(), *write_plink(data, tmp_path / "four")[:3]), but=State.FITTING)
    with visiting(
        ledger,
        data_needs.fitting(workspace.genotypes, workspace.cohort, workspace.options, 5).size / GB + 1e-8,
        monkeypatch,
    ):
        assert re.search("to Kmax 6 needs .* would fit is 5", settle(workspace).failure)
    assert workspace.running_fit.analysis.answer.k == 4 and not workspace.running_fit.analysis.fits


@pytest.mark.parametrize(
    ("shape", "advice"), [((3000, 300), "Bring fewer individuals"), ((20, 600_000), "Thin the loci")]
)
def test_the_advice_names_what_would_help(shape, advice):
    data = simulate(n_samples=shape[0], n_snps=shape[1])
    need = data_needs.fitting(data, Cohort.of(data), Options(model="admixture"), 5)
    assert need.size > GB // 5 and advice in need.advice(GB // 5)


@pytest.mark.parametrize("kmax", [3, 12])
def test_a_fit_that_is_allowed_can_be_downloaded(kmax):
    data = simulate(n_samples=24, n_snps=20_000)
    result = analyse(data, kmax=kmax, cv=0, restarts=1)
    allowed = data_needs.fitting(data, result.cohort, result.options, kmax).size
    assert data_needs.zipping(result).size + data_needs.held_by(result) <= allowed


def test_a_text_is_judged_by_its_unpacked_size_before_it_is_read(ledger, tmp_path, monkeypatch):
    with gzip.open(path := tmp_path / "packed.csv.gz", "wb", 1) as file:
        file.writelines(b"i%d,%s\n" % (row, b"0,1,2," * 2000 + b"1") for row in range(5000))
    monkeypatch.setattr("whichk.app.pages.data_input.read_genotypes", None)
    with visiting(ledger, 0.2, monkeypatch):
        assert "Reading packed.csv.gz needs about 0.3 GB" in settle(drop(Workspace(), path)).problems["data"]


@pytest.mark.slow
@pytest.mark.parametrize("shape", [(300, 3000), (12, 40_000)])
@pytest.mark.parametrize("write", [lambda *given: write_plink(*given)[:3], lambda *given: [write_genepop(*given)]])
def test_reading_claims_what_it_takes(ledger, tmp_path, monkeypatch, shape, write):
    files = write(simulate(n_samples=shape[0], n_snps=shape[1]), tmp_path / "a.gen")
    settle(drop(Workspace(), *files), but=State.FITTING)  # loads the kernels
    monkeypatch.setattr(allowance, "ALWAYS_GRANTED", 0)
    task = drop(Workspace(), *files).tasks[State.READING]
    with visiting(ledger, 1, monkeypatch) as claimed:
        tracemalloc.start()
        task.compute()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert claimed.size / 5 < peak < claimed.size + 10_000_000
