"""What the Your data page works on: the visitor's files, as read, and the settings that stay out of the link."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

import param

from whichk.app.server.link import Settings
from whichk.app.server.settings import choice
from whichk.app.server.uploads import Upload
from whichk.core.data.genotypes import MAX_K, Genotypes
from whichk.core.errors import InputError
from whichk.core.io import Layout, Sorted, read_genotypes, read_runs, sort_files
from whichk.core.io.detect import Kind, kind_of
from whichk.core.io.text import stem
from whichk.core.runs import Runs
from whichk.core.simulation.draws import simulate

FITTING = ("max_k", "starts", "folds", "fit_seed")
FILTERS = ("min_maf", "max_snp_missing", "max_sample_missing", "thin")
LAYOUT = ("ploidy", "header", "leading_columns", "missing", "rows_per_individual", "snps_in_rows")


def _override(label: str, titles: dict[object, str]) -> param.Selector:
    return choice({None: "Work it out"} | titles, None, label)


class DataSettings(Settings):
    max_k = param.Integer(default=5, bounds=(3, MAX_K), softbounds=(3, 12), label="Kmax")
    starts = param.Integer(default=3, bounds=(1, 20), label="Restarts")
    folds = param.Boolean(default=True, label="Cross-validate")
    fit_seed = param.Integer(default=0, bounds=(0, None), label="Seed")
    min_maf = param.Number(default=0.0, bounds=(0, 0.5), softbounds=(0, 0.2), step=0.01, label="Least MAF")
    max_snp_missing = param.Number(default=1.0, bounds=(0, 1), step=0.05, label="Most missing per SNP")
    max_sample_missing = param.Number(default=1.0, bounds=(0, 1), step=0.05, label="Most missing per individual")
    thin = param.Integer(default=1, bounds=(1, 10_000), softbounds=(1, 20), label="Keep one SNP in")
    ploidy = _override("Ploidy", {1: "Haploid", 2: "Diploid"})
    header = _override("First row", {True: "Holds names", False: "Holds data"})
    leading_columns = _override("Columns before the first SNP", {n: str(n) for n in range(11)})
    missing = param.String(default="", label="Missing code")
    rows_per_individual = _override("Rows per individual", {1: "One", 2: "Two"})
    snps_in_rows = _override("A table's SNPs are its", {False: "Columns", True: "Rows"})

    def layout(self) -> Layout:
        return replace(Layout(**{name: getattr(self, name) for name in LAYOUT}), missing=self.missing or None)

    def filters(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in FILTERS}

    def fitting(self) -> dict[str, Any]:
        return {"kmax": self.max_k, "restarts": self.starts, "cv": 5 * self.folds, "seed": self.fit_seed}


@dataclass(frozen=True, eq=False)
class Input:
    name: str
    content: Genotypes | Runs
    files: Sorted | None = None
    layout: Layout = field(default_factory=Layout)
    uploads: tuple[Upload, ...] = ()  # which hold the files

    def recorded(self) -> dict[str, object]:
        """For the settings in the report and the summary."""
        main, labels = (self.files.main, self.files.labels) if self.files else (None, None)
        overrides = {name: value for name, value in asdict(self.layout).items() if value is not None}
        return {"input": main.name if main else self.name, "labels": labels and labels.name} | overrides


def example() -> Input:
    data = simulate(scenario="admixed", f_root=0.08, f_sub=0.03, n_samples=200, n_snps=5000, sizes=(3, 3, 3, 1))
    note = "These data are simulated: three populations, of which 2 and 3 are sisters, and a mixture of 1 and 2."
    return Input("example", replace(data, notes=(note,)))


def read_upload(upload: Upload, layout: Layout, earlier: Input | None) -> Input:
    """A labels file on its own joins the data that are already there."""
    alone = upload.paths[0] if len(upload.paths) == 1 else None
    if alone and kind_of(alone) is Kind.LABELS:
        if not (earlier and earlier.files):
            raise InputError(f"{alone.name} holds labels. Drop genotypes or runs first, or together with it.")
        return _read(replace(earlier.files, labels=alone), earlier.layout, (earlier.uploads[0], upload))
    return _read(sort_files(upload.folder, into=upload.folder), layout, (upload,))


def reread(earlier: Input, layout: Layout) -> Input:
    assert earlier.files
    return _read(earlier.files, layout, earlier.uploads)


def _read(files: Sorted, layout: Layout, uploads: tuple[Upload, ...]) -> Input:
    if files.main is None:
        return Input("finished runs", read_runs(files.files, labels=files.labels), files, Layout(), uploads)
    data = read_genotypes(files.main, labels=files.labels, layout=layout)
    return Input(stem(files.main), replace(data, notes=data.notes + files.notes), files, layout, uploads)
