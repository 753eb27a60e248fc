import pytest

from whichk.core.errors import InputError
from whichk.core.io import read_labels

SAMPLES = ("007", "1e3", "c", "d")
LABELS = ("NA", "São Tomé", "NA", "São Tomé")


@pytest.mark.parametrize(
    "text",
    [
        "007\tNA\n1e3\tSão Tomé\nc\tNA\nd\tSão Tomé\n",
        "d São Tomé\nc NA\n7 other\n1e3 São Tomé\n007 NA",
        "\ufeffField season 2020;\r\n;\r\nSample ID;Population\r\n"
        " d ; São Tomé\r\n\r\nc;NA\r\n1e3;São Tomé\r\n007;NA \r\n",
        'lat,pop,id\n1.5,NA,007\n2.5,"São Tomé",1e3\n3,NA,c\n4,São Tomé,d\n',
        "NA,007\nSão Tomé,1e3\nNA,c\nSão Tomé,d\n",
        "FID\tIID\tgroup\nc\t007\tNA\n007\t1e3\tSão Tomé\nd\tc\tNA\n1e3\td\tSão Tomé\n",
        "c\t007\tNA\n007\t1e3\tSão Tomé\nd\tc\tNA\n1e3\td\tSão Tomé\n",
        "NA\nSão Tomé\n\nNA\nSão Tomé\n",
        "pop\nNA\nSão Tomé\nNA\nSão Tomé\n",
    ],
)
def test_every_spelling_gives_the_same_labels(write, text):
    assert read_labels(write("p.txt", text), SAMPLES).labels == LABELS


def test_a_fam_gives_its_family_ids(write):
    fam = write("a.fam", "x d 0 0 0 -9\nx c 0 0 0 -9\ny 1e3 0 0 0 -9\ny 007 0 0 0 -9\n")
    assert read_labels(fam, SAMPLES).labels == tuple("yyxx")


def test_unlabelled_individuals_and_extra_rows_are_counted(write):
    read = read_labels(write("p.csv", "c,x\nd,\nzz,y\n007,y\n"), SAMPLES)
    assert read.labels == ("y", "unlabelled", "x", "unlabelled")
    assert "1 row of p.csv with other IDs: zz" in read.notes[0] and "2 individuals" in read.notes[1]


def test_markup_and_formulas_stay_as_they_are(write):
    labels = ("<b>x</b>", "$$x$$", "=1+1", "Pop 1")
    assert read_labels(write("p.txt", "\n".join(labels)), 4).labels == labels


def test_near_twins_are_pointed_out(write):
    assert "North and north" in read_labels(write("p.txt", "North\nnorth\nSouth\n"), 3).notes[-1]


def test_rows_without_ids_take_the_files(write):
    read = read_labels(write("p.txt", "a x\nb x\nc y\n"), 3)
    assert (read.labels, read.ids) == (tuple("xxy"), tuple("abc")) and "by order" in read.notes[0]


@pytest.mark.parametrize(
    ("content", "samples", "message"),
    [
        ("x\nx\ny\n", 4, "3 labels for 4 individuals"),
        ("x\nx\ny\n", SAMPLES, "3 labels for 4 individuals"),
        ("p x\nq x\nr y\ns y\n", SAMPLES, "No ID in p.txt"),
        ("c x\nd x\n007 y\nc y\n", SAMPLES, "gives c two labels"),
        ("\n".join(SAMPLES), SAMPLES, "only IDs"),
        ("c\tSão\n".encode("cp1252"), SAMPLES, "not UTF-8"),
        ("\n\n", SAMPLES, "empty"),
    ],
)
def test_refusals(write, content, samples, message):
    with pytest.raises(InputError, match=message):
        read_labels(write("p.txt", content), samples)
