"""A methods paragraph, with the works that it cites. Every clause is read from the result's own record."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from whichk.app.reports import site_words, tree_words
from whichk.app.reports.kind_words import calls_of, individuals_of, treatment
from whichk.app.reports.works import WORKS
from whichk.core import thresholds
from whichk.core.admixture.bootstrap import BLOCKS
from whichk.core.admixture.cv import PRIOR
from whichk.core.analysis import Analysis, Comparison, Options, Placement
from whichk.core.analysis.result import Cohort
from whichk.core.answer.answer import Answer
from whichk.core.choose import Selection
from whichk.core.io.runs.loglik_table import HARVESTER
from whichk.core.io.runs.structure import SCREEN
from whichk.core.options import SPECS
from whichk.core.options.sampler import KEYWORDS, Model
from whichk.core.runs import OWN_SAMPLER, UNLABELLED
from whichk.core.structure.convergence import Convergence
from whichk.core.wording import counted, joined

RELATIVES_BY = {  # by `Pair.test`
    "king": "by KING-robust kinship (Manichaikul et al. 2010)",
    "group": "by the pooled kinship of a tight group",
    "sibship": "by the likelihood of a sibship against that of a population",
    "cross": "as groups with only two haplotypes",
    "dose": "by a KING-like kinship of expected allele counts (after Manichaikul et al. 2010)",
    "identity": "by nearly identical genotypes",
}
# For each value of `Checks.relatives_by`, its key in `RELATIVES_BY`.
SOUGHT_BY = {"kinship": "king", "likelihood": "sibship", "haplotypes": "cross", "doses": "dose"}
FILTERS = {
    "max_sample_missing": "removed individuals with more than {:.4g} of their {calls} missing",
    "drop_relatives": "kept one of each pair of relatives that we could detect",
    "max_snp_missing": "removed loci with more than {:.4g} of their {calls} missing",
    "min_maf": "removed loci with a minor allele frequency below {:g}",
    "min_count": "removed loci with fewer than {} copies of the minor allele",
    "one_per_locus": "kept one site per RAD locus",
    "prune": "pruned loci to r² ≤ {:g}",
    "thin": "kept one locus in {}",
}
STRUCTURE = "STRUCTURE (Pritchard et al. 2000)"
PROGRAMS = {  # the words after "12 runs", by `Run.program`. Bare Q files and tables name no program
    "STRUCTURE": f" of {STRUCTURE}",
    SCREEN: f" of {STRUCTURE}",
    HARVESTER: f" of {STRUCTURE} from the tables of Structure Harvester (Earl and vonHoldt 2012)",
    OWN_SAMPLER: f" of whichk's sampler for the model of {STRUCTURE}",
    "ADMIXTURE": " of ADMIXTURE (Alexander et al. 2009)",
    "fastmixture": " of fastmixture (Santander et al. 2024)",
    "fastStructure": " of fastStructure (Raj et al. 2014)",
    "NGSadmix": " of NGSadmix (Skotte et al. 2013)",
    "CLUMPP": " in the format of CLUMPP (Jakobsson and Rosenberg 2007)",
    "whichk": " of whichk",
}
SKIPPED = re.compile(r"Skipped (.+?)[.:](?: |$)")  # finds what was skipped in a file reader's note


class Methods(NamedTuple):
    paragraph: str
    references: list[str]


def methods(result: Analysis | Comparison | Placement) -> Methods:
    if isinstance(result, Comparison):
        sentences = _comparison_sentences(result)
    else:
        fitting = _analysis_sentences(result) if isinstance(result, Analysis) else [_placement_sentences(result)]
        sentences = [*_data_sentences(result), *fitting, _bootstrap(result)]
    paragraph = " ".join(filter(None, sentences))
    return Methods(paragraph, [work for cited, work in WORKS.items() if cited in paragraph])


def _data_sentences(analysis: Analysis | Placement) -> list[str]:
    """What was read, what was skipped or filtered out, and what was left to analyse."""
    cohort, options = analysis.cohort, analysis.options
    loci = _loci(cohort)
    sizes = Counter(cohort.labels or ())
    n_unlabelled = sizes.pop(UNLABELLED, 0)
    groups = (
        f" from {len(sizes)} groups" + f" ({n_unlabelled:,} without a label)" * bool(n_unlabelled)
        if len(sizes) > 1
        else ""
    )
    calls = calls_of(cohort)
    applied = {name: value for name, value in options.of("filters").items() if value != getattr(Options, name)}
    filters = [FILTERS[name].format(value, calls=calls) for name, value in applied.items()]
    projected, subset = isinstance(analysis, Placement) and analysis.reference, analysis.nested
    skipped = [match[1] for note in cohort.notes if (match := SKIPPED.match(note))]
    if cohort.loci.n_read > cohort.n_snps and cohort.missing is not None and not projected:
        loci += f", of {cohort.loci.n_read:,} that were read"
    removed = Counter(each.why for each in cohort.removed)
    left_out = [f"{counted(count, 'individual')} {why}" for why, count in removed.items()]
    return [
        f"We analysed population structure with whichk {analysis.version}.",
        f"We skipped {'; and '.join(skipped)}." if skipped else "",
        f"Of {subset.n_whole:,} individuals, we kept the {subset.n_samples:,} of {subset.part}." if subset else "",
        f"We {joined(filters)}." if filters else "",
        f"In all, we left out {joined(left_out)}." if left_out else "",
        f"The analysis used {individuals_of(cohort)}{groups} "
        f"at {loci}"
        + ("." if cohort.missing is None else f", with {100 * cohort.missing:.1f} % of the {calls} missing."),
        treatment(cohort),
    ]  # fmt: skip


def _loci(cohort: Cohort) -> str:
    """Such as "2,000 SNPs". Biallelic loci may be microsatellites or bands, so only the file can call them SNPs."""
    if cohort.are_snps:
        return counted(cohort.n_snps, "SNP")
    if cohort.kind == "bands":
        return counted(cohort.n_snps, "dominant marker")
    kind = "" if cohort.loci.by_allele or cohort.may_be_bands else "biallelic "
    return counted(cohort.n_snps, f"{kind}locus", f"{kind}loci")


def _k_range(ks: Sequence[int]) -> str:
    unbroken = len(ks) > 1 and ks[-1] - ks[0] == len(ks) - 1
    return f"K = {ks[0]} to {ks[-1]}" if unbroken else f"K = {joined(ks)}"


def _analysis_sentences(analysis: Analysis) -> list[str]:
    sampling = analysis.sampling
    return [
        *_checks_and_choice_of_k(analysis),
        *(_structure_sentences(analysis, sampling.model, sampling.convergence) if sampling else ()),
        *_admixture_sentences(analysis, analysis.stand_ins if sampling else list(analysis.fits)),
        _set_aside(analysis),
        f"The fit was stopped before it reached K = {analysis.kmax}." * (max(analysis.fits) < analysis.kmax),
        _delta_k(analysis.selection, sampling.convergence.decisive if sampling else ()),
        _cross_validation(analysis.selection, analysis.options.cv, analysis.cv_every),
        f"Masked {calls_of(analysis.cohort)} were predicted with {PRIOR} more allele copies in each cluster, at the "
        "sample's frequency." * bool(analysis.cohort.kind != "calls" and analysis.selection.choices["cv"].pick),
        *tree_words.methods(analysis),
        *site_words.methods(analysis),
    ]


def _checks_and_choice_of_k(analysis: Analysis) -> list[str]:
    """How relatives and linked regions were sought, and how K was chosen. Only checks that were made are claimed."""
    checks, answer = analysis.checks, analysis.answer
    if not checks or not answer:
        return []
    skipped, findings, exclusions, unchecked = dict(checks.skipped), [], [], []
    if checks.pairs or "relatives" not in skipped:
        pairs = counted(len(checks.pairs), "pair") if checks.pairs else "no pair"
        tests = Counter(pair.test for pair in checks.pairs if pair.test)
        evidence = [f"{count:,} " * (len(tests) > 1) + RELATIVES_BY[test] for test, count in tests.items()]
        # Earlier releases did not record each pair's test.
        evidence = evidence or [
            f"sought {RELATIVES_BY[SOUGHT_BY[checks.relatives_by]]}{' and as tight groups' * bool(checks.pairs)}"
        ]
        findings.append(f"{pairs} of relatives, {joined(evidence)}")
    if "relatives" in skipped:
        unchecked.append("further relatives" if checks.pairs else "relatives")
    elif checks.set_aside:
        exclusions.append("among unrelated individuals")
    if "regions" in skipped:
        unchecked.append("linked regions")
    else:
        findings.append(
            counted(len(checks.regions), "large linked region") if checks.regions else "no large linked region"
        )
        exclusions += ["outside large linked regions"] * bool(checks.regions)
    sentences = [
        f"We found {', and '.join(findings)}." if findings else "",
        f"The data did not allow a search for {' or '.join(unchecked)}." if unchecked else "",
    ]
    if not answer.k:
        return [*sentences, "The data did not allow K to be chosen from their principal axes."]
    if answer.shape == "gradient":
        outcome = f"showed a gradient, resolved up to K = {answer.k}"
    else:
        outcome = f"gave K = {answer.k}{' or more' if answer.at_least else ''}"
        outcome += (
            f", with K = {answer.main_k} holding most of the structure" if answer.main_k not in (None, answer.k) else ""
        )
    # Earlier releases measured each axis in held-out loci, and did not record the axes.
    test = (
        "exceed the sample's own noise (after Patterson et al. 2006) and repeat across"
        if answer.axes
        else "repeat in held-out parts of"
    )
    n_inside_clusters = sum(axis.counts and axis.inside_cluster for axis in answer.axes)
    calls = calls_of(analysis.cohort)
    artefacts = sum(axis.artefact for axis in checks.missing_axes)
    return [
        *sentences,
        f"We chose K as one more than the number of principal axes that {test} the genome"
        + (f", {joined(exclusions)}" if exclusions else "")
        + (f", not counting {counted(artefacts, 'axis', 'axes')} that followed missing {calls}" if artefacts else "")
        + (
            f", and counting {counted(n_inside_clusters, 'axis', 'axes')} found inside a cluster"
            if n_inside_clusters
            else ""
        )
        + f". This {outcome}.",
        _resampling(answer),
    ]


def _resampling(answer: Answer) -> str:
    if not answer.range or not answer.k:
        return ""
    if not answer.resamples:
        return "No axis lay near its threshold."
    return (
        f"In {answer.resamples} resamples, each without a random {100 * thresholds.LEFT_OUT:g} % of the individuals or "
        f"of the loci, {100 * answer.support.get(answer.k, 0):.0f} % gave that K"
        + (f", and K ranged from {min(answer.support)} to {max(answer.support)}." if len(answer.support) > 1 else ".")
    )


def _placement_sentences(placement: Placement) -> str:
    if not (reference := placement.reference):
        return (
            f"We fitted the supervised ADMIXTURE model (Alexander and Lange 2011) at K = {placement.k}, holding "
            f"{int(placement.fixed.sum()):,} references from {joined(placement.names)} wholly in their own clusters, "
            f"and estimating the ancestry of {counted(int((~placement.fixed).sum()), 'other individual')}."
        )
    counts, ks = reference.matching, list(placement.fits)
    count_by_action = {
        "recoded {:,} with swapped alleles": counts.swapped,
        "turned {:,} to the other strand": counts.flipped,
        "dropped {:,} whose strand was ambiguous": counts.ambiguous,
        "dropped {:,} that were duplicated": counts.duplicated,
        "dropped {:,} with other alleles": counts.different,
    }
    actions = [text.format(count) for text, count in count_by_action.items() if count]
    return (
        f"We matched loci by {counts.by} and alleles to the {counts.n_fitted:,} of a fit of "
        f"{len(reference.samples):,} references. {f'We {joined(actions)}. ' if actions else ''}"
        "Ancestry was estimated by maximum likelihood in the ADMIXTURE model (Alexander et al. 2009) for "
        f"{_k_range(ks)}, with the references' allele frequencies held fixed."
    )


def _bootstrap(result: Analysis | Placement) -> str:
    if not result.intervals or (isinstance(result, Analysis) and result.sampling):
        return ""
    return (
        f"The 95 % intervals are from {result.options.bootstrap:,} one-step bootstrap replicates over up to {BLOCKS} "
        "blocks of the genome, corrected for noise in the allele frequencies and for the position of the clusters."
    )


def _set_aside(analysis: Analysis) -> str:
    if not (set_aside := analysis.answer and analysis.answer.set_aside):
        return ""
    without = [counted(len(set_aside.samples), "relative")] if set_aside.samples else []
    without += [counted(set_aside.n_snps, "linked locus", "linked loci")] if set_aside.n_snps else []
    placed = ", and the relatives' ancestry was then estimated on its allele frequencies" * bool(set_aside.samples)
    return f"The model was estimated without {joined(without)}{placed}."


def _admixture_sentences(analysis: Analysis, ks: Sequence[int]) -> list[str]:
    """The sentences on the maximum-likelihood fits, which are those at `ks`."""
    if not ks:
        return []
    options, unconverged = analysis.options, [k for k in ks if not analysis.fits[k].converged]
    return [
        f"We fitted the ADMIXTURE model (Alexander et al. 2009) by maximum likelihood for {_k_range(ks)}, "
        f"keeping the best of {counted(options.restarts, 'start')} for each K (seed {options.seed}).",
        f"The fit had not converged at {_k_range(unconverged)}." if unconverged else "",
    ]


def _structure_sentences(analysis: Analysis, model: Model, convergence: Convergence) -> list[str]:
    """The sentences on STRUCTURE's model, its settings and the convergence of its chains."""
    frequencies = (
        "correlated allele frequencies (Falush et al. 2003)" if model.correlated else "independent allele frequencies"
    )
    likelier = list(analysis.sampling.likelier) if analysis.sampling else []
    alpha = "a separate α for each cluster" if model.separate_alphas else "one α for all clusters"
    unused_fields = [] if model.infer_alpha else ["alpha", "alpha_max", "alpha_step"]
    unused_fields += [] if model.correlated else ["one_f", "f_mean", "f_sd"]
    unmentioned = {
        name: field for name, field in KEYWORDS.items() if field not in (*SPECS, "infer_alpha", *unused_fields)
    }
    changed = [f"{n} = {getattr(model, f):g}" for n, f in unmentioned.items() if getattr(model, f) != getattr(Model, f)]
    ks = [k for k in analysis.fits if k not in analysis.stand_ins]
    chains, unsettled = analysis.options.replicates * len(ks), len(convergence.unsettled)
    if convergence.unjudged:
        on_convergence = "The chains were too short for their convergence to be judged."
    elif unsettled:
        on_convergence = (
            f"Of the {counted(chains, 'chain')}, {unsettled:,} {'was' if unsettled == 1 else 'were'} still drifting, "
            "or had settled at another likelihood than the rest."
        )
    else:
        on_convergence = "Judged by its log-likelihood, every chain had settled."
    return [
        f"We sampled the admixture model of {STRUCTURE} with {frequencies} and "
        f"{alpha if model.infer_alpha else f'α fixed at {model.alpha:g}'}, for {_k_range(ks)}, with "
        f"{counted(analysis.options.replicates, 'chain')} for each K, of {model.steps:,} steps after a burn-in of "
        f"{model.burnin:,} (seed {model.seed}). Ancestry proportions are the means of each K's commonest mode"
        + (f", but at K = {joined(likelier)} of a clearly likelier one." if likelier else "."),
        f"Beyond whichk's defaults, we set {joined(changed)}." if changed else "",
        on_convergence,
    ]


def _delta_k(selection: Selection, decisive: Sequence[str] = ()) -> str:
    """The sentence on ΔK. `decisive` names the unconverged chains without which its pick would change."""
    choice = selection.delta_k
    if not choice.pick:
        return ""
    name = "ΔK (Evanno et al. 2005)" if selection.sampled else "The second difference of the best log-likelihoods"
    if decisive:
        return f"We report no K by {name}, since its peak depended on {counted(len(decisive), 'unsettled chain')}."
    if len(choice.values) == 1:
        return f"{name} could be computed only at K = {choice.pick}."
    return f"{name} was {'highest' if selection.sampled else 'largest'} at K = {choice.pick}."


def _cross_validation(selection: Selection, folds: int = 0, every: int = 1) -> str:
    """The sentence on cross-validation. Each fold was drawn from one locus in `every`."""
    choice = selection.choices["cv"]
    if not choice.pick:
        return ""
    tie = f", though within two standard errors of K = {joined(choice.ties)}" if choice.ties else ""
    kind = f"{folds}-fold cross-validation" if folds else "cross-validation"
    on_thinning = f", with each fold drawn from one locus in {every}, and from all for any Ks left in doubt," * (
        every > 1
    )
    return f"The {kind} error (Alexander and Lange 2011){on_thinning} was lowest at K = {choice.pick}{tie}."


def _comparison_sentences(comparison: Comparison) -> list[str]:
    runs, programs = comparison.runs, Counter[str]()
    for run in runs.runs:
        programs[PROGRAMS.get(run.program, "")] += run.count
    what = joined(counted(count, "run") + program_words for program_words, count in programs.items())
    individuals = f" on {runs.n_samples:,} individuals" if runs.n_samples else ""
    n_without_loglik = sum(run.loglik is None for run in runs.runs) if runs.logliks else 0
    drifting, marginal = sum(run.drifting for run in runs.runs), runs.marginal_likelihoods
    estimators = comparison.estimators and joined(f"{name} = {k}" for name, k in comparison.estimators.picks.items())
    return [
        f"We compared {what}{individuals}, for {_k_range(comparison.ks)}, with whichk {comparison.version}.",
        "Runs were aligned by optimal assignment of their clusters, and gathered into modes." * bool(comparison.modes),
        f"The criteria leave out {counted(n_without_loglik, 'run')} without a likelihood." * bool(n_without_loglik),
        f"The runs include {counted(drifting, 'chain')} that had not settled." * bool(drifting),
        _delta_k(comparison.selection),
        f"The mean ln P(D) was highest at K = {comparison.highest_mean}." if comparison.highest_mean else "",
        f"The marginal likelihood was highest at K = {max(marginal, key=marginal.__getitem__)}."
        if len(marginal) > 1
        else "",
        _cross_validation(comparison.selection),
        f"Puechmaille's estimators (Puechmaille 2016) were {estimators}." if estimators else "",
    ]
