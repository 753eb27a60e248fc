"""whichk simulate"""

from argparse import Namespace

from whichk.app.commands.common import in_view
from whichk.core.errors import InputError
from whichk.core.io import PLINK_ENDINGS, output_folder, write_plink
from whichk.core.simulation.draws import simulate


def run(args: Namespace) -> None:
    prefix = args.out
    if prefix.is_dir():
        raise InputError(f"{prefix} is a folder. Give the files' common beginning, such as {prefix / 'sim'}.")
    names = [prefix.name + ending for ending in PLINK_ENDINGS]
    options = ("scenario", "f_root", "f_sub", "n_samples", "n_snps", "ploidy", "mix", "seed")
    with (
        output_folder(prefix.parent, replaces=names, overwrite=args.overwrite, result=prefix.name) as folder,
        in_view(),
    ):
        data = simulate(sizes=args.sizes or (), **{name: getattr(args, name) for name in options})
        write_plink(data, folder / prefix.name)
    print(
        f"Wrote {data.n_samples:,} individuals × {data.n_snps:,} SNPs to",
        *(prefix.parent / name for name in names),
    )
