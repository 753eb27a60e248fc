"""The registry of criteria. Each is a function from `Evidence` to a `Choice`, with its text for pages and reports."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from whichk.core.evidence import NO_GENOTYPES as NO_GENOTYPES
from whichk.core.evidence import Choice, Evidence

Rule = Callable[[Evidence], Choice]


@dataclass(frozen=True)
class Criterion:
    """A rule for choosing K, and how its values are shown."""

    rule: Rule
    title: str
    measure: str  # the name of its values, such as "CV error"
    assumes: str
    wins: Literal["highest", "lowest"] = "highest"
    threshold: float | None = None  # for a test statistic, the value from which it is significant
    interior: bool = False  # whether it has no value at the first and the last K
    curve: str = ""  # the title of its curve, if that differs from `title`
    digits: int = 1  # decimals worth showing


CRITERIA: dict[str, Criterion] = {}
NOT_REACHED = Choice(reason="The analysis has not reached it.")  # a criterion's choice in an unfinished result


def criterion(title: str, measure: str, assumes: str, **shown: Any) -> Callable[[Rule], Rule]:
    """Register a rule under its own name. `shown` are further fields of `Criterion`."""

    def register(rule: Rule) -> Rule:
        CRITERIA[rule.__name__] = Criterion(rule, title, measure, assumes, **shown)
        return rule

    return register
