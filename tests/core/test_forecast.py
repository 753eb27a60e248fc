"""The time left, on a clock that the test moves."""

import time

import numpy as np
import pytest
from numba import njit
from numba.extending import overload

from whichk.core import analyse, simulate
from whichk.core.analysis import costs
from whichk.core.runtime import compiling, core_speed
from whichk.core.runtime.forecast import Forecast
from whichk.core.runtime.scheduler import working
from whichk.core.runtime.simd import WIDTH
from whichk.core.wording import duration


@pytest.mark.parametrize("seed", range(20))
def test_from_a_tenth_of_the_way_the_time_left_is_within_a_factor_of_two_on_a_machine_of_any_speed(seed):
    rng = np.random.default_rng(seed)
    expected = {f"K = {k}": 3.0 * k for k in range(2, 10)} | {"Cross-validating": 50.0}
    slowness = np.exp(rng.uniform(-1.5, 2))
    taken = {part: cost * slowness * rng.uniform(0.75, 1.3) for part, cost in expected.items()}
    total, now, ratios = sum(taken.values()), [0.0], []
    forecast = Forecast(expected, lambda: now[0])
    for part, seconds in taken.items():
        forecast.begin(part)
        for step in range(20):
            if now[0] > total / 10:
                ratios.append(forecast.seconds_left("Cross-validating", step / 20) / (total - now[0]))
            now[0] += seconds / 20
    assert 0.5 < min(ratios) <= max(ratios) < 2


def test_a_part_that_overruns_never_counts_down_to_nothing():
    now = [0.0]
    forecast = Forecast({"only": 1.0}, lambda: now[0])
    forecast.begin("only")
    now[0] = 100
    assert forecast.seconds_left() > 10


@pytest.mark.parametrize(
    ("seconds", "said"), [(4.4, "4 s"), (89, "89 s"), (200, "3 min"), (5400, "1.5 hours"), (68_400, "19 hours")]
)
def test_durations_are_said_in_a_fitting_unit(seconds, said):
    assert duration(seconds) == said


def test_compiling_is_not_taken_for_the_pace_of_the_work():
    now = [0.0]
    stopwatch = compiling.Stopwatch(lambda: now[0])
    forecast = Forecast({"first": 1.0, "second": 9.0}, stopwatch.time_outside)
    forecast.begin("first")
    for change, seconds in ((stopwatch.on_start, 10), (stopwatch.on_start, 10), (stopwatch.on_end, 10)):
        change(None)
        now[0] += seconds
        assert stopwatch.ran_lately()
        assert forecast.seconds_left() == pytest.approx(10)
    stopwatch.on_end(None)
    now[0] += 1
    forecast.begin("second")
    assert not stopwatch.ran_lately()
    assert forecast.seconds_left() == pytest.approx(9)


def test_the_clock_stands_still_while_numba_compiles():
    seen = []

    def doubled(x): ...

    @overload(doubled)
    def _(x):
        seen.extend([compiling.is_under_way(), compiling.clock(), time.sleep(0.05), compiling.clock()])
        return lambda x: 2 * x

    assert njit(lambda x: doubled(x))(2) == 4
    assert seen[0]
    assert seen[1] == seen[3]


def test_neither_a_short_slow_part_nor_a_parts_first_progress_makes_the_clock_jump():
    now = [0.0]
    forecast = Forecast({"preview": 0.1, "sampling": 300.0}, lambda: now[0])
    forecast.begin("preview")
    now[0] = 3
    forecast.begin("sampling")
    before = forecast.seconds_left("sampling", 0)
    now[0] += 9  # a first step that reports 1 % for 3 % of the work
    assert 300 < before < 600 and forecast.seconds_left("sampling", 0.01) < 1.25 * before


def test_a_part_that_ends_with_a_stage_of_another_name_is_not_taken_to_overrun():
    now = [0.0]
    forecast = Forecast({"sampling": 100.0}, lambda: now[0])
    forecast.begin("sampling")
    now[0] = 300
    assert forecast.seconds_left("sampling", 0.99) == forecast.seconds_left("placing", 0.2) < 4


def first_forecast(monkeypatch, *, waited=0.0, division=1e-9):
    """The first time left, if the survey waited so long for a core, and a division takes so long."""
    ticks = iter([0.0])
    monkeypatch.setattr(compiling, "clock", lambda: next(ticks, waited))
    monkeypatch.setattr(time, "process_time", lambda: 0.0)
    monkeypatch.setattr(costs, "seconds_per_division", lambda: division)
    left = []
    with working() as job:
        data = simulate(n_samples=30, n_snps=200)
        analyse(data, kmax=3, cv=0, follow=lambda _: left.append(job.seconds_left()))
    return next(filter(None, left))


def test_a_survey_that_got_little_of_a_core_lengthens_the_first_forecast(monkeypatch):
    assert first_forecast(monkeypatch, waited=0.2) > 4 * first_forecast(monkeypatch)


def test_a_core_three_times_as_fast_gets_a_third_of_the_first_forecast(monkeypatch):
    assert first_forecast(monkeypatch, division=3e-9) == pytest.approx(3 * first_forecast(monkeypatch))


def test_the_trial_of_a_cores_speed_does_all_its_divisions():
    values, twin = np.full(WIDTH, 3, np.float32), 3.0
    core_speed._divide(values, 4)
    for _ in range(4):
        twin = 1 / twin + 1
    np.testing.assert_allclose(values, twin, rtol=1e-5)


def test_slow_fits_of_noise_lengthen_the_other_fits_of_noise_more_than_the_steady_parts():
    def left_after_a_slow_fit(erratic):
        now = [0.0]
        forecast = Forecast({"K = 2": 10.0, "K = 3": 10.0, "K = 4": 10.0, "folds": 10.0}, lambda: now[0], erratic)
        for part, seconds in (("K = 2", 10), ("K = 3", 50), ("K = 4", 0)):
            forecast.begin(part)
            now[0] += seconds
        return forecast.seconds_left()

    alike, apart = left_after_a_slow_fit(()), left_after_a_slow_fit({"K = 3", "K = 4"})
    assert alike / 2 + 10 < apart < 0.85 * alike
