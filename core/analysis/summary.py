"""summary.json: what other programs read of a result. docs/commands.md lists its keys."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from whichk.core.analysis.comparison import Comparison
from whichk.core.analysis.placement import Placement
from whichk.core.analysis.result import Analysis
from whichk.core.analysis.sampling import Sampling
from whichk.core.analysis.site_tables import summary_of
from whichk.core.checks import Checks
from whichk.core.choose import Selection
from whichk.core.options import SPECS
from whichk.core.tree import Tree


def summarise(result: Analysis | Comparison | Placement) -> dict[str, Any]:
    if isinstance(result, Placement):
        return _of_placement(result)
    return _of_analysis(result) if isinstance(result, Analysis) else _of_comparison(result)


def settings_of(result: Analysis | Comparison | Placement) -> dict[str, Any]:
    """The settings with which a result was made. Files appear without their folders, since results get shared."""
    if isinstance(result, Comparison):
        return dict(result.runs.source.settings)
    options, given = result.options, dict(result.cohort.source.settings)
    if isinstance(result, Placement):
        given |= {"bootstrap": options.bootstrap, "seed": options.seed}
        if result.reference:
            return given | {"reference": result.reference.name}
        given |= {"supervised": list(result.names), **options.of("filters")}
    else:
        unused = options.of("admixture" if options.model == "structure" else "structure")
        given |= {name: getattr(options, name) for name in SPECS if name not in unused}
    return given | {"keep": result.nested and result.nested.part}


def _of_selection(selection: Selection, ks: Sequence[int]) -> dict[str, Any]:
    return {
        "delta_k": {"criterion": selection.delta_k_name, "pick": selection.delta_k.pick},
        "sampled": selection.sampled,
        "picks": selection.picks,
        "reasons": {name: choice.reason for name, choice in selection.choices.items() if choice.reason},
        "ties": {name: choice.ties for name, choice in selection.choices.items() if choice.ties},
        "table": selection.table(ks),
    }


def _of_analysis(analysis: Analysis) -> dict[str, Any]:
    cohort = analysis.cohort
    return {
        "version": analysis.version,
        "n_samples": cohort.n_samples,
        "n_snps": cohort.n_snps,
        "ploidy": cohort.ploidy,
        "kind": cohort.kind,
        "unfinished": None if analysis.finished else {"k": max(analysis.fits), "kmax": analysis.kmax},
        "stand_ins": analysis.stand_ins,
        "nested": analysis.nested and asdict(analysis.nested),
        "answer": analysis.answer and asdict(analysis.answer),
        "tree": _of_tree(tree) if (tree := analysis.trees.get(analysis.k)) else None,
        "geography": analysis.geography and summary_of(analysis.geography),
        "checks": analysis.checks and _of_checks(analysis.checks, cohort.samples),
        **_of_selection(analysis.selection, list(analysis.fits)),
        "converged": all(fit.converged for fit in analysis.fits.values()),
        "hierarchy": analysis.hierarchy and asdict(analysis.hierarchy),
        **(_of_sampling(analysis.sampling) if analysis.sampling else {}),
        "notes": cohort.notes,
        "removed": [each._asdict() for each in cohort.removed],
        "settings": settings_of(analysis),
    }


def _of_tree(tree: Tree) -> dict[str, Any]:
    return {
        "k": tree.k,
        "newick": tree.newick,
        "splits": [asdict(split) for split in tree.splits],
        "outgroup": tree.outgroup,
        "misfit": asdict(tree.misfit),
    }


def _of_placement(placement: Placement) -> dict[str, Any]:
    cohort, reference = placement.cohort, placement.reference
    return {
        "version": placement.version,
        "n_samples": cohort.n_samples,
        "n_snps": cohort.n_snps,
        "ploidy": cohort.ploidy,
        "kind": cohort.kind,
        "placed": int((~placement.fixed).sum()),
        "k": placement.k,
        "clusters": placement.names or None,
        "matching": reference and asdict(reference.matching) | {"absent": reference.matching.absent},
        "nested": placement.nested and asdict(placement.nested),
        "table": [{"k": k, "loglik": fit.loglik} for k, fit in placement.fits.items()],
        "converged": all(fit.converged for fit in placement.fits.values()),
        "notes": cohort.notes,
        "removed": [each._asdict() for each in cohort.removed],
        "settings": settings_of(placement),
    }


def _of_checks(checks: Checks, samples: Sequence[str]) -> dict[str, Any]:
    """The checks' findings, with IDs in place of row numbers."""
    return {
        "relatives": [
            asdict(pair) | {"first": samples[pair.first], "second": samples[pair.second]} for pair in checks.pairs
        ],
        "families": [[samples[row] for row in rows] for rows in checks.families],
        "left_out_of_count": [samples[row] for row in checks.set_aside],
        "regions": [{k: v for k, v in vars(region).items() if k != "scores"} for region in checks.regions],
        "few_calls": [{"sample": samples[row], "missing": share} for row, share in checks.few_calls],
        "missing_axes": [asdict(axis) for axis in checks.missing_axes],
        "by_order": checks.by_order,
        "skipped": dict(checks.skipped),
    }


def _of_runs(comparison: Comparison) -> dict[str, Any]:
    return {
        "evanno_table": comparison.evanno_table(),
        "highest_mean": comparison.highest_mean,
        "puechmaille": comparison.estimators and comparison.estimators.picks,
        "modes": {k: [[run.name for run in mode.runs] for mode in modes] for k, modes in comparison.modes.items()},
    }


def _of_sampling(sampling: Sampling) -> dict[str, Any]:
    chains = [
        {name: getattr(chain, name) for name in ("name", "k", "lnp", "mean_loglik", "variance_loglik")}
        | {"alpha": np.asarray(chain.alpha).tolist(), "f": np.asarray(chain.f).tolist()}
        for chain in sampling.chains
    ]
    return _of_runs(sampling.comparison) | {
        "model": asdict(sampling.model),
        "chains": chains,
        "convergence": asdict(sampling.convergence),
    }


def _of_comparison(comparison: Comparison) -> dict[str, Any]:
    runs = comparison.runs
    return {
        "n_samples": runs.n_samples,
        "n_snps": runs.n_snps,
        **_of_selection(comparison.selection, comparison.ks),
        **_of_runs(comparison),
        "marginal_likelihood": runs.marginal_likelihoods or None,
        "notes": runs.notes,
        "settings": settings_of(comparison),
    }
