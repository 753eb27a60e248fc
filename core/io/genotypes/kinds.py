"""What a file's calls are taken to be, where its format leaves that open: haploid, diploid, or dominant bands."""

from collections import Counter
from dataclasses import replace

import numpy as np

from whichk.core.data.genotypes import Genotypes
from whichk.core.data.likelihoods import Bands
from whichk.core.data.loci import as_text
from whichk.core.data.ploidy import with_haploids, without_heterozygotes
from whichk.core.data.source import SNP_FORMATS
from whichk.core.errors import InputError
from whichk.core.io.genotypes.format import Layout
from whichk.core.wording import PLOIDIES, counted, joined, listed

ASK = "choose “Dominant markers” on the page, or --dominant"


def note_on_ploidies(data: Genotypes) -> str:
    """A sentence on the individuals' ploidy, with the number of each if they differ."""
    counts = sorted(Counter(data.ploidies.tolist()).items())
    if len(counts) == 1:
        return f"The individuals are {PLOIDIES[data.ploidy]}."
    kinds = joined([f"{count:,} {PLOIDIES[ploidy]}" for ploidy, count in counts])
    return f"Each individual is fitted with its own number of copies: {kinds}."


def check_ploidy(data: Genotypes, ploidy: int | None, name: str) -> None:
    """Raise if the calls contradict the `ploidy` that the user gave. Homozygous diploid calls may be haploid."""
    if ploidy is None or (data.ploidies == ploidy).all() or (ploidy == 1 and not data.doses):
        return
    own = joined([PLOIDIES[each] for each in np.unique(data.ploidies)])
    what = "genotype likelihoods" if data.kind == "likelihoods" else "calls"
    raise InputError(f"{name} cannot be read as {PLOIDIES[ploidy]}: its {what} are {own}.")


def with_kind(data: Genotypes, layout: Layout, name: str) -> Genotypes:
    """The data as the user says they are, or else as their calls suggest, with a note on what was assumed."""

    def with_note(data: Genotypes, note: str) -> Genotypes:
        return replace(data, notes=(*data.notes, note))

    if layout.dominant and data.kind != "bands":
        data = as_bands(data, name)
    if data.kind == "bands":
        return with_note(data, "The markers were read as dominant: a band shows one copy or two of a diploid's allele.")
    if data.doses:
        is_uniform = data.kind == "likelihoods" and data.ploidies.min() == 2
        return data if is_uniform else with_note(data, note_on_ploidies(data))
    if layout.ploidy:
        return data
    if layout.dominant is None and _is_binary(data):
        read_as = "haploid" if data.ploidy == 1 else "homozygotes"
        data = with_note(
            data, f"The calls are 0 or 1, and were read as {read_as}. If they are dominant bands, such as AFLPs, {ASK}."
        )
    if data.ploidy == 1:
        return data
    if data.bits.first_heterozygote() is None:
        return with_note(data, "No call is heterozygous. If the data are haploid, set the ploidy to 1.")
    if data.loci.by_allele or not (haploid := without_heterozygotes(data)).any():
        return data
    names = listed([data.samples[row] for row in np.flatnonzero(haploid)])
    return with_note(
        with_haploids(data, haploid),
        f"Read {counted(int(haploid.sum()), 'individual')} with no heterozygous call as haploid, as suits haploid "
        f"males, pseudo-haploid ancient samples and fully inbred lines: {names}. To keep two copies, set the ploidy "
        "to 2.",
    )


def _is_binary(data: Genotypes) -> bool:
    """Whether each call is a single 0 or 1, perhaps written twice."""
    loci = data.loci
    if data.doses or loci.by_allele or data.format.startswith(SNP_FORMATS):
        return False
    if loci.allele is None:
        return data.ploidy == 1
    named = {*loci.allele.tolist(), *(() if loci.other is None else loci.other.tolist())}
    return named <= {"", "0", "1"} and data.bits.first_heterozygote() is None


def as_bands(data: Genotypes, name: str, recessive: list[str] | None = None) -> Genotypes:
    """Treat calls without heterozygotes as dominant markers.

    `recessive` has each locus's allele for no band, which is otherwise 0.
    """
    loci = data.loci
    if recessive is None and not _is_binary(data):
        raise InputError(f"{name} cannot be read as dominant markers, whose every call is 1 for a band or 0 for none.")
    if data.doses or loci.by_allele or data.bits.first_heterozygote() is not None:
        raise InputError(
            f"{name} has recessive alleles at loci with heterozygotes or a third allele. Dominant markers can be "
            "fitted only if every call is a band or its absence."
        )
    bits = data.bits
    if loci.allele is not None:
        bits = bits.swapped(loci.allele == (as_text(recessive)[loci.index] if recessive else "0"))
    states = {state: as_text([word] * len(loci)) for state, word in (("allele", "1"), ("other", "0"))}
    return replace(data, bits=Bands.of_bits(bits), loci=replace(loci, **states))  # type: ignore[arg-type]
