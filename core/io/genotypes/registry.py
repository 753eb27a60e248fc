"""The formats of genotypes. To add one, write a module with a `Format` and list it here.

whichk has its own readers of bed, VCF and wide tables, because they are faster (`benchmarks/readers.py`), and because
htslib refuses some RADseq headers and has no Windows wheel.
"""

from pathlib import Path

from whichk.core.io.genotypes import (
    allele_table,
    beagle,
    bed,
    counts,
    dart,
    eigenstrat,
    fstat,
    genalex,
    genepop,
    hapmap,
    ped,
    pgen,
    structure,
    vcf,
)
from whichk.core.io.genotypes.params import params_beside
from whichk.core.io.genotypes.refused import REFUSED
from whichk.core.io.text import beside, companion

# Formats are tried in this order, so the more specific come first.
FORMATS = (
    bed.FORMAT,
    pgen.FORMAT,
    vcf.FORMAT,
    beagle.FORMAT,
    ped.FORMAT,
    eigenstrat.FORMAT,
    genepop.FORMAT,
    fstat.FORMAT,
    dart.SILICO,
    dart.FORMAT,
    hapmap.FORMAT,
    genalex.FORMAT,
    allele_table.FORMAT,
    structure.FORMAT,
    counts.FORMAT,
    *REFUSED,
)
# Mere rows of numbers, which can be confused with a Q file or a table of likelihoods.
PLAIN = (structure.FORMAT, counts.FORMAT)
BY_ENDING = {ending: each for each in FORMATS for ending in each.endings}
MEMBERS = tuple(dict.fromkeys(ending for each in FORMATS for ending in each.members))


def member_ending(path: Path) -> str | None:
    """The file's ending if it is a secondary member of a set, such as `.bim`, and otherwise None."""
    name = path.name.lower().removesuffix(".gz")
    return next((ending for ending in MEMBERS if name.endswith(ending)), None)


def main_of(path: Path) -> Path:
    """The main file of this file's set, which is the file itself unless it is only a member."""
    member = member_ending(path)
    if member is None:
        return path
    endings = [ending for each in FORMATS if member in each.members for ending in each.endings]
    return companion(path, *endings, own=member)


def set_of(main: Path) -> list[Path]:
    """A main file and the files that go with it, such as a bed's .bim and .fam, or mainparams."""
    return [main, *(member for ending in MEMBERS if (member := beside(main, [ending]))), *params_beside(main)]
