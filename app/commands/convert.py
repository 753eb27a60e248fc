"""`whichk convert`: write the filtered genotypes in another file format."""

from argparse import Namespace

from whichk.app.commands.common import given, progress_bar, read_input
from whichk.app.commands.keep import labelled_as_before, parse_keep
from whichk.core.analysis.selected import selected
from whichk.core.io import files_of, output_folder, write_genotypes
from whichk.core.io.genotypes.write import files_written
from whichk.core.options import SPECS, Options
from whichk.core.wording import counted, joined


def run(args: Namespace) -> None:
    out, names = args.out, files_written(args.out)
    keep, list_files, groups = parse_keep(args.keep or [])
    options = Options(**given(args, SPECS) | keep)
    inputs = [*files_of(args.input), args.labels, *list_files]
    with (
        output_folder(out.parent, replaces=names, overwrite=args.overwrite, inputs=inputs, result=out.name) as folder,
        progress_bar(args.threads),
    ):
        data, _ = selected(labelled_as_before(read_input(args), groups), options)
        notes = write_genotypes(data, folder / out.name)
        written = [out.parent / name for name in names if (folder / name).exists()]
    loci = counted(data.n_snps, "locus", "loci") if data.loci.by_allele else counted(data.n_snps, "SNP")
    print(*data.notes, *notes, f"Wrote {counted(data.n_samples, 'individual')} × {loci} to {joined(written)}", sep="\n")
