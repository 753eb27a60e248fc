"""Orders, colours and regions as people type them."""

import pytest

from whichk.app.figures.paper.lists import Groups, read_colours, read_ks, read_order, read_regions
from whichk.core import InputError

GROUPS = Groups(["Han", "Han, North", "Cape Verde", "CEU", "=x", "Tan"])
RED, BLUE = "#ff0000", "#0000ff"


def read(reader, text, groups=GROUPS):
    return reader(text.split("\n"), groups, "my.txt", [])


@pytest.mark.parametrize(
    "text",
    [
        "CEU\nCape Verde\nHan",
        "CEU, Cape Verde, Han",
        "CEU;Cape Verde;Han;",
        "CEU Cape Verde Han",
        "CEU\tcape_verde\tHAN",
        "CEU, Cape Verde,\nHan",
        'population\n"CEU"\n"Cape Verde"\n"Han"',
        "Order for figure 2\n\n# from the west\nCEU \nCape  Verde\nHan  # last",
        "1. CEU\n2. Cape Verde\n3. Han",
        "- CEU\n- Cape Verde\n- Han",
        "7 CEU\n3 Cape Verde\n5 Han",
        "pop,order\nHan,3\nCEU,1\nCape Verde,2",
        "pop;order\nHan;3,0\nCEU;1.0\nCape Verde;2e0",
        "rank\tpop\n3\tHan\n1\tCEU\n2\tCape Verde",
        "pop,n\nCEU,30\nCape Verde,12\nHan,20",
        "CEU,30\nCape Verde,12\nHan,20",
        '"","x"\n"1","CEU"\n"2","Cape Verde"\n"3","Han"',
        "id,pop\na,CEU\nb,CEU\nc,Cape Verde\nd,Han",
        "CEU\tEurope\nCape Verde\tAfrica\nHan\tAsia",
        "CEU Europe\nCape Verde Africa\nHan East Asia",
    ],
)
def test_orders(text):
    assert read(read_order, text) == ["CEU", "Cape Verde", "Han"]


def test_names_with_commas_formulas_and_numbers():
    assert read(read_order, "Han, North\n'=x\nHan") == ["Han, North", "=x", "Han"]
    assert read(read_order, 'CEU,"Han, North",Han') == ["CEU", "Han, North", "Han"]
    assert read(read_order, "2 1 12", Groups(["1", "2", "12"])) == ["2", "1", "12"]
    assert read(read_order, "a\nA", Groups("Aa")) == ["a", "A"]


@pytest.mark.parametrize(
    "text",
    ["red\nblue", "#FF0000, #00f", "ff0000 0000ff", "colour\nRed\nBlue", "1 red\n2 blue", "255,0,0\nrgb(0, 0, 255)",
     "cluster,colour\n1,#ff0000\n2,blue", "Cluster 1: red\nK2 = blue", "# mine\n#ff0000\n#0000FFFF"],
)  # fmt: skip
def test_colours_of_clusters(text):
    assert read(read_colours, text) == [("1", RED), ("2", BLUE)]


@pytest.mark.parametrize(
    "text", ["Cape Verde red\nTan #0000ff", "pop;color\ncape verde;red\nTan;blue", "Cape Verde: red\nTan\t0 0 255"]
)
def test_colours_of_groups(text):
    assert read(read_colours, text) == [("Cape Verde", RED), ("Tan", BLUE)]


def test_distructs_colours():
    assert read(read_colours, "1 light_purple\n2 dark blue") == [("1", "#bf77f6"), ("2", "#00008b")]


@pytest.mark.parametrize(
    "text",
    [
        "Han East Asia\nCape Verde Africa",
        "pop,region\nHan,East Asia\nCape Verde,Africa",
        "region\tpop\nEast Asia\tHan\nAfrica\tCape Verde",
        "East Asia: Han\nAfrica: Cape Verde",
        "Han: East Asia\nCape Verde: Africa\nCEU",
        "id,pop,n,region\na,Han,1,East Asia\nb,Han,1,East Asia\nc,Cape Verde,2,Africa",
    ],
)
def test_regions(text):
    assert read(read_regions, text) == [("Han", "East Asia"), ("Cape Verde", "Africa")]


@pytest.mark.parametrize(
    ("reader", "text", "said"),
    [
        (read_order, "CEU\nCape Verd", r"my.txt names 'Cape Verd' \(did you mean Cape Verde\?\), which is no group"),
        (read_order, "Atlantis\nCEU", "'Atlantis'"),
        (read_order, "pop\nAtlantis\nCEU", "'Atlantis'"),
        (read_order, "pop,order\nHan,\nCEU,1", "gives Han no number"),
        (read_order, "Cape Verd\nCEU", "'Cape Verd'"),
        (read_order, "CEU Atlantis Han", "Atlantis"),
        (read_order, "CEU,Han\nTan,Atlantis", "'Atlantis'"),
        (read_order, "1 CEU\n2 Atlantis\n3 Han", "Atlantis"),
        (read_colours, "CEU red\nAtlantis blue", "'Atlantis'"),
        (read_colours, "CEU redd\nHan blue", "'redd'"),
        (read_colours, "red\n#12345\nblue", "'#12345'"),
        (read_colours, "1 red\n1 blue", "gives 1 two colours"),
        (read_regions, "CEU Europe\nAtlantis Sea", "'Atlantis'"),
        (read_regions, "Atlantis,Sea\nCEU,Europe", "'Atlantis'"),
        (read_regions, "CEU\nHan", "holds no regions"),
    ],
)
def test_what_is_wrong_is_named(reader, text, said):
    with pytest.raises(InputError, match=said):
        read(reader, text)


def test_ks():
    assert read_ks("2 – 4, 7 8:9") == [2, 3, 4, 7, 8, 9] and read_ks("all") == []
    with pytest.raises(InputError, match="not '5-2'"):
        read_ks("5-2")
