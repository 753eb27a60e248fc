"""assets/internals.js: the browser's only uses of the private parts of BokehJS and Panel."""

import re
from contextlib import nullcontext
from importlib.resources import files

import pytest
from driving import press, settled, type_in, verdict_says

LEAVE_BOKEH_UNPATCHED = """{
  const listen = document.addEventListener.bind(document)
  document.addEventListener = (...given) => given[1].name === "spareStyleWork" || listen(...given)
}"""
COUNT_NEEDLESS_WORK = """() => {
  window.needless = {questions: 0, rewrites: 0}
  const {getPropertyValue} = CSSStyleDeclaration.prototype
  CSSStyleDeclaration.prototype.getPropertyValue = function(name) {
    needless.questions += name.startsWith("--bk-")
    return getPropertyValue.call(this, name)
  }
  const {get, set} = Object.getOwnPropertyDescriptor(Node.prototype, "textContent")
  Object.defineProperty(HTMLStyleElement.prototype, "textContent", {get, set(text) {
    needless.rewrites += text.includes("position") && text === this.textContent
    set.call(this, text)
  }})
}"""


@pytest.mark.parametrize("patched", [True, False])
def test_the_patches_of_bokeh_spare_a_repaint_needless_style_work(visit, patched):
    """If Bokeh no longer does the needless work without them, the patches can go."""
    page = settled(visit("f_root=0.2"))
    if not patched:
        page.add_init_script(LEAVE_BOKEH_UNPATCHED)
        page.reload()
    settled(page).evaluate(COUNT_NEEDLESS_WORK)
    type_in(page, "f_root", 0.005)
    verdict_says(page, "ΔK picks K = 3")
    needless = settled(page).evaluate("needless")
    assert [count == 0 for count in needless.values()] == [patched] * 2, needless


@pytest.mark.parametrize("patched", [True, False])
def test_a_change_of_one_plots_margin_repaints_no_other(visit, patched):
    """If Bokeh no longer repaints the others without the patch, the patch can go."""
    page = settled(visit())
    if not patched:
        page.add_init_script(LEAVE_BOKEH_UNPATCHED.replace("spareStyleWork", "layOutPlotsAlone"))
        page.reload()
    repainted = """() => {
      const views = [...Bokeh.index.query(view => view.model.toolbar && view.el.offsetWidth)], painted = new Set()
      for (const view of views) view.repainted.connect(() => painted.add(view))
      const [first] = views, {width} = first.frame.bbox
      first.model.setv({min_border_right: 60}, {sync: false})
      return [painted.size, width - first.frame.bbox.width]
    }"""
    plots, narrower = settled(page).evaluate(repainted)
    assert (plots == 1) == patched and plots and narrower > 20


def test_panel_still_draws_a_component_again_when_its_children_are_marked_stale(visit):
    page = settled(visit())
    drawn_anew = """async () => {
      const view = Bokeh.index.query_one(view => view.model.data?.slots?.includes("verdict"))
      const before = view.shadow_el.querySelector(".explore")
      await view.update_children()
      await new Promise(requestAnimationFrame)
      return before !== view.shadow_el.querySelector(".explore")
    }"""
    assert page.evaluate(drawn_anew)


@pytest.mark.parametrize("patched", [True, False])
def test_a_click_in_a_new_component_does_not_send_the_component_back(serve, browse, patched):
    """If Bokeh no longer sends it back without the patch, the patch can go."""
    sent = []
    with nullcontext() if patched else pytest.raises(AssertionError, match="already known"), serve() as (url, _):
        page = browse("about:blank")
        page.on("websocket", lambda socket: socket.on("framesent", lambda frame: sent.append(str(frame))))
        if not patched:
            page.add_init_script(LEAVE_BOKEH_UNPATCHED.replace("spareStyleWork", "sendNoModelsBack"))
        page.goto(url)
        settled(page).click("nav >> text=Your data")
        press(page, "Try an example")
        page.wait_for_selector("text=Results for example")
    assert any('"type":"object"' in frame for frame in sent) != patched


def test_no_other_script_uses_private_parts():
    scripts = [path for path in files("whichk.assets").iterdir() if path.name.endswith(".js")]
    private = re.compile(r"\._[a-z]|\.prototype\b|Bokeh\.require")
    assert [path.name for path in scripts if private.search(path.read_text("utf-8"))] == ["internals.js"]
