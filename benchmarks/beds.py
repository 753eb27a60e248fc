"""PLINK sets of any size, written a block of SNPs at a time.

Run: python benchmarks/beds.py PREFIX N L [--missing 0.4] [--relatives 6] [--linked]
"""

import argparse
from pathlib import Path

import numpy as np

BLOCK = 1 << 21  # calls
CHROMOSOMES = 22
DRIFT = 0.05
INVERTED = 0.03  # of the genome
CODES = np.array([3, 2, 0, 1], np.uint8)  # of 0, 1 and 2 copies of the first allele, and of a missing call


def write_bed(
    prefix: Path, n: int, n_snps: int, *, missing: float = 0.0, relatives: int = 0, linked: bool = False, seed: int = 0
) -> Path:
    """Three populations that have each drifted by `DRIFT`, and the path of their .bed. Every SNP varies.

    The last `relatives` individuals are full siblings. Individuals and SNPs both differ in how often they are missing.
    With `linked`, the genome begins with an inversion.
    """
    rng, group = np.random.default_rng(seed), np.arange(n) * 3 // n
    Path(f"{prefix}.fam").write_text("".join(f"pop{g + 1} i{row + 1} 0 0 0 -9\n" for row, g in enumerate(group)))
    poor, width = rng.uniform(0.6, 1.4, n).astype(np.float32), max(BLOCK // n, 1)
    inversion = np.random.default_rng([seed, 1]).binomial(2, 0.5, n)
    with Path(f"{prefix}.bed").open("wb") as bed, Path(f"{prefix}.bim").open("w") as bim:
        bed.write(b"\x6c\x1b\x01")
        done = 0
        while done < n_snps:
            root = rng.uniform(0.05, 0.95, (width, 1))
            p = rng.beta(root * (1 / DRIFT - 1), (1 - root) * (1 / DRIFT - 1), (width, 3)).astype(np.float32)
            calls = (rng.random((2, width, n), np.float32) < p[:, group]).sum(0, dtype=np.uint8)
            if relatives:
                parents = rng.binomial(2, p[:, 2:], (2, width, 1))
                calls[:, -relatives:] = (2 * rng.random((2, width, relatives)) < parents).sum(0)
            if linked:
                calls[: max(int(INVERTED * n_snps) - done, 0)] = inversion
            if missing:
                calls[rng.random((width, n), np.float32) < missing * poor * rng.uniform(0.4, 1.6, (width, 1))] = 3
            calls = calls[((calls == 1) | (calls == 2)).any(1) & (calls < 2).any(1)][: n_snps - done]
            codes = np.pad(CODES[calls], ((0, 0), (0, -n % 4)))
            bed.write((codes[:, 0::4] | codes[:, 1::4] << 2 | codes[:, 2::4] << 4 | codes[:, 3::4] << 6).tobytes())
            snps, done = range(done, done + len(calls)), done + len(calls)
            bim.writelines(f"{1 + s * CHROMOSOMES // n_snps}\trs{s + 1}\t0\t{1 + 300 * s}\tA\tG\n" for s in snps)
    return Path(f"{prefix}.bed")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path)
    parser.add_argument("n", type=int)
    parser.add_argument("n_snps", type=int)
    parser.add_argument("--missing", type=float, default=0.0)
    parser.add_argument("--relatives", type=int, default=0)
    parser.add_argument("--linked", action="store_true")
    write_bed(**vars(parser.parse_args()))
