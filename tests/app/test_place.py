"""Links, tabs, lessons and Back, without a browser."""

from urllib.parse import urlencode

import pytest

from whichk.app.pages.lessons import LINK, load_lessons
from whichk.app.server.link import parse_link
from whichk.app.server.place import Place
from whichk.app.server.settings import PAGES

LESSONS = load_lessons()
OPENINGS = {name: lesson.setup for name, lesson in LESSONS.items()}
MINE = "?page=drift&theme=dark&hide=more&f_root=0.3&n=30&criterion=bic&noise=2"


class Tab(Place):
    def __init__(self, link="", openings=OPENINGS):
        super().__init__(openings)
        self.notices, self.addresses = [], []
        self.arrive(parse_link(link))

    def notify(self, *sentences):
        self.notices += sentences

    def moved(self):
        self.addresses.append(self.address())


@pytest.mark.parametrize("leave", [Tab.leave_lessons, lambda tab: tab.go_back(parse_link(MINE))])
def test_the_visitors_own_settings_outlast_the_lessons(leave):
    tab = Tab(MINE)
    for name in OPENINGS:
        tab.open_lesson(name)
        tab.explore.seed += 1
    leave(tab)
    assert tab.address() == parse_link(MINE)


def test_a_visitor_who_came_for_a_lesson_leaves_it_with_every_control():
    tab = Tab("?lesson=boundary")
    tab.leave_lessons()
    assert tab.address() == {"f_root": "0.01"}


def test_a_move_makes_one_address():
    tab = Tab(MINE)
    tab.open_lesson("boundary")
    tab.leave_lessons()
    assert [each.get("lesson") for each in tab.addresses] == [None, "boundary", None]


def test_the_address_changes_before_the_page_does():
    tab, seen = Tab(), []
    tab.view.param.watch(lambda _: seen.append(tab.addresses[-1]), "page")
    tab.follow({"page": "drift"})
    assert seen == [{"page": "drift"}]


def test_back_keeps_the_look_and_the_other_pages_settings():
    tab = Tab("?page=drift&noise=2&theme=dark&n=30")
    tab.go_back({"present": "1"})
    assert tab.address() == {"theme": "dark", "noise": "2"}


@pytest.mark.parametrize("name", OPENINGS)
@pytest.mark.parametrize("afresh", [False, True])
def test_a_lesson_hides_nothing_on_other_pages_and_every_address_restores_its_place(name, afresh):
    tab = Tab(f"?lesson={name}")
    home, hidden = tab.view.page, tab.view.hide
    for page in ("explore", "phase", "data", "drift", home):
        tab.follow({"page": page}, afresh=afresh)
        assert tab.view.hide == (hidden if page == home else [])
        other = Tab()
        other.arrive(tab.address())
        assert other.address() == tab.address()


@pytest.mark.parametrize("name", OPENINGS)
def test_a_lessons_first_link_restores_its_opening(name):
    tab = Tab(f"?lesson={name}")
    opening = tab.address()
    change = {"explore": {"l": "120"}, "phase": {"ratios": "7"}, "drift": {"noise": "3"}}[tab.view.page]
    assert not tab.follow_lesson_link(change)
    assert tab.address() == opening | change
    assert tab.follow_lesson_link(parse_link(OPENINGS[name]))
    assert tab.address() == opening and tab.notices == []


def test_a_lessons_other_links_change_only_what_they_name():
    tab = Tab("?lesson=mine", {"mine": "?N=30&hide=tabs"})
    tab.follow_lesson_link({"page": "drift"})
    assert tab.address() == {"page": "drift", "lesson": "mine", "hide": "tabs"}
    assert tab.explore.n == Tab("?page=drift&lesson=mine&hide=tabs", {"mine": "?N=30&hide=tabs"}).explore.n == 30


def everything(tab):
    return [each.texts() for each in (tab.explore, tab.phase, tab.drift, tab.view)]


@pytest.mark.parametrize("name", OPENINGS)
def test_a_link_amends_the_opening_of_the_lesson_that_it_names(name):
    tab, expected = Tab(f"?lesson={name}&seed=3"), Tab(f"?lesson={name}")
    expected.explore.seed = 3
    assert everything(tab) == everything(expected)


@pytest.mark.parametrize("name", OPENINGS)
def test_an_address_restores_a_lesson_whatever_the_student_has_changed(name):
    tab = Tab(f"?lesson={name}")
    defaults = {key: text for each in everything(Tab()) for key, text in each.items() if key not in ("page", "lesson")}
    for change in ({"markers": "microsatellites"}, {"l": "100"}, {"markers": "snps"}, defaults, {"page": "data"}):
        tab.follow(change)
        assert everything(Tab(f"?{urlencode(tab.address())}")) == everything(tab)


def test_a_link_that_spells_a_lesson_out_leaves_the_rest_at_their_defaults():
    tab = Tab("?lesson=boundary&hide=scenario,kmax,criteria,gain,factors,more,flaws&seed=2")  # as 0.3 copied it
    assert (tab.explore.f_root, tab.explore.seed, tab.view.lesson) == (0.08, 2, "boundary")


@pytest.mark.parametrize("name", OPENINGS)
@pytest.mark.parametrize("elsewhere", PAGES)
def test_a_lessons_links_work_from_any_page(name, elsewhere):
    for link in LINK.findall(LESSONS[name].text):
        tab, expected = Tab(f"?lesson={name}"), Tab(f"?lesson={name}")
        tab.follow({"page": elsewhere})
        for each in (tab, expected):
            each.follow_lesson_link(parse_link(link))
        assert everything(tab) == everything(expected)


def test_a_reloaded_lesson_returns_to_the_settings_that_the_browser_recalls():
    tab = Tab("?lesson=boundary&theme=dark")
    tab.recall_address_before_lessons(parse_link(MINE))
    tab.leave_lessons()
    assert tab.address() == parse_link(MINE)


@pytest.mark.parametrize(
    ("link", "same"),
    [
        ("?lesson=boundary&fbclid=abc&utm_source=x&lost=data", "?lesson=boundary"),
        ("?F_sub=0.1&N=300&L=20,000&Kmax=6", "?f_sub=0.1&n=300&l=20000&kmax=6"),
        ("?Scenario=Star&Ploidy=haploid&Group sizes=2,1&hide=F_root", "?scenario=star&ploidy=1&sizes=2,1&hide=f_root"),
        ("?Page=Phase&N=300&Seed=4&n=30", "?page=phase&sweep_n=300&sweep_seed=4&n=30"),
        ("?page=drift&Seed=4&Scenario=tree", "?page=drift&drift_seed=4&problem=tree"),
    ],
)
def test_a_link_may_be_spelt_as_the_screen_is_and_may_carry_other_sites_additions(link, same):
    tab = Tab(link)
    assert tab.notices == []
    assert tab.address() == Tab(same).address() != {}


def test_every_fault_in_a_link_is_named():
    tab = Tab("?f_root=9&F_sub=x&noise=0&lesson=nope&hide=foo,more,bar&senario=star&n=30")
    for word in ("f_root must", "f_sub must", "noise must", "“nope”", "“foo” and “bar”", "Is it scenario?"):
        assert sum(word in notice for notice in tab.notices) == 1
    assert tab.address() == {"n": "30"}
