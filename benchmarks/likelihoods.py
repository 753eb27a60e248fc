"""Genotype likelihoods: accuracy at low depth, speed against peers, and memory.

    python benchmarks/likelihoods.py accuracy HAPMAP3 [--samples 2] [--populations 1 2 3] [--depth 0.5]
    python benchmarks/likelihoods.py speed HAPMAP3 [--pcangsd PROGRAM] [--ngsadmix PROGRAM]
    python benchmarks/likelihoods.py memory [--snps 1000000] [--kmax 3]

HAPMAP3 is a folder with ADMIXTURE's sample data, hapmap3.bed, and a popmap.txt. Its people are sequenced again.
`memory` writes a temporary file of 9 kB for each SNP.
"""

import argparse
import gzip
import json
import re
import shutil
import tempfile
import time
from pathlib import Path

import numpy as np
from common import WHICHK, hardware, print_table, run_timed, timed
from scipy.stats import binom, poisson

from whichk.core import fit_k, read_genotypes
from whichk.core.admixture.align import match
from whichk.core.answer.count import examine
from whichk.core.data.genotypes import Genotypes
from whichk.core.simulation.sequencing import call_genotypes, sequence

# The depth of a third of the people, and of the rest.
DEPTHS = ((0.5, 0.5), (1, 1), (2, 2), (4, 4), (10, 10), (0.5, 5), (1, 10), (0.5, 10), (30, 30))
SAMPLES = (("YRI",), ("CEU", "YRI"), ("CEU", "YRI", "MEX"))
STARTS = 3
TWIN_SECONDS = 20  # for each K, after which the twin stops short of its optimum


def people(folder: Path, groups: tuple[str, ...], rng: np.random.Generator, most: int = 50) -> Genotypes:
    """Up to `most` of each group, drawn from those whom the checks find unrelated at full depth."""
    data = read_genotypes(folder / "hapmap3.bed", labels=folder / "popmap.txt")
    labels = np.array(data.labels)
    data = data.take(samples=np.concatenate([rng.permutation(np.flatnonzero(labels == g))[:most] for g in groups]))
    return data.take(samples=~np.isin(np.arange(data.n_samples), examine(data).checks.set_aside))


def accuracy(args: argparse.Namespace) -> None:
    results: dict[tuple[float, float], list[list[float]]] = {
        depths: [] for depths in DEPTHS if args.depth in (None, depths[0])
    }
    for seed in range(args.seed, args.seed + args.samples):
        for groups in (SAMPLES[k - 1] for k in args.populations):
            rng, k = np.random.default_rng([seed, len(groups)]), len(groups)
            full = people(args.hapmap3, groups, rng)
            q, shallow = fit_k(full, k).q, rng.permutation(full.n_samples) % 3 == 0
            for (low, high), rows in results.items():
                likelihoods = sequence(full, np.where(shallow, low, high), seed=seed)
                row = []
                for data in (likelihoods, call_genotypes(likelihoods)):
                    examination, own = examine(data), fit_k(data, k).q
                    error = np.abs(own[:, match(own, q)] - q).sum(1).mean() / 2 if k > 1 else np.nan
                    row += [examination.count.k == k, len(examination.checks.pairs), error]
                rows.append(row)

    def cells(rows: list[list[float]]) -> list[str]:
        right, pairs, error = np.transpose(rows).reshape(2, 3, -1).swapaxes(0, 1)
        return [
            *(f"{each.sum():.0f} of {len(each)}" for each in right),
            *(f"{each.sum():,.0f}" for each in pairs),
            *(f"{np.nanmean(each):.3f}" if np.isfinite(each).any() else "" for each in error),
        ]

    measures = [
        f"{what}, {kind}" for what in ("True K", "False pairs", "Q's error") for kind in ("likelihoods", "calls")
    ]
    print_table(["Depths", *measures], [[f"{a}× and {b}×", *cells(rows)] for (a, b), rows in results.items()])


def write_beagle(data: Genotypes, path: Path) -> None:
    rows = data.doses.decoded()[:, :, ::-1].transpose(1, 0, 2).reshape(data.n_snps, -1)
    line = "\t".join(["%s_%d\t0\t1", *["%.6f"] * rows.shape[1]]) + "\n"
    with gzip.open(path, "wt", 6) as file:
        file.write("\t".join(["marker\tallele1\tallele2", *(f"Ind{i // 3}" for i in range(rows.shape[1]))]) + "\n")
        for chromosome, position, row in zip(data.loci.chromosome, data.loci.position, rows, strict=True):
            file.write(line % (chromosome, position, *row.tolist()))


def twin(likelihoods: np.ndarray, k: int) -> float:
    """One start of NGSadmix's method in plain NumPy: EM, sped up by SQUAREM, until 50 steps gain less than 0.1."""
    none, one, two = np.ascontiguousarray(likelihoods.transpose(2, 0, 1), float)
    rng, (n, n_snps) = np.random.default_rng(k), none.shape

    def step(x: np.ndarray) -> tuple[np.ndarray, float]:
        q, p = x[: n * k].reshape(n, k), x[n * k :].reshape(k, n_snps)
        h = (q := q / q.sum(1, keepdims=True)) @ p
        up, down = one * (1 - h) + two * h, none * (1 - h) + one * h
        each = up * h + down * (1 - h)
        up, down = up / each, down / each
        more, less = p * (q.T @ up), (1 - p) * (q.T @ down)
        q = q * (up @ p.T + down @ (1 - p).T) / n_snps
        return np.append(q, more / (more + less)).clip(1e-9, 1 - 1e-9), float(np.log(each).sum())

    x, logliks = np.append(rng.dirichlet(np.ones(k), n), rng.uniform(0.1, 0.9, k * n_snps)), [-np.inf]
    end = time.perf_counter() + TWIN_SECONDS
    while (len(logliks) < 18 or logliks[-1] - logliks[-17] > 0.1) and time.perf_counter() < end:
        first, loglik = step(x)
        second, halfway = step(first)
        r, v = first - x, second - 2 * first + x
        length = max(np.linalg.norm(r) / np.linalg.norm(v), 1)
        leap, reached = step((x + 2 * length * r + length**2 * v).clip(1e-9, 1 - 1e-9))
        x = leap if reached >= halfway else second
        logliks.append(loglik)
    return logliks[-1]


def speed(args: argparse.Namespace) -> None:
    rng = np.random.default_rng(0)
    full = people(args.hapmap3, SAMPLES[-1], rng, most=55)
    drawn, snps = np.sort(rng.permutation(full.n_samples)[:150]), np.linspace(0, full.n_snps - 1, 14_000).astype(int)
    full = full.take(samples=drawn, loci=snps)  # one SNP in 17 comes twice, with reads of its own
    data, ks = sequence(full, np.where(np.arange(full.n_samples) % 3 == 0, 1, 10)), (2, 3, 4)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_beagle(data, beagle := folder / "people.beagle.gz")
        # Each run gets a fresh folder, or it would go on from the last one's fits. The first compiles the kernels.
        outs = [folder / f"out{run}" for run in range(3)]
        command = [WHICHK, "fit", beagle, "--kmax", 4, "--restarts", STARTS, "--threads", 2, "--out"]
        ours = min([run_timed([*command, out])[0] for out in outs][1:])
        table = json.loads((outs[-1] / "summary.json").read_text())["table"]
        rows = [
            ("whichk fit: three starts, checks, cross-validation, report", ours, [table[k - 1]["loglik"] for k in ks])
        ]
        if args.ngsadmix:
            flags = ["-likes", beagle, "-minMaf", 0, "-P", 2, "-seed", 1, "-outfiles"]
            seconds = sum(run_timed([args.ngsadmix, *flags, folder / f"k{k}", "-K", k])[0] for k in ks)
            logs = (re.search(r"best like=(\S+)", (folder / f"k{k}.log").read_text()) for k in ks)
            rows.append(("NGSadmix: one start, times three", STARTS * seconds, [float(log[1]) for log in logs]))
        if args.pcangsd:
            flags = ["-b", beagle, "-t", 2, "--maf", 0, "--admix", "-o", folder / "pcangsd"]
            seconds = sum(run_timed([args.pcangsd, *flags, "-e", k - 1])[0] for k in ks)
            rows.append(("PCAngsd: one start at each K", seconds, []))
    if not args.no_twin:
        seconds, logliks = timed(lambda: [twin(data.doses.decoded(), k) for k in ks])
        rows.append((f"NumPy twin: one start, of at most {TWIN_SECONDS} s a K, times three", STARTS * seconds, logliks))
    print(f"{data.n_samples} × {data.n_snps:,} at 1× and 10×, K = 2 to 4. {hardware()}\n")
    print_table(
        ["Program", "Seconds", "Times whichk's", "Log-likelihoods"],
        [[who, f"{s:.1f}", f"{s / ours:.1f}", ", ".join(f"{each:,.1f}" for each in ends)] for who, s, ends in rows],
    )


def write_large_beagle(path: Path, n_snps: int, n: int = 500) -> None:
    """Three populations at 2×, with one individual sampled twice. Each genotype has 256 equally likely texts."""
    rng, chances = np.random.default_rng(0), np.array([0.99, 0.5, 0.01])
    reads, first = (each[:, None] for each in np.tril_indices(12))
    chance = poisson.pmf(reads, 2) * binom.pmf(first, reads, chances)  # of each outcome, for each genotype
    likelihoods = chance[[np.searchsorted(own.cumsum(), (np.arange(256) + 0.5) / 256) for own in chance.T]]
    likelihoods /= likelihoods.sum(2, keepdims=True)
    texts = np.array(["".join(f"\t{each:.3f}" for each in call) for call in likelihoods.reshape(-1, 3)], "S18")
    with path.open("wb") as file:
        file.write(("\t".join(["marker\tallele1\tallele2", *(f"Ind{i // 3}" for i in range(3 * n))]) + "\n").encode())
        for start in range(0, n_snps, 1000):
            root = rng.uniform(0.05, 0.95, (min(1000, n_snps - start), 1))
            p = (256 * rng.beta(19 * root, 19 * (1 - root), (len(root), 3))).astype(np.uint8)[:, np.arange(n) % 3]
            one, other, outcome = rng.integers(256, size=(3, *p.shape), dtype=np.uint8)
            genotypes = np.add(one < p, other < p, dtype=np.intp)
            genotypes[:, 3] = genotypes[:, 0]
            for site, row in enumerate(texts[256 * genotypes + outcome], start):
                file.write(b"chr%d_%d\t0\t1%s\n" % (1 + 20 * site // n_snps, 1000 * site + 1, row.tobytes()))


def memory(args: argparse.Namespace) -> None:
    sizes, peaks = (args.snps // 4, args.snps), []
    for size in (2000, *sizes):  # the first compiles the kernels, which takes memory too
        with tempfile.TemporaryDirectory() as folder:
            write_large_beagle(beagle := Path(folder, "large.beagle"), size)
            peaks.append(run_timed([WHICHK, "fit", beagle, "--out", Path(folder, "out"), "--kmax", args.kmax])[1])
    rows = [[f"500 × {size:,}", f"{peak:,.0f}"] for size, peak in zip(sizes, peaks[1:], strict=True)]
    print_table(["Likelihoods", f"Peak MB of whichk fit --kmax {args.kmax}"], rows)
    print(f"Each further call takes {(peaks[2] - peaks[1]) * 2**20 / 500 / (sizes[1] - sizes[0]):.2f} bytes.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=["accuracy", "speed", "memory"])
    parser.add_argument("hapmap3", type=Path, nargs="?")
    parser.add_argument("--samples", type=int, default=2, help="draws of each set of populations")
    parser.add_argument("--populations", type=int, nargs="+", choices=[1, 2, 3], default=[1, 2, 3])
    parser.add_argument("--depth", type=float, help="only the depths whose lower one is this")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--snps", type=int, default=1_000_000)
    parser.add_argument("--kmax", type=int, default=3, help="of the fits whose memory is measured")
    parser.add_argument("--pcangsd", default=shutil.which("pcangsd"))
    parser.add_argument("--ngsadmix", default=shutil.which("NGSadmix"))
    parser.add_argument("--no-twin", action="store_true", help="skip the NumPy twin, which takes up to a minute")
    args = parser.parse_args()
    if args.part != "memory" and not args.hapmap3:
        parser.error("this part needs the folder with hapmap3.bed")
    {"accuracy": accuracy, "speed": speed, "memory": memory}[args.part](args)
