"""What browser tests do to a page, as a user would."""

from pathlib import Path

from playwright.sync_api import expect

PLOT = "title => [...Bokeh.index.query(view => view.model.title?.text?.startsWith(title))][0]"


def settled(page):
    page.wait_for_selector(".status.final", state="attached")
    return page


def verdict_says(page, text):
    expect(page.locator(".verdict")).to_contain_text(text)


def type_in(page, name, value):
    page.fill(f"#{name}", str(value))
    page.press(f"#{name}", "Enter")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def place(page, title, x, y):
    """Where a point of the plot with this title is on the screen."""
    page.wait_for_function(f"title => ({PLOT})(title)?.is_idle", arg=title)
    return page.evaluate(
        f"""([title, x, y]) => {{
          const view = ({PLOT})(title)
          view.el.scrollIntoView({{block: "nearest"}})
          const box = view.el.getBoundingClientRect()
          return [box.x + view.frame.x_scale.compute(x), box.y + view.frame.y_scale.compute(y)]
        }}""",
        [title, x, y],
    )


def download(page, selector):
    with page.expect_download() as event:
        page.click(selector)
    return Path(event.value.path())


def copied(page):
    """The link that Copy link has just put on the clipboard."""
    page.context.grant_permissions(["clipboard-read"])
    expect(page.locator("#notices")).to_contain_text("Link copied")
    return page.evaluate("navigator.clipboard.readText()")
