"""The byte-level scan of a VCF's data lines."""

import numpy as np
from numpy.typing import NDArray

from whichk.core.io.genotypes.vcf_flags import (
    BAD_CALL,
    COLUMNS,
    DIPLOID,
    FAILED,
    HAPLOID,
    MULTIALLELIC,
    NO_GT,
    NOT_SNP,
    OK,
    POLYPLOID,
    SECOND_HEADER,
)
from whichk.core.runtime.jit import inline, kernel

TAB, NEWLINE, SPACE, HASH, COMMA, DOT, SLASH, ZERO, ONE, COLON, BAR = b"\t\n #,./01:|"
P, A, S = b"PAS"
GT, PL, GL, AD, DP = range(5)  # the fields that are read; of the middle three, the first that a call has
KEYS = np.frombuffer(b"GTPLGLADDP", np.uint8).reshape(-1, 2)


@inline
def ends_field(byte: int) -> bool:
    return byte <= SPACE or byte == COLON


@inline
def _passed(text: NDArray[np.uint8], start: int, end: int) -> bool:
    """Whether a FILTER is PASS or not given."""
    if end - start == 4:
        return bool(text[start] == P and text[start + 1] == A and text[start + 2] == S and text[start + 3] == S)
    return bool(end - start == 1 and text[start] == DOT)


@inline
def fixed_columns(text: NDArray[np.uint8], at: int, order: NDArray[np.intp]) -> tuple[int, int, int]:
    """Read a line's nine fixed columns. `order` gets the place in FORMAT of each of the first `KEYS`, or −1.

    Returns the site's flags, where its fifth column ends, and where its calls begin, or −1 if the line is too short.
    """
    flag = fifth = 0
    for field in range(len(order)):
        order[field] = -1
    for column in range(9):
        start, part = at, 0
        while text[at] != TAB:
            if text[at] == NEWLINE:
                return flag, fifth, -1
            if column == 4 and text[at] == COMMA:
                flag |= MULTIALLELIC
            elif column == 8 and text[at] == COLON:
                part += 1
            elif column == 8:
                for field in range(len(order)):
                    is_key = text[at] == KEYS[field, 0] and text[at + 1] == KEYS[field, 1]
                    if is_key and ends_field(text[at - 1]) and ends_field(text[at + 2]):
                        order[field] = part
            at += 1
        if 3 <= column <= 4 and at - start > 1:
            flag |= NOT_SNP
        if column == 4:
            fifth = at
        if column == 6 and not _passed(text, start, at):
            flag |= FAILED
        at += 1
    return flag, fifth, at


@kernel
def scan(
    text: NDArray[np.uint8],
    packed: NDArray[np.uint8],
    flags: NDArray[np.uint8],
    tally: NDArray[np.int64],
    head: NDArray[np.uint8],
) -> tuple[int, int, int, int, int]:
    """Read whole lines, the last followed by at least four line ends, into the rows of a bed.

    Multi-allelic sites and those without GT get no row. The others' first five columns are copied to `head`.
    `flags` gets every site's flags. `tally` (2 × 2 × N) counts each individual's haploid and diploid calls,
    first at the sites with one ploidy and then at those with both. Returns the outcome, the number of
    sites, the position and the individual at which the scan ended, and the length of `head`.
    """
    n_samples = tally.shape[2]
    codes = np.zeros(4 * packed.shape[1], np.uint8)
    ploidies = np.zeros(n_samples, np.uint8)
    order = np.empty(1, np.intp)  # GT is the only field that this scan reads
    site = stored = at = length = 0
    while at < len(text):
        if text[at] <= SPACE:
            at += 1
            continue
        if text[at] == HASH:
            return SECOND_HEADER, site, at, 0, length
        line = at
        flag, fifth, at = fixed_columns(text, line, order)
        if at < 0:
            return COLUMNS, site, line, 0, length
        gt = order[GT]
        if gt < 0:
            flag |= NO_GT

        if flag & (MULTIALLELIC | NO_GT):
            while text[at] != NEWLINE:
                at += 1
        else:
            for sample in range(n_samples):
                if sample:
                    if text[at] != TAB:
                        return COLUMNS, site, at, sample, length
                    at += 1
                first, second = text[at] ^ ZERO, text[at + 2] ^ ZERO
                joined = text[at + 1] == SLASH or text[at + 1] == BAR
                if gt == 0 and (first | second) <= 1 and joined and ends_field(text[at + 3]):
                    ploidy, alts, missing = 2, first + second, False
                    at += 3
                else:
                    part = 0
                    while part < gt and text[at] != TAB and text[at] != NEWLINE:
                        part += text[at] == COLON
                        at += 1
                    ploidy, alts, missing = 0, 0, part < gt
                    at += text[at] == SLASH or text[at] == BAR  # VCF 4.4 may phase the first allele
                    while part == gt:
                        if text[at] != DOT and text[at] != ZERO and text[at] != ONE:
                            return BAD_CALL, site, at, sample, length
                        ploidy += 1
                        alts += text[at] == ONE
                        missing |= text[at] == DOT
                        at += 1
                        if ends_field(text[at]):
                            break
                        if text[at] != SLASH and text[at] != BAR:
                            return BAD_CALL, site, at, sample, length
                        at += 1
                    if ploidy > 2 and not missing:
                        return POLYPLOID, site, at, sample, length
                    alts *= 2 if ploidy == 1 else 1
                while text[at] != TAB and text[at] != NEWLINE:
                    at += 1
                ploidies[sample] = 0 if missing else ploidy
                codes[sample] = 1 if missing else 3 - alts - (alts >> 1)
            while text[at] != NEWLINE:
                if text[at] > SPACE:
                    return COLUMNS, site, at, n_samples, length
                at += 1

            seen = 0
            for sample in range(n_samples):
                seen |= ploidies[sample]
            flag |= HAPLOID * (seen & 1) | DIPLOID * (seen >> 1)
            for kind in range(2):
                if seen >> kind & 1:
                    counts = tally[int(seen == 3), kind]
                    for sample in range(n_samples):
                        counts[sample] += ploidies[sample] >> kind & 1
            for place in range(fifth - line):
                head[length + place] = text[line + place]
            length += fifth - line + 1
            head[length - 1] = NEWLINE
            row = packed[stored]
            stored += 1
            for byte in range(len(row)):
                i = 4 * byte
                row[byte] = codes[i] | codes[i + 1] << 2 | codes[i + 2] << 4 | codes[i + 3] << 6
        flags[site] = flag
        site += 1
    return OK, site, at, 0, length
