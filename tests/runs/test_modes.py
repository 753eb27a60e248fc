import numpy as np
import pytest

from whichk.core.errors import InputError
from whichk.core.modes import find_modes
from whichk.core.runs import Run, Runs, puechmaille

GROUP = np.repeat([0, 1, 2], [10, 6, 4])


def runs_of(qs, labels=None):
    runs = tuple(Run(f"r{i}", "test", q.shape[1], q, loglik=-i) for i, q in enumerate(qs))
    return Runs(runs, tuple(map(str, range(len(qs[0])))), labels, len(qs[0]), None, ())


def test_modes_are_found_and_aligned_within_and_across_k():
    rng = np.random.default_rng(0)
    major, minor, full = (np.eye(max(c) + 1)[np.array(c)[GROUP]] for c in ([0, 1, 1], [0, 1, 0], [0, 1, 2]))
    noisy = [0.99 * q + 0.01 * rng.dirichlet(np.ones(q.shape[1]), 20) for q in [minor, *[major] * 3, *[full] * 4]]
    modes = find_modes(runs_of([rng.permutation(q, axis=1) for q in noisy]))
    assert [[run.name for run in mode.runs] for mode in modes[2]] == [["r1", "r2", "r3"], ["r0"]]
    for mode, truth in zip([*modes[2], *modes[3]], [major, minor, full], strict=True):
        np.testing.assert_allclose([run.q for run in mode.runs], [truth] * len(mode.runs), atol=0.011)
        np.testing.assert_allclose(mode.q, np.mean([run.q for run in mode.runs], axis=0))
        assert 0.99 < mode.similarity <= 1


def test_puechmaille_by_hand():
    labels = ("a", "a", "a", "b", "b", "b", "unlabelled")
    one = np.eye(3)[[0, 0, 0, 0, 0, 0, 2]]
    # Group b is in the second cluster by its median (0.6), but not by its mean (0.4).
    two = np.array([[1, 0, 0]] * 3 + [[0.4, 0.6, 0]] * 2 + [[1, 0, 0], [0, 0, 1]])
    result = puechmaille(runs_of([np.eye(2)[[0] * 7], one, two], labels))
    assert result.by_k["MedMedK"] == {2: 1, 3: 2}  # 1.5 is rounded up
    assert result.picks == {"MedMeaK": 1, "MaxMeaK": 1, "MedMedK": 2, "MaxMedK": 2}
    assert puechmaille(runs_of([one, one, two], labels)).picks["MedMedK"] == 1


def test_puechmaille_needs_labels():
    with pytest.raises(InputError, match="need labels"):
        puechmaille(runs_of([np.eye(2)]))
