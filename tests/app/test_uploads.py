import pytest

from whichk.app.server.limits import UPLOAD_VARIABLE
from whichk.app.server.uploads import Upload
from whichk.core import InputError


def test_every_name_lands_inside_the_folder_which_goes_with_the_upload():
    upload = Upload([("/runs/k2/out_f", 2), ("../../up.txt", 0), ("C:\\data\\a.bed", 3), ("..", 0)])
    for piece in (b"a", b"bcd", b"e"):
        upload.append(piece)
    folder = upload.folder
    assert [path.relative_to(folder).as_posix() for path in upload.paths] == [
        "runs/k2/out_f",
        "up.txt",
        "C_/data/a.bed",
        "unnamed",
    ]
    assert [path.read_bytes() for path in upload.paths] == [b"ab", b"", b"cde", b""]
    upload.delete()
    assert not folder.exists()


def test_too_much_is_refused_before_any_of_it_is_sent(monkeypatch):
    monkeypatch.setenv(UPLOAD_VARIABLE, "1")
    with pytest.raises(InputError, match="take 2 MB, and the page accepts 1 MB"):
        Upload([("a.bed", 1 << 20), ("a.bim", 1 << 20)])
    with pytest.raises(InputError, match="grew"):
        Upload([("a.bed", 1)]).append(b"ab")
    with pytest.raises(InputError, match="Two of the files"):
        Upload([("log", 1), ("log", 1)])
