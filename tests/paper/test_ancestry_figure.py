"""The ancestry figure: what it shows, and what its files hold."""

import io
import itertools
import re
import shutil
import subprocess
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from made_up import assert_legible, fitted, made_up, texts
from matplotlib.colors import to_rgb
from PIL import Image

from whichk.app.figures.bars import BarsPlot
from whichk.app.figures.content import BarRow, hatched_bands
from whichk.app.figures.groups import line_up
from whichk.app.figures.palette import colour
from whichk.app.figures.paper import ancestry, figure, fonts
from whichk.core import InputError, analyse, compare, project, read_genotypes, simulate, supervise
from whichk.core.io import write_plink
from whichk.core.runs import Run, Runs

ODD = ["$x$", "<b>&amp;", r"50% \alpha_1", "Ελλάδα Россия"]


def pixels(paper, row):
    """Those of one row of bars, from the floor up."""
    image = np.asarray(Image.open(io.BytesIO(paper.file("png"))).convert("RGB"))[::-1] / 255
    (left, low), (right, high) = paper.axes[row].bbox.get_points().round().astype(int)
    return image[low:high, left:right]


def left_to_right(paper, names):
    return [text.get_text() for text in sorted(paper.texts, key=lambda t: t.get_position()) if text.get_text() in names]


@pytest.mark.slow
@pytest.mark.parametrize("most_steps", [10**6, 0], ids=["outlines", "image"])
def test_each_bar_shows_its_individuals_shares_and_doubts(monkeypatch, most_steps):
    monkeypatch.setattr(ancestry, "MOST_STEPS", most_steps)
    result = made_up(["A"], 12, kmax=3, intervals=True)
    q, least = result.fits[3].q, result.intervals[3][0]
    plain, hatched = (
        pixels(figure(result, k=3, sort="input", row_height=60, dpi=600, **more), 0)
        for more in ({}, {"intervals": True})
    )
    solid = np.array([to_rgb(colour(i)) for i in range(3)])
    for i in range(12):
        bar = slice(*(int((i + side) / 12 * plain.shape[1]) for side in (0.2, 0.8)))
        shows = np.abs(plain[:, bar.start, None] - solid).max(2) < 0.02
        is_hatched = (np.abs(hatched[:, bar] - plain[:, bar]).max(2) > 0.2).any(1)
        np.testing.assert_allclose(shows.mean(0), q[i], atol=0.016)
        np.testing.assert_allclose((shows & ~is_hatched[:, None]).mean(0), least[i], atol=0.016)
    assert (hatched <= plain + 0.1).mean() > 0.999  # no paler colour, which could pass for another cluster


def test_with_two_clusters_the_hatched_band_is_the_interval_and_without_one_all_is_hatched():
    q, least = np.array([[0.7, 0.3], [1, 0], [0.4, 0.6]]), np.array([[0.6, 0.25], [0.8, 0], [np.nan, np.nan]])
    np.testing.assert_allclose(np.hstack(hatched_bands(q, least)), [[0.6, 0.75], [0.8, 1], [0, 1]], atol=1e-5)
    plot, lineup = BarsPlot(), line_up("abc", None)
    for plot.hatched in (True, False):
        plot.show([BarRow("K = 2", q, (0, 1), interval=(least, least + 0.2))], lineup)
        assert plot.note.visible == plot.hatched
        assert [len(outline) for outline in plot.bands.data["xs"] + plot.bands.data["ys"]] == [12, 12] * plot.hatched


def test_no_seam_shows_between_alike_neighbours():
    result = made_up(["A"], 97, kmax=2)
    even = replace(result, fits={2: replace(result.fits[2], q=np.tile([0.6, 0.4], (97, 1)))})
    image = pixels(figure(even), 0)[3:-3, 3:-3]
    assert (image == image[:, :1]).all()


@pytest.mark.parametrize("width", [57, 88.9, 183])
def test_the_width_is_exact_in_every_format_whatever_the_users_settings(width):
    theirs = {"savefig.bbox": "tight", "figure.facecolor": "k", "savefig.transparent": True, "figure.autolayout": True}
    with matplotlib.rc_context(theirs):
        paper = figure(fitted(), width=width)
        pdf, svg, png = map(paper.file, ("pdf", "svg", "png"))
    assert float(re.search(rb"MediaBox \[ 0 0 (\S+)", pdf)[1]) * 25.4 / 72 == pytest.approx(width)
    assert float(ElementTree.fromstring(svg).get("width")[:-2]) * 25.4 / 72 == pytest.approx(width)
    image = Image.open(io.BytesIO(png))
    assert image.width / image.info["dpi"][0] * 25.4 == pytest.approx(width, abs=0.02) and image.info["dpi"][0] > 299.9
    assert image.getpixel((0, 0)) == (255, 255, 255, 255)


def test_users_text_stays_text(tmp_path):
    paper = figure(made_up(ODD, 20), regions={"$x$": "$$y$$"})
    assert {*ODD, "$$y$$", "K = 2"} <= set(ElementTree.fromstring(paper.file("svg")).itertext())
    paper.savefig(tmp_path / "a.pdf")
    assert b"/Type3" not in (pdf := (tmp_path / "a.pdf").read_bytes()) and b"/CIDFontType2" in pdf
    if shutil.which("pdftotext"):
        words = subprocess.check_output(["pdftotext", tmp_path / "a.pdf", "-"], encoding="utf-8")
        assert all(name in words for name in ODD)


def test_a_name_that_no_font_can_set_is_named():
    name = "Pop \U00030edd\U0010fffd"
    with pytest.warns(UserWarning, match=f"No font on this computer has all the characters of {name}") as caught:
        paper = figure(made_up([name, "B"], 10))
        paper.file("png")
    assert len(caught) == 1 and name in paper.remarks("pdf")[0] and not paper.remarks("svg")
    assert name in paper.file("svg").decode()


def test_a_font_is_found_for_a_script_that_the_usual_ones_lack():
    letter = "\U0001d49c"  # in the STIX fonts, which come with Matplotlib
    assert len(fonts.families(letter)) == len(fonts.families()) + 1
    with warnings.catch_warnings(action="error"):
        figure(made_up([letter, "B"], 10)).file("pdf")


@pytest.mark.slow
def test_two_threads_draw_the_same_files_and_leave_the_settings_as_they_were():
    def drawn(name):
        return [figure(fitted(), name).file(kind) for kind in ("pdf", "svg", "png")]

    before, alone = matplotlib.rcParams.copy(), list(map(drawn, ["ancestry", "gain"]))
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(drawn, ["ancestry", "gain"] * 2)) == alone * 2
    assert matplotlib.rcParams.find_all("^(pdf|svg|text|savefig)") == before.find_all("^(pdf|svg|text|savefig)")


@pytest.mark.parametrize(
    ("groups", "tail"), list(itertools.product([4, 27, 200], ["", " from the upper Magdalena valley"]))
)
def test_every_name_is_whole_and_clear_of_the_others(groups, tail):
    names = [f"Pop{i}{tail * (i % 2)}" for i in range(groups)]
    paper = figure(made_up(names, 600, kmax=3), regions={name: f"Region {i % 3}" for i, name in enumerate(names)})
    assert {*names, "Region 1"} <= set(texts(paper))
    assert_legible(paper)


@pytest.mark.parametrize("dpi", [72, 110, 130])
def test_a_coarse_png_cuts_no_name(dpi):
    paper = figure(made_up([f"Cross-validated museum specimens {i}" for i in range(30)], 60, kmax=2), dpi=dpi)
    image = np.asarray(Image.open(io.BytesIO(paper.file("png"))))
    assert (image[[0, -1]] == 255).all() and (image[:, [0, -1]] == 255).all()


def test_level_names_share_a_baseline():
    svg = ElementTree.fromstring(figure(made_up(["ace", "Upper", "Lower", "gy"], 80), k=2).file("svg"))
    assert len({text.get("y") for text in svg.findall(".//{*}text") if text.text != "K = 2"} - {None}) == 1


def test_individuals_names_run_over_lines_and_too_many_are_refused():
    paper = figure(made_up("ABC", 150, kmax=2), names=True, sort="name", order=["A", "B", "C"])
    assert [text for text in texts(paper) if text.startswith("ind")] == [f"ind{i}" for i in range(150)]
    assert len(paper.axes) == 2 and "2 lines" in paper.notes[0]
    assert_legible(paper)
    with pytest.raises(InputError, match="Leave out the individuals' names"):
        figure(made_up("ABC", 5000), names=True)


def test_alike_groups_stand_together_unless_an_order_is_given():
    names = ["unlabelled", "a1", "b1", "a2", "c", "b2"]
    result = made_up(names, 60, kmax=3)
    q = np.array([np.eye(3)["abc".find(label[0])] for label in result.cohort.labels])
    result = replace(result, fits={3: replace(result.fits[3], q=q)})
    found = left_to_right(figure(result), names)
    assert found[-1] == "unlabelled" and len(list(itertools.groupby(name[0] for name in found))) == 4
    paper = figure(result, order=["C", "a2"])
    assert left_to_right(paper, names)[:2] == ["c", "a2"] and "leaves out" in paper.notes[0]
    found = left_to_right(figure(result, regions={"a1": "N", "c": "N", "a2": "S", "b1": "S"}), names)
    assert abs(found.index("a1") - found.index("c")) == abs(found.index("a2") - found.index("b1")) == 1


def test_a_groups_colour_goes_to_its_cluster():
    paper = figure(fitted(), k=3, order=["Pop 3", "Pop 2", "Pop 1"], colours={"Pop 3": "black", "Pop 1": "#f00"})
    image = pixels(paper, 0)
    left, right = (image[len(image) // 2, int(at * image.shape[1])].tolist() for at in (0.1, 0.8))
    assert (left, right) == ([0, 0, 0], [1, 0, 0])


def test_compared_runs_show_their_modes():
    one, other = (np.eye(2)[[0, 0, 1, 1]], np.eye(2)[[0, 1, 0, 1]])
    runs = tuple(Run(str(i), "STRUCTURE", 2, q, -1.0) for i, q in enumerate([one, one[:, ::-1], other]))
    result = compare(Runs(runs, tuple("abcd"), None, 4, None, ()))
    assert texts(figure(result)) == ["K = 2 2/3 runs", "K = 2 1/3 runs"]
    assert figure(result, modes=1).notes == ["Rarer modes are not drawn: 1 mode at K = 2."]


def test_those_who_were_placed_stand_apart_from_their_references(tmp_path):
    bed, *_, labels = write_plink(simulate(n_samples=60, n_snps=600, f_root=0.2, f_sub=0.1), tmp_path / "a")
    data = read_genotypes(bed, labels=labels)
    placed = project(analyse(data, kmax=3, cv=0), data.take(samples=np.arange(60) < 10))
    names = ["Pop 1", "Pop 2", "Pop 3", "Pop 1 (placed)"]
    paper = figure(placed)
    assert left_to_right(paper, names)[-1] == "Pop 1 (placed)" and {*names, "References", "Placed"} <= set(texts(paper))
    assert texts(figure(placed, k=3, references=False)) == ["K = 3", "Pop 1 (placed)"]
    assert left_to_right(figure(supervise(data, references=["Pop 1", "Pop 3"])), names)[-1] == "Pop 2"


def test_five_thousand_individuals_at_nine_ks_weigh_under_three_megabytes():
    paper = figure(made_up([f"Pop {i}" for i in range(27)], 5000, kmax=10, intervals=True), intervals=True)
    assert all(len(paper.file(kind)) < 3e6 for kind in ("pdf", "svg"))


@pytest.mark.parametrize(
    ("choices", "said"),
    [
        ({"k": "2-9"}, "has no K = 5, 6, 7, 8 and 9"),
        ({"order": ["Pop 4"]}, "names 'Pop 4'"),
        ({"colours": ["redd"]}, "has 'redd' where a colour must be"),
        ({"colors": []}, "no choice called colors"),
        ({"width": 5}, "from 40 to 1000"),
        ({"width": 40, "font_size": 36}, "no room"),
    ],
)
def test_a_wrong_choice_is_named(choices, said):
    with pytest.raises(InputError, match=said):
        figure(fitted(), **choices)
