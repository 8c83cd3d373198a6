"""The report in a real browser."""

import shutil

import numpy as np
import pytest

from coterie import segment
from tests.made_tables import AWKWARD_TEXTS, EXAMPLE, awkward_table

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not installed")

RESULTS = {
    "example": lambda: segment(EXAMPLE, amount="Spend"),
    "awkward": lambda: segment(awkward_table(), 3, amount=AWKWARD_TEXTS[0]),
    "named tree": lambda: segment(awkward_table()[:24], 3, method="ward"),
    "wide": lambda: segment(np.random.default_rng(0).lognormal(14, 1, (90, 150)), 12),
}

# Elements that stick out of the window, other than within a box made to scroll.
STICKING_OUT = """[...document.querySelectorAll('main *')].filter(element =>
    !element.parentElement.closest('.scroll, svg, .bar')
    && element.getBoundingClientRect().right > innerWidth + 0.5).map(e => e.outerHTML)"""


@pytest.fixture(scope="module")
def browser():
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.mark.parametrize("name", RESULTS)
def test_the_page_is_offline_inert_and_fits_a_phone(browser, tmp_path, name):
    result = RESULTS[name]()
    address = (result.save(tmp_path / "out") / "report.html").as_uri()
    # Without its content policy, so that only escaping stands between users' text and the browser.
    page = browser.new_page(viewport={"width": 400, "height": 800}, bypass_csp=True, offline=True)
    requests, errors = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: errors.append(message.text))
    page.goto(address)

    assert (requests, errors) == ([address], [])
    assert page.evaluate("window.ran") is None
    assert page.locator("script, img").count() == 0
    assert page.locator(".card h3").all_text_contents() == list(result.names.values())
    assert page.locator("figure svg").count() == 12
    for width in (400, 700, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate(STICKING_OUT) == []
    if name == "awkward":
        assert all(text in page.inner_text("main") for text in AWKWARD_TEXTS[:5])
    page.close()
