"""A VCF whose calls are more than diploid counts: of any ploidy, or uncertain enough to be read as likelihoods."""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from whichk.core.data.bits import Bits
from whichk.core.data.doses import MOST_COPIES, Codes, Dosages, split_dosages
from whichk.core.data.genotypes import Genotypes
from whichk.core.data.likelihoods import FLAT, Likelihoods, three_likelihoods
from whichk.core.data.loci import Loci
from whichk.core.errors import InputError
from whichk.core.io import limits
from whichk.core.io.genotypes import vcf_flags
from whichk.core.io.genotypes.format import Request
from whichk.core.io.genotypes.sites import parse_sites
from whichk.core.io.genotypes.vcf_alleles import has_many_alleles
from whichk.core.io.genotypes.vcf_faults import COLUMNS, OTHER_FORMATS, TO_CALLS, UNUSABLE, fault, notes_on_sites
from whichk.core.io.genotypes.vcf_text import Chunk, VcfText
from whichk.core.wording import counted, joined

HAS_LIKELIHOODS = re.compile(rb"[\t:](?:PL|GL|AD)[\t:]")
SOURCES = {1: "PL", 2: "GL", 3: "AD"}  # by the kernel's numbers
SAMPLED = 4  # chunks from which the calls' certainty is judged
# Likelihoods are used if the expected share of wrong calls exceeds the first of these in the whole sample, or the
# second in any one individual. They correspond to depths of about 9 and 5 reads.
WRONG_OVERALL, WRONG_IN_ONE = 0.01, 0.05
FEWEST_CALLS = 50  # an individual's share of wrong calls is taken out of at least this many


class NotDiploid(Exception):
    """The file's calls need `read_dosages`."""


@dataclass
class _Scan:
    """One pass over a file, and what it has gathered so far."""

    vcf: VcfText
    request: Request
    as_likelihoods: bool
    flags: bytearray = field(default_factory=bytearray)
    site_columns: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.copies = np.zeros((len(self.vcf.samples), MOST_COPIES + 1), np.int64)
        self.sources = np.zeros(4, np.int64)

    def blocks(self) -> Iterator[Codes]:
        """Yield each chunk's usable sites × individuals."""
        from whichk.core.io.genotypes.vcf_fields_kernel import scan_doses  # numba is slow to import

        samples, n_sites = self.vcf.samples, 0
        for chunk in self.vcf.chunks():
            text = np.frombuffer(chunk.text, np.uint8)
            n_lines = chunk.text.count(b"\n")
            codes = np.empty((min(n_lines, len(text) // len(samples) + 1), len(samples)), np.uint32)
            flags, site_columns = np.empty(n_lines, np.uint8), np.empty((len(codes), 2), np.intp)
            found = scan_doses(text, self.as_likelihoods, codes, flags, site_columns, self.copies, self.sources)
            outcome, count, rows, at, sample = found
            if outcome == vcf_flags.POLYPLOID and self.as_likelihoods:
                raise NotDiploid
            if outcome != vcf_flags.OK:
                raise fault(chunk.name, outcome, chunk.text, at, chunk.lines_before, samples, sample)
            self.flags += flags[:count].tobytes()
            self.request.admit(self.vcf.paths[0].name, len(samples), n_sites := n_sites + rows)
            limits.check_doses(self.vcf.paths[0].name, len(samples), n_sites, chunk.share)
            if rows:
                starts = [chunk.text[start:end] for start, end in site_columns[:rows].tolist()]
                self.site_columns.append(b"\n".join(starts).decode(errors="replace"))
                yield codes[:rows]

    @property
    def ploidies(self) -> NDArray[np.int8]:
        """Each individual's commonest ploidy, or the sample's if the individual has no call."""
        own = self.copies.argmax(1)
        return np.where(own > 0, own, self.copies.sum(0).argmax() or 2).astype(np.int8)

    def sites(self) -> tuple[Loci, list[str]]:
        """The loci, and the notes on those that were skipped."""
        name, flags = self.vcf.paths[0].name, np.frombuffer(self.flags, np.uint8)
        usable = flags[flags & UNUSABLE == 0]
        notes = notes_on_sites(flags, usable, np.ones(len(usable), bool), 0, False)
        if not len(flags):
            raise InputError(f"{name} has a header but no sites.")
        if not len(usable):
            raise InputError(" ".join([f"No site of {name} can be used.", *notes, OTHER_FORMATS]))
        return parse_sites(name, self.site_columns, COLUMNS, delimiter="\t"), notes


def read_dosages(vcf: VcfText, request: Request) -> Genotypes:
    """Read GT at each individual's own ploidy. A call with another number of alleles, as on a male's X, is missing."""
    scan = _Scan(vcf, request, False)
    blocks = deque(codes.astype(np.uint8) for codes in scan.blocks())
    (loci, notes), ploidies, n_other_ploidy = scan.sites(), scan.ploidies, 0

    def regular() -> Iterator[Codes]:
        nonlocal n_other_ploidy
        while blocks:
            codes = blocks.popleft()
            other_ploidy = (sum(split_dosages(codes, np.int8)) != ploidies) & (codes > 0)
            n_other_ploidy += int(other_ploidy.sum())
            yield codes * ~other_ploidy

    bits: Bits = Dosages.of_codes(regular(), ploidies)
    if ploidies.min() == ploidies.max() <= 2:
        bits = Bits(bits.words, bits.n_samples, bits.n_columns)
    if n_other_ploidy:
        notes.append(
            f"Treated {counted(n_other_ploidy, 'call')} as missing for having another ploidy than the individual's."
        )
    return Genotypes(bits, int(ploidies.max()), vcf.samples, None, tuple(notes), loci=loci)


def read_likelihoods(vcf: VcfText, request: Request) -> tuple[Genotypes | None, list[str]]:
    """The file's likelihoods, if the user asks for them or its calls are uncertain, and notes on that choice."""
    layout, name = request.layout, vcf.paths[0].name
    if layout.calls or layout.min_depth or layout.ploidy == 1:
        if layout.calls is False:
            raise InputError("A least depth, or a ploidy of 1, applies to a VCF's calls and not to its likelihoods.")
        return None, []
    try:
        reason = "as was asked" if layout.calls is False else _why_likelihoods(vcf, request)
        if not reason:
            return None, []
        scan = _Scan(vcf, request, True)
        likelihoods = Likelihoods.of_codes(scan.blocks(), np.full(len(vcf.samples), 2))
    except NotDiploid:
        if layout.calls is False:
            raise InputError(f"{name} has polyploids, whose likelihoods cannot be used. {TO_CALLS}") from None
        return None, ["The calls were used, since the likelihoods and read counts of polyploids are not read."]
    loci, notes = scan.sites()
    fields = [word for source, word in SOURCES.items() if scan.sources[source]]
    if not fields:
        raise InputError(f"{name} has no PL, GL or AD field from which to take likelihoods. {TO_CALLS}")
    notes.append(f"Genotype likelihoods from {joined(fields)} were used in place of calls, {reason}. {TO_CALLS}")
    if certain := int(scan.sources[0]):
        notes.append(f"Took {counted(certain, 'call')} without likelihoods as certain.")
    return Genotypes(replace(likelihoods, ploidies=scan.ploidies), 2, vcf.samples, loci=loci), notes


def _why_likelihoods(vcf: VcfText, request: Request) -> str:
    """A clause that says why the file's first sites call for likelihoods, or "" if its calls will do."""
    first = next(vcf.chunks(), None)
    formats = (line.split(b"\t", 9)[8:9] for line in first.text.split(b"\n", 50)[:50]) if first else ()
    keys = b"".join(b"\t" + each[0] + b"\t" for each in formats if each)
    if not HAS_LIKELIHOODS.search(keys):
        return ""
    if b"GT" not in keys:
        return "since the file has no calls"
    scan = _Scan(vcf, replace(request, check=None), True)
    wrong, called = np.zeros((2, len(vcf.samples)))
    for codes in islice(scan.blocks(), SAMPLED):
        none, one, two = three_likelihoods(codes)
        # A haploid's call is stored as a diploid's single read, but it cannot be a heterozygote.
        one *= scan.ploidies == 2
        error_chance = 1 - np.maximum(np.maximum(two, none), one) / np.maximum(two + one + none, 1)
        wrong, called = wrong + (error_chance * (codes != FLAT)).sum(0), called + (codes != FLAT).sum(0)
    if has_many_alleles(np.frombuffer(scan.flags, np.uint8), len(vcf.samples)):
        return ""
    error_rates = wrong / np.maximum(called, FEWEST_CALLS)
    if (overall := wrong.sum() / max(called.sum(), 1)) > WRONG_OVERALL:
        return f"since about {100 * overall:.0f} % of the calls may be wrong"
    if error_rates.max() > WRONG_IN_ONE:
        worst = vcf.samples[error_rates.argmax()]
        return f"since about {100 * error_rates.max():.0f} % of the calls of {worst} may be wrong"
    return ""


@dataclass(frozen=True)
class DeepCalls(VcfText):
    """A VCF's text in which the calls from fewer than `least` reads are made missing."""

    least: int
    # The calls with a known depth, and the calls made missing, in the latest pass.
    tally: NDArray[np.int64] = field(default_factory=lambda: np.zeros(2, np.int64))

    def chunks(self) -> Iterator[Chunk]:
        from whichk.core.io.genotypes.vcf_fields_kernel import blank_shallow

        self.tally[:] = 0
        for chunk in super().chunks():
            text = np.frombuffer(bytearray(chunk.text), np.uint8)
            self.tally[:] += blank_shallow(text, self.least)
            yield chunk._replace(text=text.tobytes())

    def note(self) -> str:
        known, blanked = self.tally.tolist()
        if not known:
            raise InputError(f"{self.paths[0].name} has no DP or AD field, so its calls cannot be filtered by depth.")
        return f"Treated {counted(blanked, 'call')} from fewer than {counted(self.least, 'read')} as missing."
