"""The held-out test of the axes, which gives whichk's answer, registered as a criterion to be shown with the others."""

from whichk.core.answer.axes import SPARE
from whichk.core.answer.count import Count, examine
from whichk.core.answer.count import count_axes as count_axes
from whichk.core.choose.criteria import NO_GENOTYPES, Choice, Evidence, criterion


@criterion(
    "Held-out test",
    "eigenvalue / threshold",
    "Counts axes that beat the noise and repeat across the genome, with relatives and linked regions set aside.",
    threshold=1.0,
    digits=2,
)
def held_out(evidence: Evidence) -> Choice:
    if evidence.data is None:
        return NO_GENOTYPES
    return as_choice(examine(evidence.data).count)


def as_choice(count: Count) -> Choice:
    """The count of axes as a `Choice`. The value at K is eigenvalue / threshold for the axis that cluster K needs.

    Axes that a check rejected have no value.
    """
    values = [axis.eigenvalue / axis.threshold for axis in count.axes if axis.counts]
    failed = (axis.eigenvalue / axis.threshold for axis in count.axes if not axis.counts and not axis.rejected)
    values += sorted(failed, reverse=True)[:SPARE]
    return Choice(dict(enumerate(values, start=2)), count.k, count.reason)
