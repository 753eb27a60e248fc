"""The stage that compares a fit with the groups and the sampling sites. New labels or coordinates need only this."""

from dataclasses import replace

import numpy as np

from whichk.core.analysis.result import Analysis, Cohort
from whichk.core.checks.markers import Markers, find_markers
from whichk.core.data.genotypes import Genotypes
from whichk.core.geography.breaks import find_breaks
from whichk.core.geography.groups import describe_groups
from whichk.core.geography.individuals import describe_individuals
from whichk.core.runtime.scheduler import progress, together


def with_sites(analysis: Analysis, data: Genotypes, markers: Markers | None = None) -> Analysis:
    """The analysis with tables of its groups and individuals, and whether distance explains each step of the ladder.

    `data` are the genotypes that were fitted, after any filters. `markers` are theirs, if those are known already.
    """
    progress("Describing the groups and sites")
    markers = (markers or find_markers(data)) if data.labels or data.coordinates else None
    ladder, set_aside = (
        analysis.answer.ladder if analysis.answer else (),
        analysis.checks.set_aside if analysis.checks else (),
    )
    individuals, groups, geography = together(
        lambda: analysis.individuals or describe_individuals(data),
        lambda: None if markers is None else describe_groups(markers),
        lambda: (
            None
            if markers is None or data.coordinates is None
            else find_breaks(markers, data.coordinates, analysis.fits, ladder, analysis.k, set_aside)
        ),
    )
    return replace(analysis, individuals=individuals, groups=groups, geography=geography)


def without_outdated(analysis: Analysis, earlier: Cohort) -> Analysis:
    """The analysis without the parts that rest on the `earlier` labels or coordinates, if those have changed."""
    old, new = earlier.coordinates, analysis.cohort.coordinates
    same_places = old and new and old.degrees == new.degrees and np.array_equal(old.xy, new.xy, equal_nan=True)
    groups = analysis.groups if analysis.cohort.labels == earlier.labels else None
    return replace(analysis, groups=groups, geography=analysis.geography if same_places else None)
