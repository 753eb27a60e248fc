import subprocess
import sys
import zipfile

import pytest

from whichk.core.data.genotypes import as_genotypes
from whichk.core.errors import InputError
from whichk.core.io import read_genotypes, read_runs, sort_files, write_plink

Q = "0.2 0.8\n0.9 0.1\n0.5 0.5\n"
POPMAP = "1 x\n2 x\n3 y\n"


def zipped(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


@pytest.fixture
def plink(tmp_path, calls):
    return write_plink(as_genotypes(calls), tmp_path / "a")


def test_a_plink_set_with_labels_and_clutter(plink, write):
    popmap, readme = write("fish.txt", POPMAP), write("README.txt", "These are the fish that we caught.\n")
    found = sort_files([readme, *plink, popmap])
    assert (found.kind, found.main, found.labels) == ("genotypes", plink[0], popmap)
    assert found.notes == ("Passed over 1 other file: README.txt.",)


def test_reading_a_bed_imports_nothing_heavy(plink):
    script = "import sys; from whichk.core.io import read_genotypes; read_genotypes(sys.argv[1]); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", script, plink[0]], capture_output=True, text=True, check=True)
    assert {"numba", "pandas", "scipy", "numpy"} & set(modules.stdout.split()) == {"numpy"}


def test_a_zipped_set(plink, tmp_path, calls):
    members = {f"set/{path.name}": path.read_bytes() for path in plink}
    path = zipped(tmp_path / "all.zip", members | {"set/popmap.txt": POPMAP, "__MACOSX/set/._a.bed": "x"})
    assert sort_files([path]).main.name == "a.bed"
    assert read_genotypes(path).labels[:4] == ("x", "x", "y", "unlabelled")


def test_a_count_table_and_a_table_of_samples(write):
    counts = write("x.csv", "id,a,b,c\ni,0,1,2\nj,2,1,0\n")
    samples = write("y.csv", "id,pop,lat,lon,height\ni,n,1.5,2.5,30\nj,s,1.1,2.2,40\n")
    found = sort_files([counts, samples])
    assert (found.main, found.labels) == (counts, samples)


def test_runs_with_labels(write, tmp_path):
    q, labels, _ = write("a.2.Q", Q), write("inds.txt", "x\nx\ny\n"), write("seed.txt", "12\n12\n")
    found = sort_files(tmp_path)
    assert (found.kind, found.labels) == ("runs", labels) and q in found.files and labels not in found.files


def test_an_unreadable_labels_file_is_not_passed_over(plink, write):
    popmap = write("popmap.txt", POPMAP.encode("utf-16"))
    assert sort_files([*plink, popmap]).labels == popmap


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"b.vcf": "##fileformat=VCFv4.2"}, r"2 sets of genotypes \(a.bed, b.vcf\)"),
        ({"a.2.Q": Q}, "both genotypes"),
        ({"x.txt": POPMAP, "y.txt": POPMAP}, "More than one file could hold the labels"),
    ],
)
def test_ambiguous_heaps(plink, write, more, message):
    with pytest.raises(InputError, match=message):
        sort_files([*plink, *(write(name, text) for name, text in more.items())])


def test_heaps_with_nothing_to_read(plink, write):
    with pytest.raises(InputError, match=r"without a\.bed"):
        sort_files([write("other/a.bim", "x")])
    with pytest.raises(InputError, match=r"Found no genotypes .* in popmap\.txt"):
        sort_files([write("popmap.txt", POPMAP)])
    with pytest.raises(InputError, match="Found no genotypes"):
        sort_files([write("plot.png", b"\x89PNG\0\0")])


def test_a_zip_cannot_write_outside_its_folder(tmp_path):
    inside = tmp_path / "deep" / "down"
    inside.mkdir(parents=True)
    path = zipped(inside / "r.zip", {"../../../a.2.Q": Q, str(tmp_path / "b.2.Q"): Q})
    assert len(sort_files([path]).files) == 2
    assert all(inside in file.parents for file in tmp_path.rglob("*.Q"))


@pytest.mark.parametrize(("limit", "message"), [("FILES", "more than 20 files"), ("UNPACKED_BYTES", "unpacks to")])
def test_a_large_zip_is_refused_before_it_is_unpacked(tmp_path, monkeypatch, limit, message):
    monkeypatch.setattr(f"whichk.core.io.limits.{limit}", 20)
    with pytest.raises(InputError, match=message):
        sort_files([zipped(tmp_path / "r.zip", {f"{i}.Q": Q for i in range(21)})])
    assert not list(tmp_path.rglob("*.Q"))


def test_a_damaged_zip_gives_an_input_error(tmp_path):
    path = zipped(tmp_path / "r.zip", {"a.2.Q": Q})
    sound, refused = path.read_bytes(), 0
    for at in range(len(sound)):
        path.write_bytes(sound[:at] + bytes([sound[at] ^ 0x5B]) + sound[at + 1 :])
        try:
            assert read_runs(path).runs[0].q[0].tolist() == [0.2, 0.8]
        except InputError:
            refused += 1
    assert refused > 40


def test_runs_beside_their_own_zip_count_once(tmp_path, write):
    write("a.2.Q", Q)
    zipped(tmp_path / "r.zip", {"a.2.Q": Q})
    assert len(read_runs(tmp_path).runs) == 1
