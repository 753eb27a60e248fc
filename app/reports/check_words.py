"""What was read and what the checks found, in plain sentences. summary.json has the whole lists."""

from collections import Counter
from collections.abc import Sequence

from whichk.app.reports.kind_words import calls_of, ploidy_of
from whichk.core.analysis.result import Cohort
from whichk.core.checks import Checks, Region
from whichk.core.runs import UNLABELLED
from whichk.core.wording import counted, joined, listed

MAX_DESCRIBED = 4  # families or regions that get a sentence each
DEGREES = ("duplicates", "first-degree relatives", "second-degree relatives", "third-degree relatives")
TESTS = {
    "king": "KING-robust kinship",
    "group": "their kinship as a group",
    "sibship": "the likelihood of a sibship",
    "cross": "having only two haplotypes",
    "dose": "the kinship of their expected allele counts",
    "identity": "nearly identical genotypes",
}


def what_was_read(cohort: Cohort) -> str:
    """The sentences that describe the input: its format, size, ploidy, missing data and groups."""
    loci = f"loci with {len(cohort.loci.index):,} alleles" if cohort.loci.by_allele else "SNPs"
    loci = "loci scored as 0 or 1" if cohort.may_be_bands else loci
    loci = "dominant markers" if cohort.kind == "bands" else loci
    calls = calls_of(cohort)
    missing = "" if cohort.missing is None else f", {float(f'{100 * cohort.missing:.2g}'):g} % of {calls} missing"
    groups = [f"{name} ({count})" for name, count in Counter(cohort.labels or ()).items()]
    return (
        f"{cohort.format[0].upper()}{cohort.format[1:]}: {cohort.n_samples:,} individuals × {cohort.n_snps:,} {loci}, "
        f"{ploidy_of(cohort)}{', as likelihoods' * (cohort.kind == 'likelihoods')}{missing}. "
        + (
            f"{counted(len(set(cohort.labels or ()) - {UNLABELLED}), 'group')}: {listed(groups, 12)}."
            if groups
            else "No labels."
        )
    )


def place(region: Region) -> str:
    """A linked region's position, such as "2:1,000–9,000", or its SNPs' numbers if the data have no map."""
    if region.scattered:
        return f"{region.n_snps:,} scattered SNPs"
    if region.chromosome is None or region.first_position is None:
        return f"SNPs {region.start + 1:,}–{region.stop:,}"
    end = "" if region.last_chromosome in (None, region.chromosome) else f"{region.last_chromosome}:"
    return f"{region.chromosome}:{region.first_position:,}–{end}{region.last_position:,}"


def findings(checks: Checks, cohort: Cohort) -> list[str]:
    """A sentence for each finding of the checks, then for the checks that found nothing or could not be made."""
    samples, calls = cohort.samples, calls_of(cohort)
    sentences = _relatives(checks, samples)
    for region in checks.regions[:MAX_DESCRIBED]:
        kind = ", and shows the three genotypes of an inversion" if region.inversion else ""
        where = "is scattered over the file" if region.scattered else f"lies at {place(region)}"
        sentences.append(f"A linked region of {counted(region.n_snps, 'SNP')} {where}{kind}.")
    if further := checks.regions[MAX_DESCRIBED:]:
        sentences.append(f"Weaker linked regions: {listed([place(region) for region in further], 3)}.")
    if checks.few_calls:
        named_with_rates = [f"{samples[row]} ({100 * share:.0f} % missing)" for row, share in checks.few_calls]
        sentences.append(f"Few {calls}, and so uncertain ancestry: {listed(named_with_rates)}.")
    for axis in checks.missing_axes:
        follows = f"{'how many' if axis.follows == 'share' else 'which'} {calls} are missing"
        if axis.follows == "pattern" and axis.artefact:
            sentences.append(f"Axis {axis.axis + 1} is made by {follows}, so it is not counted.")
            continue
        outcome = "and is little else, so it is not counted" if axis.artefact else "only between groups, so it counts"
        sentences.append(f"Axis {axis.axis + 1} goes with {follows} (r = {axis.correlation:.2f}), {outcome}.")
    skipped = dict(checks.skipped)
    sought = {
        "relatives": "relatives",
        "regions": "large linked regions",
        "missing_axes": f"axes that follow missing {calls}",
    }
    results_by_check = {"relatives": checks.pairs, "regions": checks.regions, "missing_axes": checks.missing_axes}
    if clean := [f"no {sought[name]}" for name in sought if not results_by_check[name] and name not in skipped]:
        sentences.append(f"Found {joined(clean)}.")
    for why in dict.fromkeys(skipped.values()):
        unchecked = [
            ("other " if results_by_check[name] else "") + sought[name] for name in skipped if skipped[name] == why
        ]
        sentences.append(f"Not checked for {joined(unchecked)}: {why[0].lower()}{why[1:].rstrip('.')}.")
    if checks.by_order and not cohort.loci.by_allele:
        sentences.append("The data name no chromosomes, so linkage was judged from the order of the loci.")
    return sentences


def _tests_clause(checks: Checks, members: set[int]) -> str:
    """Such as ", by KING-robust kinship". Empty for results of earlier releases, which do not record the tests."""
    tests = dict.fromkeys(TESTS[pair.test] for pair in checks.pairs if pair.first in members and pair.test)
    return f", by {joined(tests)}" if tests else ""


def _relatives(checks: Checks, samples: Sequence[str]) -> list[str]:
    """A sentence for each of the first few families, and one more for all the others."""
    sentences = []
    for rows in checks.families[:MAX_DESCRIBED]:
        members, names = set(rows), listed([samples[row] for row in rows], 8)
        degrees = {pair.degree for pair in checks.pairs if pair.first in members}
        closest = DEGREES[min(degrees)]
        kind = closest.capitalize() if len(degrees) == 1 else f"A family of {len(rows)}, with {closest} among them"
        sentences.append(f"{kind}{_tests_clause(checks, members)}: {names}.")
    if further := checks.families[MAX_DESCRIBED:]:
        members = {row for rows in further for row in rows}
        kind = "duplicates" if all(pair.duplicate for pair in checks.pairs if pair.first in members) else "relatives"
        kind += _tests_clause(checks, members)
        sets = "; ".join(listed([samples[row] for row in rows], 4) for rows in further[:MAX_DESCRIBED])
        sentences.append(
            f"{counted(len(further), 'more set')} of {kind}{', among them' if further[MAX_DESCRIBED:] else ''}: {sets}."
        )
    return sentences
