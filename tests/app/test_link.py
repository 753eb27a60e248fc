import re

import param
import pytest
from hypothesis import given
from hypothesis import strategies as st

from whichk.app.server.link import Numbers, from_text
from whichk.app.server.settings import DriftSettings, ExploreSettings, PhaseSettings, ViewSettings
from whichk.core.errors import InputError

KINDS = (ExploreSettings, PhaseSettings, DriftSettings, ViewSettings)


def test_no_two_settings_share_a_name():
    names = [name for kind in KINDS for name in kind.names()]
    assert len(names) == len(set(names))


def test_a_link_restores_the_settings_exactly():
    mine = ExploreSettings(f_root=0.012345678901234, l=123, seed=2**70, sizes=(4.0, 1.0), ploidy=1, scenario="star")
    yours = ExploreSettings()
    assert yours.load(mine.query()) == []
    assert all(getattr(yours, name) == getattr(mine, name) for name in mine.names())
    assert ExploreSettings().query() == {}


@pytest.mark.parametrize(
    ("name", "text"),
    [("f_root", "nan"), ("f_root", "2"), ("n", "1.5"), ("seed", "-1"), ("scenario", "x"), ("sizes", "1,0"), ("l", "")],
)
def test_a_bad_value_is_named_and_the_others_hold(name, text):
    settings = ExploreSettings()
    (complaint,) = settings.load({"f_sub": "0.2", name: text, "unknown": "1"})
    assert f"{name} must be" in complaint
    assert settings.query() == {"f_sub": "0.2"}


@pytest.mark.parametrize(
    ("name", "text", "value"), [("l", "20,000", 20_000), ("l", "20 000", 20_000), ("f_sub", "0,050", 0.05)]
)
def test_numbers_may_be_written_as_people_write_them(name, text, value):
    assert from_text(ExploreSettings.param[name], text) == value


def test_the_ends_of_a_range_are_accepted_as_its_refusal_writes_them():
    numeric = [p for kind in KINDS for p in kind.param.objects().values() if isinstance(p, param.Number | Numbers)]
    assert len(numeric) > 20
    for parameter in numeric:
        with pytest.raises(InputError) as refusal:
            from_text(parameter, "x")
        ends = re.findall(r"\d+(?:[.,]\d+)*", str(refusal.value))
        wanted = [(end,) if isinstance(parameter, Numbers) else end for end in parameter.bounds if end is not None]
        assert [from_text(parameter, end) for end in ends[-len(wanted) :]] == wanted


@given(st.text(max_size=12) | st.floats().map(str) | st.integers().map(str))
def test_any_text_gives_a_value_that_survives_a_link_or_a_complaint(text):
    for kind in KINDS:
        settings, again = kind(), kind()
        settings.load(dict.fromkeys(kind.names(), text))
        assert again.load(settings.query()) == []
        assert again.query() == settings.query()


def test_l_counts_the_markers_in_use():
    settings = ExploreSettings(l=5000)
    assert settings.load({"markers": "Microsatellites", "l": "15"}) == []
    assert (settings.l, settings.loci) == (5000, 15)
    assert settings.query() == {"markers": "microsatellites", "l": "15"}
    assert settings.load({"l": "30"}) == [] and settings.loci == 30
    assert "from 5 to 200" in settings.load({"l": "2000"})[0]
    settings.load({"markers": "snps"})
    assert settings.query() == {"l": "5000"}
