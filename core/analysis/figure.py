"""How a result is to be drawn for print. The choices travel with the result, in its folder's figure.json.

It imports no NumPy, so that `whichk --help` is instant.
"""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from whichk.core.errors import InputError, whole
from whichk.core.options import MAX_K, Checked, option, specs

FIGURE = "figure.json"
FORMATS = ("pdf", "svg", "png")
KEY = "whichk_figure"  # tells the file from another program's of the same name


# fmt: off
@dataclass(frozen=True, kw_only=True)
class FigureChoices(Checked):
    """What the user chose for the printed figures. Each field is an option, with its flag and its check."""

    k: tuple[int, ...] = option((), tuple, "Values of K", "the Ks to draw, such as 2-4 or 3 5", unset="all from 2")
    order: tuple[str, ...] = option(
        (), tuple, "Order of groups", "groups from left to right", "lists", unset="alike groups together"
    )
    colours: tuple[tuple[str, str], ...] = option(
        (), tuple, "Colours", "a colour for each cluster, alone or after its number or a group's name", "lists",
        unset="as on screen",
    )
    regions: tuple[tuple[str, str], ...] = option(
        (), tuple, "Regions", "a second level of labels: a group and its region on each line", "lists", unset="none"
    )
    cluster_names: tuple[tuple[str, str], ...] = option(
        (), tuple, "Names of clusters", "a name for each cluster, alone or after its number or a group's name", "lists",
        unset="no legend",
    )
    outgroup: str | None = option(None, str, "Outgroup", "the group that roots the tree", unset="its midpoint")
    sort: str = option(
        "ancestry", str, "Sort within groups", "the order of individuals within a group",
        choices={"ancestry": "By ancestry", "name": "By name", "input": "As in the data"},
    )
    names: bool = option(False, bool, "Individuals' names", "write each individual's name")
    group_names: bool = option(True, bool, "Groups' names", "write each group's name")
    intervals: bool = option(False, bool, "Intervals", "hatch what a result's intervals leave in doubt")
    references: bool = option(True, bool, "References", "draw the references beside those who were placed")
    modes: int = option(3, int, "Modes per K", "the most modes of compared runs to draw at one K", bounds=(1, 20))

    width: float | None = option(
        None, float, "Width in mm", "the width in millimetres", bounds=(40, 1000), unset="180, or 88 for small plots"
    )
    row_height: float | None = option(
        None, float, "Row height in mm", "each row of bars, in millimetres", bounds=(2, 200), unset="to fit a page"
    )
    font_size: float = option(7.0, float, "Type size in pt", "the size of the type, in points", bounds=(5, 36))
    dpi: int = option(300, int, "Dots per inch", "the resolution of a PNG", bounds=(72, 1200))

    pc_x: int = option(1, int, "Component along x", "the component along x", "pca", bounds=(1, None))
    pc_y: int = option(2, int, "Component along y", "the component along y", "pca", bounds=(1, None))
    pc_k: int | None = option(
        None, int, "Colour by cluster", "colour by the main cluster at this K", "pca", bounds=(2, MAX_K),
        unset="by group",
    )
    # fmt: on

    def __post_init__(self) -> None:
        """From Python, `k` may be one number, `colours` and `cluster_names` lists or dicts, and `regions` a dict."""
        ks = self.k if isinstance(self.k, Iterable) else [] if self.k is None else [self.k]
        plain = {
            "k": tuple(sorted({whole("k", k, 1, MAX_K) for k in ks})),
            "order": tuple(map(str, _items("order", self.order))),
            "colours": _by_cluster("colours", self.colours),
            "cluster_names": _by_cluster("cluster_names", self.cluster_names),
            "regions": tuple(_pair("regions", each) for each in _items("regions", self.regions)),
        }
        for name, value in plain.items():
            object.__setattr__(self, name, value)
        super().__post_init__()


FIGURE_SPECS = specs(FigureChoices)


def _items(name: str, value: Any) -> Iterable[Any]:
    if isinstance(value, str) or not isinstance(value, Iterable | None):
        raise InputError(f"{name} must be a list, not {value!r}.")
    return value.items() if isinstance(value, Mapping) else () if value is None else value


def _by_cluster(name: str, value: Any) -> tuple[tuple[str, str], ...]:
    """Pairs of a cluster and a text. A text that is given alone goes to the cluster of its place in the list."""
    numbered = enumerate(_items(name, value), 1)
    return tuple((str(place), each) if isinstance(each, str) else _pair(name, each) for place, each in numbered)


def _pair(name: str, value: Any) -> tuple[str, str]:
    if not (isinstance(value, tuple | list) and len(value) == 2):
        raise InputError(f"{name} must hold pairs of names, not {value!r}.")
    return str(value[0]), str(value[1])


def _is_figure_file(path: Path) -> bool:
    return path.is_file() and f'"{KEY}"'.encode() in path.read_bytes()


def write_figure(folder: Path, choices: FigureChoices) -> None:
    """Write figure.json. Defaults are left out, so that they follow whichever release reads it."""
    chosen = {name: value for name, value in asdict(choices).items() if value != FIGURE_SPECS[name].default}
    (folder / FIGURE).write_text(json.dumps({KEY: chosen}, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


def update_figure(folder: Path, choices: FigureChoices) -> None:
    """Save the choices in a finished result's folder, and record the change so that --overwrite still works."""
    from whichk.core.io.ownership import own_files, record_change

    path = folder / FIGURE
    if path.is_symlink() or (path.exists() and not _is_figure_file(path)):
        raise InputError(f"{path} is not whichk's, and is left as it is.")
    earlier = own_files(folder)
    write_figure(folder, choices)
    record_change(folder, FIGURE, earlier)


def read_figure(folder: Path) -> FigureChoices:
    """The choices saved in a results folder, or the defaults if it has none."""
    if not _is_figure_file(folder / FIGURE):
        return FigureChoices()
    try:
        chosen = json.loads((folder / FIGURE).read_bytes())[KEY]
        return FigureChoices(**{name: value for name, value in chosen.items() if name in FIGURE_SPECS})
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise InputError(f"{FIGURE} is damaged ({str(error).rstrip('.')}). Mend or delete it.") from None
