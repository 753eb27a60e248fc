"""`whichk simulate`: write simulated genotypes and their labels, as PLINK files or as Genepop."""

from argparse import Namespace

from whichk.app.commands.common import given, progress_bar
from whichk.core.errors import InputError
from whichk.core.io import PLINK_ENDINGS, output_folder, write_genepop, write_plink
from whichk.core.simulation.draws import simulate
from whichk.core.simulation.settings import SETTINGS


def run(args: Namespace) -> None:
    prefix = args.out
    if prefix.is_dir():
        raise InputError(f"{prefix} is a folder. Give the files' common beginning, such as {prefix / 'sim'}.")
    settings = given(args, SETTINGS)
    snps = settings.get("markers", "snps") == "snps"
    names = [prefix.name + ending for ending in (PLINK_ENDINGS if snps else (".gen",))]
    with (
        output_folder(prefix.parent, replaces=names, overwrite=args.overwrite, result=prefix.name) as folder,
        progress_bar(),
    ):
        data = simulate(sizes=args.sizes or (), seed=args.seed, **settings)
        if snps:
            write_plink(data, folder / prefix.name)
        else:
            write_genepop(data, folder / names[0])
    print(
        f"Wrote {data.n_samples:,} individuals × {data.n_snps:,} {'SNPs' if snps else settings['markers']} to",
        *(prefix.parent / name for name in names),
    )
