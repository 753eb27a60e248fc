"""The main path in Firefox. Playwright drives only its own build, so this uses Selenium."""

import socket
import zipfile

import pytest
from selenium import webdriver
from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver.support.wait import WebDriverWait

from whichk.core import simulate
from whichk.core.io import write_plink

PATIENCE = 120  # seconds
QUIET = (
    "app.normandy.enabled",
    "app.update.auto",
    "browser.region.update.enabled",
    "browser.safebrowsing.downloads.enabled",
    "browser.safebrowsing.malware.enabled",
    "browser.safebrowsing.phishing.enabled",
    "browser.search.update",
    "datareporting.healthreport.uploadEnabled",
    "datareporting.policy.dataSubmissionEnabled",
    "dom.push.connection.enabled",
    "extensions.getAddons.cache.enabled",
    "extensions.update.enabled",
    "media.gmp-manager.updateEnabled",
    "network.captive-portal-service.enabled",
    "network.connectivity-service.enabled",
    "network.proxy.allow_bypass",
    "network.proxy.failover_direct",
    "toolkit.telemetry.enabled",
)
FIND = """
const [selector, text] = arguments
const within = root => [...root.querySelectorAll("*")].flatMap(e => [e, ...e.shadowRoot ? within(e.shadowRoot) : []])
return within(document).find(element => element.matches(selector) && element.textContent.includes(text))
"""
DRAWN = "return window.Bokeh && [...Bokeh.index.query(view => view.frame && view.model.title && view.is_idle)].length"


@pytest.fixture
def firefox(program, tmp_path, monkeypatch):
    """What its preferences do not silence goes to a proxy that never answers. Only 127.0.0.1 is reached directly."""
    monkeypatch.setenv("SE_OFFLINE", "true")
    monkeypatch.setenv("SE_AVOID_STATS", "true")
    options = webdriver.FirefoxOptions()
    options.binary_location = program("firefox")
    options.add_argument("--headless")
    options.enable_bidi = True
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        preferences = dict.fromkeys(QUIET, False) | {
            "network.dns.disabled": True,
            "network.proxy.type": 1,
            "browser.download.folderList": 2,
            "browser.download.dir": str(tmp_path),
        }
        for scheme in ("http", "ssl"):
            preferences[f"network.proxy.{scheme}"], preferences[f"network.proxy.{scheme}_port"] = deaf.getsockname()
        for name, value in preferences.items():
            options.set_preference(name, value)
        with webdriver.Firefox(options, webdriver.FirefoxService(program("geckodriver"))) as driver:
            driver.set_window_size(1440, 900)
            faults = []
            driver.script.add_javascript_error_handler(lambda error: faults.append(error.text))
            yield driver
    assert faults == []


def test_a_slider_an_upload_a_download_and_the_report(firefox, server, tmp_path):
    until = WebDriverWait(firefox, PATIENCE, ignored_exceptions=[StaleElementReferenceException]).until

    def find(selector, text=""):
        return until(lambda _: firefox.execute_script(FIND, selector, text), f"no {selector} with {text!r}")

    firefox.get(server[0])
    find(".verdict", "ΔK picks K = 2")
    slider = find("input[type=range][data-name=f_root]")
    quarter = slider.size["width"] // 4
    drag = webdriver.ActionChains(firefox).move_to_element_with_offset(slider, quarter, 0).click_and_hold()
    drag.move_by_offset(-2 * quarter, 0).release().perform()
    find(".verdict", "ΔK picks K = 3")
    until(lambda _: "f_root=0.00" in firefox.current_url and firefox.execute_script(DRAWN) >= 6)

    find("nav a", "Your data").click()
    files = write_plink(simulate(f_root=0.2, f_sub=0.1, n_samples=60, n_snps=900), tmp_path / "mine")
    find("input[type=file]").send_keys("\n".join(map(str, files)))
    until(lambda _: find("button", "Download zip").click() or True)
    headline = find(".verdict", "K = ").text
    with zipfile.ZipFile(until(lambda _: next(filter(zipfile.is_zipfile, tmp_path.glob("*.zip")), None))) as archive:
        archive.extractall(tmp_path / "out")

    firefox.get((tmp_path / "out" / "report.html").as_uri())
    assert find(".verdict").text == headline
    until(lambda _: firefox.execute_script(DRAWN))
