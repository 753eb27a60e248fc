"""The part of some genotypes that the options leave to be fitted."""

from whichk.core.analysis.nesting import Subset, keep_named
from whichk.core.data.genotypes import Genotypes
from whichk.core.filters import filter_genotypes
from whichk.core.options import Options


def selected(data: Genotypes, options: Options) -> tuple[Genotypes, Subset | None]:
    """Apply the option `keep` and then the filters, so that loci are judged among the individuals who stay."""
    data, subset = keep_named(data, options.keep, options.kept_as)
    filters = {name: value for name, value in options.of("filters").items() if value != getattr(Options, name)}
    return filter_genotypes(data, **filters), subset
