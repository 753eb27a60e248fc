"""Chains in the layout of STRUCTURE's output files, which Structure Harvester, pophelper and CLUMPAK read."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from whichk.core.data.genotypes import Genotypes
from whichk.core.data.loci import Loci
from whichk.core.errors import InputError
from whichk.core.options.sampler import KEYWORDS, Model
from whichk.core.runtime.scheduler import checkpoint
from whichk.core.structure.model import UNSUPPORTED
from whichk.core.structure.results import Chain, StructureRuns

RULE = "-" * 44


@dataclass(frozen=True, eq=False)
class Outline:
    """The facts about the data that the output files need, so that they can be written without the genotypes."""

    samples: tuple[str, ...] = field(repr=False)
    labels: tuple[str, ...] | None = field(repr=False)
    ploidy: int
    loci: Loci = field(repr=False)
    missing: NDArray[np.int64] = field(repr=False)  # for each individual, the loci without a call
    called: NDArray[np.int64] = field(repr=False)  # for each column, as in `Genotypes`
    frequency: NDArray[np.float64] = field(repr=False)

    @classmethod
    def of(cls, data: Genotypes) -> "Outline":
        missing = data.n_snps - data.loci_called
        return cls(data.samples, data.labels, data.ploidy, data.loci, missing, data.called, data.frequency)


def write_chains(runs: StructureRuns, folder: str | PathLike[str], *, intervals: bool = False) -> list[Path]:
    """Write a file for each chain, such as K3_chain1_f. With `intervals`, Q has its credible intervals beside it."""
    return write_chain_files(runs.chains, runs.model, Outline.of(runs.data), folder, intervals=intervals)


def write_chain_files(
    chains: Sequence[Chain], model: Model, outline: Outline, folder: str | PathLike[str], *, intervals: bool = False
) -> list[Path]:
    if not all(chain.finished for chain in chains):
        raise InputError("These chains have not finished.")
    Path(folder).mkdir(parents=True, exist_ok=True)
    paths = [Path(folder, f"{chain.name}_f") for chain in chains]
    for chain, path in zip(chains, paths, strict=True):
        checkpoint()
        sections = (
            _heading(outline, model, chain),
            _membership(outline, chain),
            _estimates(model, chain),
            _individuals(outline, chain, model.interval if intervals else None),
            _frequencies(outline, chain),
            _parameters(outline, model, chain, intervals),
        )
        path.write_text("".join(f"{line}\n" for section in sections for line in section), "utf-8", newline="\n")
    return paths


def _three_decimals(values: Iterable[float], gap: str = " ") -> str:
    return "".join(f"{value:.3f}{gap}" for value in values)


def _safe_name(text: str) -> str:
    """Make a name safe for programs that parse these files by their spaces, colons, brackets and quotes."""
    return "_".join(text.translate(dict.fromkeys(map(ord, ':()"'), " ")).split()) or "_"


def _populations(data: Outline) -> NDArray[np.intp] | None:
    """STRUCTURE's populations are numbers. Other labels are numbered in the order in which they appear."""
    if data.labels is None:
        return None
    names = list(dict.fromkeys(data.labels))
    are_numbers = all(name.isdecimal() and len(name) < 9 and str(int(name)) == name for name in names)
    numbers = {name: int(name) if are_numbers else place + 1 for place, name in enumerate(names)}
    return np.array([numbers[label] for label in data.labels])


def _heading(data: Outline, model: Model, chain: Chain) -> Iterator[str]:
    """The file's first lines. pophelper recognises the format by the fourth."""
    yield from ("", "", RULE, "The model of STRUCTURE by Pritchard, Stephens and Donnelly (2000)")
    yield from ("and Falush, Stephens and Pritchard (2003), as sampled by whichk", RULE, "", "", "Run parameters:")
    yield f"   {len(data.samples)} individuals"
    yield f"   {len(data.loci)} loci"
    yield f"   {chain.k} populations assumed"
    yield f"   {model.burnin} Burn-in period"
    yield f"   {model.steps} Reps"
    yield from ("", "", RULE)


def _membership(data: Outline, chain: Chain) -> Iterator[str]:
    numbers = "".join(f"{cluster + 1:3}    " for cluster in range(chain.k))
    if (populations := _populations(data)) is None:
        yield from ("Overall proportion of membership of the", f"sample in each of the {chain.k} clusters", "")
        yield from ("Inferred Clusters", numbers, _three_decimals(chain.q.mean(0), "  "), "")
    else:
        yield from ("Proportion of membership of each pre-defined", f" population in each of the {chain.k} clusters")
        yield from ("", "Given    Inferred Clusters       Number of", f" Pop     {numbers}  Individuals", "")
        for population in np.unique(populations):
            own = chain.q[populations == population]
            yield f"{population:3}:     {_three_decimals(own.mean(0), '  ')}{len(own):7}"
    yield from (RULE, "")


def _estimates(model: Model, chain: Chain) -> Iterator[str]:
    """ln P(D), α and F. They have more decimals than STRUCTURE prints, so that ΔK from these files equals whichk's."""
    yield RULE
    yield f"Estimated Ln Prob of Data   = {chain.lnp:.6f}"
    yield f"Mean value of ln likelihood = {chain.mean_loglik:.6f}"
    yield f"Variance of ln likelihood   = {chain.variance_loglik:.6f}"
    if chain.alpha is not None and model.separate_alphas:
        yield ""
        yield from (f"Mean value of {f'alpha_{c + 1}':14}= {value:.4f}" for c, value in enumerate(chain.alpha))
    elif chain.alpha is not None:
        yield f"Mean value of alpha         = {chain.alpha[0]:.4f}"
    if chain.f is None:
        yield "Allele frequencies uncorrelated"
    else:
        yield ""
        yield from (f"Mean value of {f'Fst_{c + 1}':14}= {value:.4f}" for c, value in enumerate(chain.f))
    yield from ("", "")


def _individuals(data: Outline, chain: Chain, interval: float | None) -> Iterator[str]:
    populations = _populations(data)
    missing = 100 * data.missing // len(data.loci)
    interval_note = f" (and {100 * interval:.0f}% probability intervals)" if interval else ""
    yield "Inferred ancestry of individuals:"
    yield f"        Label (%Miss) {'' if populations is None else 'Pop'}:  Inferred clusters{interval_note}"
    for i, sample in enumerate(data.samples):
        population = "  " if populations is None else f"{populations[i]:4} "
        line = f"{i + 1:3} {_safe_name(sample):>8} {f'({missing[i]})':>6} {population}:  {_three_decimals(chain.q[i])}"
        ends = zip(chain.q_low[i], chain.q_high[i], strict=True)
        yield line + "    " + "".join(f"({low:.3f},{high:.3f}) " for low, high in ends) if interval else line
    yield from ("", "")


def _frequencies(data: Outline, chain: Chain) -> Iterator[str]:
    loci = data.loci
    table = chain.p.T if chain.ancestral is None else np.column_stack([chain.ancestral, chain.p.T])
    layout = "{:>4}   " + "({:.3f}) " * (chain.ancestral is not None) + "{:.3f} " * chain.k
    edges = loci.edges.tolist() if loci.by_allele else range(len(data.called) + 1)
    yield "Estimated Allele Frequencies in each cluster"
    if chain.ancestral is not None:
        yield "First column gives estimated ancestral frequencies"
    yield from ("", "")
    for locus in range(len(data.loci)):
        first, rows = edges[locus], []
        for column in range(first, edges[locus + 1]):
            if data.frequency[column] > 0:
                name = column - first + 1 if loci.allele is None else _safe_name(loci.allele[column])
                rows.append(layout.format(name, *table[column].tolist()))
        if not loci.by_allele and data.called[first] and data.frequency[first] < 1:
            name = 0 if loci.other is None else _safe_name(loci.other[first])
            rows.append(layout.format(name, *(1 - table[first]).clip(0).tolist()))
        yield f"Locus {locus + 1} : {'' if loci.id is None else _safe_name(loci.id[first])}"
        yield f"{len(rows)} alleles"
        yield f"{100 * (1 - data.called[first] / len(data.samples)):.1f}% missing data"
        yield from (*rows, "")


def _parameters(data: Outline, model: Model, chain: Chain, intervals: bool) -> Iterator[str]:
    values = {"NUMINDS": len(data.samples), "NUMLOCI": len(data.loci), "PLOIDY": data.ploidy, "LABEL": 1}
    values |= {"POPDATA": data.labels is not None, "ANCESTDIST": intervals}
    values |= {
        name: chain.k if field_name == "kmax" else getattr(model, field_name) for name, field_name in KEYWORDS.items()
    }
    values |= {name: supported for name, (supported, _) in UNSUPPORTED.items()}
    yield "Values of parameters used in structure:"
    yield "".join(f"{name}={value + 0},\t" for name, value in values.items())
