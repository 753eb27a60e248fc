"""Calls that leave a diploid's dose in doubt: genotype likelihoods (Skotte et al. 2013), and dominant bands.

The likelihoods of a call's three doses are scaled to sum to WHOLE, and its code takes three bytes:

    bits 0–15     the heterozygote's likelihood; the homozygotes share the rest
    bits 16–22    the fourth root of the less likely homozygote's share, from 0 for none to TIE for a half
    bit 23        set if the likelier homozygote has two copies

That share is about the rate of sequencing error. Its fourth root stores it to within 6 % at Phred 20 and 10 % at
Phred 30, which is finer than a VCF's PL. The rounding favours neither allele, so it cancels in a sum of logs.
"""

import math
from typing import ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from whichk.core import thresholds
from whichk.core.data.bits import EVERY, MISSING, TILE, Bits, Index, listed
from whichk.core.data.doses import Codes, Doses, Floats, Kind, Singles
from whichk.core.runtime.remember import remembered
from whichk.core.runtime.scheduler import checkpoint, spread

WHOLE = 65_535  # a multiple of 3, 5 and 17, so that the likelihoods of a few reads are held exactly
EVEN = WHOLE // 3  # each likelihood of a call without reads. The fit's kernels take it as their unit
TIE = 127  # bits 16–22 where both homozygotes are equally likely
ROOT, TWO_LIKELIER = TIE << 16, 1 << 23  # the masks of bits 16–22 and of bit 23; WHOLE masks bits 0–15
FLAT = ROOT | EVEN  # the code of a missing call, whose three likelihoods are equal


def three_likelihoods(codes: Codes) -> Singles:
    """3 × the shape of `codes`: the likelihoods of no copy, of one and of two."""
    from whichk.core.data.likelihood_kernels import decode  # numba is slow to import

    return decode(codes.ravel()).reshape(3, *codes.shape)


class Likelihoods(Doses):
    """Genotype likelihoods at biallelic SNPs.

    A haploid's are stored as those of a diploid with one read, which depend on the allele frequency in the same way.
    """

    KIND: ClassVar[Kind] = "likelihoods"
    BLANK = np.uint32(FLAT)

    @staticmethod
    def encode(likelihoods: NDArray[np.floating]) -> Codes:
        """The codes of … × 3 likelihoods of no copy, one and two, on any scale. Three zeros are a missing call."""
        from whichk.core.data.likelihood_kernels import encode

        return encode(np.ascontiguousarray(likelihoods, float).reshape(-1, 3)).reshape(likelihoods.shape[:-1])

    @classmethod
    def of_reads(cls, counted: NDArray[np.integer], other: NDArray[np.integer], error: float) -> Codes:
        """The codes of calls with these numbers of reads of each allele, at a sequencing error rate of `error`."""
        chances = np.log([error, 0.5, 1 - error])
        logs = counted[..., None] * chances + other[..., None] * chances[::-1]
        return cls.encode(np.exp(logs - logs.max(-1, keepdims=True)))

    @staticmethod
    def _stored(codes: Codes) -> Codes:
        from whichk.core.data.likelihood_kernels import as_bytes

        return as_bytes(np.ascontiguousarray(codes))

    def cut(self, rows: Index, columns: Index) -> Codes:
        from whichk.core.data.likelihood_kernels import from_bytes

        return from_bytes(self.held(), listed(rows, self.n_samples), listed(columns, self.n_columns))

    @staticmethod
    def _count_other_allele(codes: Codes) -> Codes:
        return np.where(codes & ROOT == ROOT, codes, codes ^ TWO_LIKELIER)

    def decoded(self) -> Singles:
        """N × columns × 3: the likelihoods of no copy, one and two, which sum to 1."""
        return three_likelihoods(self.cut(EVERY, EVERY)).T / np.float32(WHOLE)

    @property
    def ploidy(self) -> int:
        return 2

    def unpack(self, rows: Index, columns: Index, ploidy: int) -> NDArray[np.int8]:
        """The likeliest doses."""
        calls = Bits.unpack(self, rows, columns, ploidy)
        if (haploid := self.ploidies[rows] == 1).any():
            calls[haploid] >>= 1
        return calls

    @staticmethod
    def _rounded(codes: Codes) -> NDArray[np.int8]:
        none, one, two = three_likelihoods(codes)
        dose = 1 + (two > np.maximum(one, none)).view(np.int8) - (none > np.maximum(one, two)).view(np.int8)
        return np.where(codes == FLAT, np.int8(MISSING), dose)

    def _likeliest_frequencies(self, rows: NDArray[np.intp], columns: NDArray[np.intp]) -> Floats:
        from whichk.core.data.likelihood_kernels import likeliest_frequencies

        def of(part: slice) -> Floats:
            checkpoint()
            return likeliest_frequencies(self.cut(rows, columns[part]))

        return np.concatenate([np.empty(0), *spread(of, self.parts(len(columns)))])

    @remembered
    def _pooled(self) -> Floats:
        """Each column's maximum-likelihood allele frequency in the whole sample."""
        return self._likeliest_frequencies(np.arange(self.n_samples), np.arange(self.n_columns))

    def frequencies(self, rows: NDArray[np.intp], columns: NDArray[np.intp]) -> tuple[Floats, Floats]:
        everybody = len(rows) == self.n_samples
        frequency, copies = (
            self._pooled[columns] if everybody else self._likeliest_frequencies(rows, columns),
            np.empty(len(columns)),
        )
        for part in self.parts(len(columns)):
            copies[part] = (self.cut(rows, columns[part]) != FLAT) @ (2 * self.row_weights[rows].astype(float))
        return copies * self.column_weights(self._pooled[columns]), frequency

    @remembered
    def row_weights(self) -> Singles:
        """N: each individual's mean weight over its calls, which is a half for single reads and 1 for certain calls."""
        pooled = self._pooled.clip(thresholds.RAREST, 1 - thresholds.RAREST).astype(np.float32)
        varies = (self._pooled * (1 - self._pooled) / (pooled * (1 - pooled))).astype(np.float32)

        def sums(part: slice) -> Floats:
            checkpoint()
            copies, called = self.evidence(EVERY, part, pooled[part, None])[1], self.cut(EVERY, part) != FLAT
            return np.array([varies[part] @ copies / 2, varies[part] @ called], float)

        # One extra call with a weight of a half keeps the mean defined for an individual who has no calls.
        weight, called = sum(spread(sums, self.parts()), np.array([[0.5], [1.0]]))
        return np.broadcast_to(weight / called, self.n_samples).clip(thresholds.FEWEST_CALLS, 1).astype(np.float32)

    def scores(self, rows: Index, columns: Index, frequency: Floats) -> Singles:
        from whichk.core.data.likelihood_kernels import scores

        return scores(self.cut(rows, columns), frequency)

    def posterior(self, rows: Index, columns: Index, prior: Singles) -> tuple[np.ndarray, ...]:
        """The chances of no copy, of one and of two, under random mating at the frequency `prior`."""
        none, one, two = three_likelihoods(self.cut(rows, columns))
        none *= (1 - prior) ** 2
        one *= 2 * prior * (1 - prior)
        two *= prior**2
        scale = 1 / (none + one + two)
        return none * scale, one * scale, two * scale

    def evidence(self, rows: Index, columns: Index, prior: Singles) -> tuple[Singles, Singles]:
        """A call's effective copies are 2 × the share of the dose's prior variance that its reads remove."""
        _, one, two = self.posterior(rows, columns, prior)
        mean = one + 2 * two
        return mean - 2 * prior, 2 - (one + 4 * two - mean * mean) / (prior * (1 - prior))

    def inbreeding(self, rows: Index, columns: Index, frequency: Singles) -> tuple[np.ndarray, np.ndarray]:
        f = frequency[:, None]
        chances, products = self.posterior(rows, columns, f), (f * f, -f * (1 - f), (1 - f) ** 2)
        mean, square = (sum(p * x**power for p, x in zip(chances, products, strict=True)) for power in (1, 2))
        return np.asarray(mean), 1 - (square - mean * mean) / (f * (1 - f)) ** 2

    def best_loglik(self, codes: Codes) -> float:
        none, one, two = three_likelihoods(codes)
        peaks = (one > none) & (one > two)
        inside = (one * one - none * two) / np.where(peaks, 2 * one - none - two, 1)
        return float(np.log(np.where(peaks, inside, np.maximum(none, two)) / EVEN).sum(dtype=float))

    def log_scale(self) -> float:
        """As in NGSadmix, each call's likelihoods sum to 1, also where it has no reads."""
        return -math.log(3) * self.n_samples * self.n_columns


class Bands(Likelihoods):
    """Dominant markers, such as AFLPs. A diploid shows a band if it has one copy of the counted allele or two."""

    KIND = "bands"

    @classmethod
    def of_bits(cls, bands: Bits) -> Self:
        """Build the bands from haploid calls, in which the counted allele is the band."""
        codes = cls.encode(np.array([[1.0, 0, 0], [0, 1, 1], [0, 0, 0]]))
        parts = [slice(TILE * tiles.start, TILE * tiles.stop) for tiles in bands.tile_blocks()]
        return cls.of_codes((codes[bands.unpack(EVERY, part, 1).T] for part in parts), np.full(bands.n_samples, 2))

    def unpack(self, rows: Index, columns: Index, ploidy: int) -> NDArray[np.int8]:
        """1 for a band, and 0 for none."""
        return Bits.unpack(self, rows, columns, 1)

    @staticmethod
    def _rounded(codes: Codes) -> NDArray[np.int8]:
        return np.where(codes == FLAT, np.int8(MISSING), 2 * (codes >= TWO_LIKELIER).view(np.int8))

    def column_weights(self, frequency: Floats) -> Floats:
        """A rare band nearly always means one copy, whereas a common one leaves the dose open, and so weighs less."""
        return np.maximum(2 * (1 - frequency) / (2 - frequency), thresholds.RAREST)

    @remembered
    def row_weights(self) -> Singles:
        return np.ones(self.n_samples, np.float32)

    def inbreeding(self, rows: Index, columns: Index, frequency: Singles) -> tuple[Singles, Singles]:
        """Bands cannot tell inbreeding from a lower frequency."""
        nothing = np.zeros(self.cut(rows, columns).shape, np.float32)
        return nothing, nothing

    def log_scale(self) -> float:
        """The constant that makes the log-likelihood the log of the probability of the bands and their absences."""
        bands = int(np.bitwise_count(self.words[0]).sum())
        return math.log(2) * bands - math.log(3) * int(self.called_by_row().sum())
