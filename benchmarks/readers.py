"""Time the readers: three against bed-reader, cyvcf2 and pandas, the others alone, and aligning runs.

python benchmarks/readers.py
"""

import gzip
import math
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import bed_reader
import cyvcf2
import numpy as np
import pandas
import pgenlib
from numpy.typing import NDArray

from whichk.core.data.genotypes import as_genotypes
from whichk.core.io import read_genotypes, read_runs, write_genepop, write_plink
from whichk.core.modes import find_modes

Calls = NDArray[np.int8]
SMALL, LARGE, HUGE = (150, 2_000), (1_000, 20_000), (2_000, 100_000)
PEAKS = ("bed", "pgen", "VCF", "VCF.gz")  # the formats whose memory is traced


def generate(shape: tuple[int, int]) -> Calls:
    rng = np.random.default_rng(0)
    frequency = rng.uniform(0.05, 0.95, shape[1])
    rows = (np.where(rng.random(shape[1]) < 0.02, -1, rng.binomial(2, frequency)) for _ in range(shape[0]))
    return np.stack([row.astype(np.int8) for row in rows])


def seconds(*tasks: Callable[[], object], repeats: int = 3) -> list[float]:
    """The best wall time of each. They take turns, so that a busy spell hits all alike."""
    times = np.empty((repeats, len(tasks)))
    for repeat, task in np.ndindex(times.shape):
        start = time.perf_counter()
        tasks[task]()
        times[repeat, task] = time.perf_counter() - start
    return list(times.min(0))


def peak_per_call(path: Path) -> float:
    tracemalloc.start()
    size = math.prod(read_genotypes(path).shape)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / size


def save(path: Path, lines: Iterable[str]) -> Path:
    opener = partial(gzip.open, compresslevel=1) if path.suffix == ".gz" else open
    with opener(path, "wt") as file:
        file.writelines(line + "\n" for line in lines)
    return path


def spell(row: Calls, words: str, separator: str) -> str:
    """`words` are those for 0, 1, 2 and a missing call."""
    return separator.join(np.array(words.split("|"), object)[row])


def vcf(path: Path, calls: Calls, *, depths: bool = False) -> Path:
    header = [
        "##fileformat=VCFv4.2",
        "##contig=<ID=1>",
        '##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">',
        '##FORMAT=<ID=AD,Number=R,Type=Integer,Description="Depths">',
        "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t" + "\t".join(map(str, range(len(calls)))),
    ]
    fields, words = ("GT:AD", "1/1:0,21|0/1:9,12|0/0:18,0|./.:0,0") if depths else ("GT", "1/1|0/1|0/0|./.")
    rows = (spell(snp, words, "\t") for snp in calls.T)
    return save(path, [*header, *(f"1\t{j}\t.\tA\tG\t.\t.\t.\t{fields}\t{row}" for j, row in enumerate(rows, 1))])


def pgen(folder: Path, calls: Calls) -> Path:
    with pgenlib.PgenWriter(bytes(folder / "a.pgen"), *calls.shape) as writer:
        writer.append_biallelic_batch(np.ascontiguousarray(np.int8([2, 1, 0, -9])[calls.T]))
    save(folder / "a.psam", ["#IID", *(f"i{i}" for i in range(len(calls)))])
    save(folder / "a.pvar", (f"1\ts{j}\t0\t{j}\tG\tA" for j in range(calls.shape[1])))
    return folder / "a.pgen"


def ped(folder: Path, calls: Calls) -> Path:
    save(folder / "a.map", (f"1 s{j} 0 {j}" for j in range(calls.shape[1])))
    rows = (f"f i{i} 0 0 0 -9 {spell(row, 'A A|A G|G G|0 0', ' ')}" for i, row in enumerate(calls))
    return save(folder / "a.ped", rows)


def eigenstrat(folder: Path, calls: Calls) -> Path:
    return save(folder / "a.geno", (spell(snp, "0|1|2|9", "") for snp in calls.T))


def structure(folder: Path, calls: Calls) -> Path:
    copies = ("1|1|2|-9", "1|2|2|-9")
    return save(folder / "a.str", (f"i{i} 1 {spell(row, c, ' ')}" for i, row in enumerate(calls) for c in copies))


def table(folder: Path, calls: Calls) -> Path:
    return save(folder / "a.csv", (f"i{i},{spell(row, '0|1|2|NA', ',')}" for i, row in enumerate(calls)))


def genepop(folder: Path, calls: Calls) -> Path:
    return write_genepop(as_genotypes(calls), folder / "a.gen")


def with_bed_reader(path: Path) -> object:
    """At its fastest: int8, in its own column order, on every core. It names the individuals and the SNPs too."""
    bed = bed_reader.open_bed(path)
    return bed.read(dtype="int8"), bed.iid, bed.chromosome


def with_pandas(path: Path) -> object:
    return pandas.read_csv(path, header=None, index_col=0).fillna(-1).to_numpy(np.int8)


def with_cyvcf2(path: Path) -> object:
    return np.array([site.gt_types.astype(np.int8) for site in cyvcf2.VCF(str(path), gts012=True)])


def report(name: str, path: Path, calls: Calls, peer: Callable[[Path], object] | None = None) -> None:
    assert read_genotypes(path).calls.shape == calls.shape
    ours, *theirs = seconds(*(partial(read, path) for read in (read_genotypes, peer) if read))
    against = f"{ours / theirs[0]:5.2f} × {getattr(peer, '__name__', '')[5:]}" if theirs else ""
    peak = f"{peak_per_call(path):5.2f} bytes per call" if calls.size > 1e7 and name in PEAKS else ""
    print(f"{name:14} {len(calls):5,} × {calls.shape[1]:<7,} {ours:8.4f} s  {against:20} {peak}", flush=True)


def time_runs(folder: Path, n_samples: int) -> None:
    """200 runs: 50 for each K from 2 to 5, in three modes, with their clusters shuffled."""
    rng = np.random.default_rng(0)
    for k in range(2, 6):
        optima = rng.dirichlet(np.full(k, 0.3), (3, n_samples))
        for run in range(50):
            q = 0.98 * optima[run % 3] + 0.02 * rng.dirichlet(np.ones(k), n_samples)
            np.savetxt(folder / f"run{run}.{k}.Q", rng.permutation(q, axis=1), "%.6f")
    runs = read_runs(folder)
    assert [len(modes) for modes in find_modes(runs).values()] == [3] * 4
    reading, aligning = seconds(partial(read_runs, folder), partial(find_modes, runs))
    print(f"200 runs of {n_samples:,} individuals: {reading:.3f} s to read, {aligning:.3f} s to align")


def main() -> None:
    for shape in (SMALL, LARGE, HUGE):
        calls = generate(shape)
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            report("bed", write_plink(as_genotypes(calls), folder / "b")[0], calls, with_bed_reader)
            report("pgen", pgen(folder, calls), calls)
            if shape == HUGE:
                continue
            report("VCF", vcf(folder / "a.vcf", calls), calls, with_cyvcf2)
            report("VCF.gz", vcf(folder / "a.vcf.gz", calls), calls, with_cyvcf2)
            report("VCF.gz with AD", vcf(folder / "a.vcf.gz", calls, depths=True), calls, with_cyvcf2)
            for writer in (ped, eigenstrat, structure, table, genepop):
                report(writer.__name__, writer(folder, calls), calls, with_pandas if writer is table else None)
    for n_samples in (150, 5000):
        with tempfile.TemporaryDirectory() as name:
            time_runs(Path(name), n_samples)


if __name__ == "__main__":
    main()
