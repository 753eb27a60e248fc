"""whichk fit"""

from argparse import Namespace

from whichk.app.commands.common import conclude, in_view, layout_of, settings_of
from whichk.app.reports import genotypes
from whichk.core.diagnosis import headline
from whichk.core.filters import filter_with_index
from whichk.core.io import output_folder, read_genotypes
from whichk.core.io.text import stem
from whichk.core.runtime.scheduler import progress


def run(args: Namespace) -> None:
    filters = {name: getattr(args, name) for name in ("min_maf", "max_snp_missing", "max_sample_missing", "thin")}
    name = stem(args.input.resolve() if args.input.is_dir() else args.input)
    replaces = [each.format(name=name) for each in genotypes.FILES]
    with (
        output_folder(args.out, replaces=replaces, overwrite=args.overwrite) as folder,
        in_view(args.threads),
    ):
        data = read_genotypes(args.input, labels=args.labels, layout=layout_of(args))
        n_read = data.n_snps
        data, kept = filter_with_index(data, **filters)
        analysis = genotypes.analyse(data, kmax=args.kmax, restarts=args.restarts, cv=args.cv or 0, seed=args.seed)
        progress("Writing the results")
        genotypes.write(analysis, folder, name, settings_of(args), kept if len(kept) < n_read else None)
    conclude(args, *data.notes, headline(analysis.selection), *analysis.diagnosis)
