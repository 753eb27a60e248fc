"""The byte-level scans of a VCF that read more than a diploid's GT: any ploidy, likelihoods, and depths.

Each takes whole lines, the last followed by at least four line ends.
"""

import math

import numpy as np
from numpy.typing import NDArray

from whichk.core.data.doses import MOST_COPIES
from whichk.core.data.likelihood_kernels import code_of
from whichk.core.data.likelihoods import FLAT
from whichk.core.io.genotypes.numbers_kernel import number
from whichk.core.io.genotypes.vcf_flags import (
    BAD_CALL,
    BAD_NUMBER,
    COLUMNS,
    MULTIALLELIC,
    NO_GT,
    OK,
    POLYPLOID,
    SECOND_HEADER,
)
from whichk.core.io.genotypes.vcf_kernel import (
    AD,
    BAR,
    COLON,
    COMMA,
    DOT,
    DP,
    GL,
    GT,
    HASH,
    KEYS,
    NEWLINE,
    ONE,
    PL,
    SLASH,
    SPACE,
    TAB,
    ZERO,
    ends_field,
    fixed_columns,
)
from whichk.core.runtime.jit import inline, kernel

Text = NDArray[np.uint8]
Places = NDArray[np.intp]

READ_ERROR = 0.01  # the share of the reads in AD that are taken to show the wrong allele
LEAST_LOG = -8.0  # a likelihood this far below the best, in powers of ten, is stored as 0 in any case


@inline
def _call(text: Text, at: int, order: Places, starts: Places) -> int:
    """Write where each field of a call begins to `starts`, or −1, and return where the call ends."""
    starts[:] = -1
    part = 0
    while True:
        for field in range(len(order)):
            if order[field] == part:
                starts[field] = at
        while not ends_field(text[at]):
            at += 1
        if text[at] != COLON:
            break
        at, part = at + 1, part + 1
    while text[at] != TAB and text[at] != NEWLINE:
        at += 1
    return at


@inline
def _genotype(text: Text, at: int) -> tuple[int, int]:
    """A GT's number of alleles, or −1 if it is none, and its copies of the reference, or −1 if any is missing."""
    if at < 0:
        return 0, -1
    ploidy, copies, missing = 0, 0, False
    at += text[at] == SLASH or text[at] == BAR
    while text[at] == DOT or text[at] == ZERO or text[at] == ONE:
        ploidy, copies, missing = ploidy + 1, copies + (text[at] == ZERO), missing or text[at] == DOT
        if ends_field(text[at + 1]):
            return ploidy, -1 if missing else copies
        if text[at + 1] != SLASH and text[at + 1] != BAR:
            break
        at += 2
    return -1, -1


@inline
def _numbers(text: Text, at: int, values: NDArray[np.float64]) -> int:
    """Read a field's numbers into `values`, as far as they fit. Returns their count: 0 if any is missing, −1 if bad."""
    count = 0
    while at >= 0:
        value, end = number(text, at)
        if end == at:
            if text[at] == DOT or ends_field(text[at]) or text[at + (text[at] == ord("-"))] | SPACE == ord("n"):
                return 0  # missing, empty or nan
            end = at + 4  # some callers write the logarithm of 0 as -inf
            if text[at] != ord("-") or text[at + 1] | SPACE != ord("i"):
                return -1
            value = -1e9
        values[min(count, len(values) - 1)], count = value, count + 1
        if ends_field(text[end]):
            break
        if text[end] != COMMA:
            return -1
        at = end + 1
    return count


@inline
def _from_logs(two: float, one: float, none: float, haploid: bool) -> int:
    """The code of three likelihoods, given in powers of ten. A haploid has no `one`, and counts as a single read."""
    best = max(two, none) if haploid else max(two, one, none)
    two, none = _power(two - best), _power(none - best)
    return code_of(none, (two + none) / 2 if haploid else _power(one - best), two)


@inline
def _power(log: float) -> float:
    return 1.0 if log == 0 else 0.0 if log < LEAST_LOG else math.exp(log * math.log(10))


@inline
def _likelihoods(
    text: Text, starts: Places, ploidy: int, copies: int, values: NDArray[np.float64]
) -> tuple[int, int, int]:
    """A call's code, its ploidy as its likelihoods show it, and the field that they came from, or −1 if that is bad."""
    for field in (PL, GL):
        count, unit = _numbers(text, starts[field], values), -0.1 if field == PL else 1.0
        if count < 0:
            return FLAT, ploidy, -1
        if count > 3:
            return FLAT, count - 1, field
        if count > 1:
            code = _from_logs(unit * values[0], unit * values[1], unit * values[count - 1], count == 2)
            return code, count - 1, field
    count, haploid = _numbers(text, starts[AD], values), ploidy == 1 and copies >= 0
    if count < 0 or (count == 2 and min(values[0], values[1]) < 0):
        return FLAT, ploidy, -1
    if count == 2:
        right, wrong, reads = math.log10(1 - READ_ERROR), math.log10(READ_ERROR), values[0] + values[1]
        two, none = right * values[0] + wrong * values[1], wrong * values[0] + right * values[1]
        return _from_logs(two, reads * math.log10(0.5), none, haploid), 1 if haploid else max(ploidy, 2), AD
    if copies < 0:
        return FLAT, ploidy, GT
    two, none = 0.0 if copies == ploidy else -np.inf, 0.0 if copies == 0 else -np.inf
    return _from_logs(two, 0.0 if 0 < copies < ploidy else -np.inf, none, haploid), ploidy, GT


@kernel
def scan_doses(
    text: Text,
    as_likelihoods: bool,
    codes: NDArray[np.uint32],
    flags: NDArray[np.uint8],
    heads: Places,
    ploidies: NDArray[np.int64],
    sources: NDArray[np.int64],
) -> tuple[int, int, int, int, int]:
    """Read each usable site into a row of `codes`, as `Likelihoods` or else as `Dosages` of the reference allele.

    `flags` gets every site's flags, and `heads` where each usable site's first five columns begin and end. `ploidies`
    (N × 9) counts each individual's calls by their number of copies, and `sources` all calls by the field that was
    read. Returns the outcome, the numbers of sites and of rows, and the position and individual where the scan ended.
    """
    order, starts, values = np.empty(len(KEYS), np.intp), np.empty(len(KEYS), np.intp), np.empty(3)
    site = row = at = 0
    while at < len(text):
        if text[at] <= SPACE:
            at += 1
            continue
        if text[at] == HASH:
            return SECOND_HEADER, site, row, at, 0
        line = at
        flag, fifth, at = fixed_columns(text, line, order)
        if at < 0:
            return COLUMNS, site, row, line, 0
        if order[GT] < 0 and not (as_likelihoods and max(order[PL], order[GL], order[AD]) >= 0):
            flag |= NO_GT
        is_usable = not flag & (MULTIALLELIC | NO_GT)
        for sample in range(codes.shape[1] if is_usable else 0):
            if row == len(codes) or (sample and text[at] != TAB):
                return COLUMNS, site, row, line, sample
            at = _call(text, at + (sample > 0), order, starts)
            ploidy, copies = _genotype(text, starts[GT])
            if ploidy < 0:
                return BAD_CALL, site, row, line, sample
            if as_likelihoods:
                code, ploidy, source = _likelihoods(text, starts, ploidy, copies, values)
                if source < 0:
                    return BAD_NUMBER, site, row, line, sample
                is_called = code != FLAT
            else:
                code, source, is_called = copies + 16 * (ploidy - copies) if copies >= 0 else 0, GT, copies >= 0
            if ploidy > (2 if as_likelihoods else MOST_COPIES) and (is_called or source != GT):
                return POLYPLOID, site, row, line, sample
            codes[row, sample] = code
            if is_called:
                ploidies[sample, ploidy] += 1
                sources[source] += 1
        while text[at] != NEWLINE:
            if is_usable and text[at] > SPACE:
                return COLUMNS, site, row, line, 0
            at += 1
        if is_usable:
            heads[row, 0], heads[row, 1] = line, fifth
        flags[site], site, row = flag, site + 1, row + is_usable
    return OK, site, row, at, 0


@kernel
def blank_shallow(text: Text, least: int) -> tuple[int, int]:
    """Make the GT of each call with fewer reads than `least` missing, in place. Its depth is DP, or else AD's sum.

    Returns how many calls had a depth, and how many were blanked. Faults are left for the scan that follows.
    """
    order, starts, values = np.empty(len(KEYS), np.intp), np.empty(len(KEYS), np.intp), np.empty(64)
    known = blanked = at = 0
    while at < len(text):
        first = fixed_columns(text, at, order)[2] if text[at] > SPACE else -1
        if first >= 0 and order[GT] >= 0:
            at = first - 1
            while text[at] == TAB:
                at = _call(text, at + 1, order, starts)
                count = _numbers(text, starts[DP], values)
                count = count if count > 0 else _numbers(text, starts[AD], values)
                known += count > 0
                if count > 0 and values[:count].sum() < least and starts[GT] >= 0 and text[starts[GT]] != DOT:
                    blanked, place = blanked + 1, starts[GT]
                    while not ends_field(text[place]):  # as ./././., since the text must keep its length
                        text[place] = DOT if (place - starts[GT]) % 2 == 0 else SLASH
                        place += 1
                    if text[place - 1] == SLASH:
                        text[place - 1] = SPACE
        while text[at] != NEWLINE:
            at += 1
        at += 1
    return known, blanked
