import pytest

from whichk.app.pages.explore_result import Question, answer
from whichk.app.pages.explore_verdict import explanation, headline
from whichk.app.server.settings import ExploreSettings


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        (
            {},
            "K = 3. ΔK picks K = 2: it merges populations 2 and 3. F_root/F_sub = 1.60 is above the boundary, 0.74",
        ),
        ({"f_root": 0.005}, "ΔK picks K = 3, which is right. F_root/F_sub = 0.10 is below"),
        ({"f_root": 0.006, "f_sub": 0.01}, "a sample this small moves it to about 0.42"),
        ({"f_root": 0.0001, "f_sub": 0.001, "n": 15, "l": 100}, "from a sample that shows no structure"),
        ({"scenario": "one"}, "it can never say 1"),
        ({"scenario": "star"}, "True K = 3. ΔK picks K = 3, which is right. In a star"),
        ({"scenario": "four"}, "True K = 4. ΔK picks K = 2: it merges populations 1 and 2, and 3 and 4."),
        ({"scenario": "four", "kmax": 4, "f_root": 0.001}, "raise Kmax"),
        ({"scenario": "admixed"}, "True K = 3. ΔK picks K = 2: it merges populations 2 and 3. The admixed group"),
        ({"sizes": (4, 1, 1)}, "The groups hold 100, 25 and 25 individuals"),
    ],
)
def test_the_verdict_is_true_to_the_scenario(settings, expected):
    question = Question.of(ExploreSettings(**settings))
    for final in (False, True):
        result = answer(question, final)
        assert expected in f"{headline(result)} {explanation(result)}"
