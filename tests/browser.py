"""Fixtures that drive real headless Chromium: the one on PATH, or the one FIRTH_CHROMIUM names."""

import os
import shutil
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import sync_playwright

PROGRAMS = ("chromium", "chromium-browser", "google-chrome")
WIDE = {"width": 1280, "height": 900}
PHONE = {"width": 390, "height": 844}


@pytest.fixture(scope="module")
def chromium():
    """Per module, because Playwright holds this thread's event loop while it is open."""
    program = os.environ.get("FIRTH_CHROMIUM") or next(
        filter(None, map(shutil.which, PROGRAMS)), None
    )
    if program is None:
        pytest.skip("no Chromium on PATH: install it, or set FIRTH_CHROMIUM to its program")
    with sync_playwright() as playwright:
        # Software WebGL lets 3D figures draw on a machine with no graphics card.
        browser = playwright.chromium.launch(
            executable_path=program, args=["--enable-unsafe-swiftshader"]
        )
        yield browser
        browser.close()


@pytest.fixture
def visit(chromium):
    """`visit(url, **context_options)` opens a page.

    The test fails if a page logs an error, throws, opens a dialog, or asks for anything
    outside its own server (or, for a file, anything but itself). Such requests are stopped.
    A test that expects a problem takes it out of the list `page.problems`.
    """
    pages = []

    def visit(url, *, viewport=WIDE, **options):
        page = chromium.new_context(viewport=viewport, **options).new_page()
        page.set_default_timeout(60_000)
        page.problems = problems = []
        pages.append(page)

        def is_outside(address):
            if url.startswith("file:"):
                return address.partition("#")[0] != url.partition("#")[0]
            return urlsplit(address)[:2] != urlsplit(url)[:2]

        def on_outside_request(route):
            problems.append(f"outside request: {route.request.url}")
            route.abort()

        def on_console(message):
            if message.type == "error":
                problems.append(f"console error: {message.text}")

        def on_dialog(dialog):
            problems.append(f"dialog: {dialog.message}")
            dialog.dismiss()

        page.context.route(is_outside, on_outside_request)
        page.on("console", on_console)
        page.on("dialog", on_dialog)
        page.on("pageerror", lambda error: problems.append(f"uncaught error: {error}"))
        page.goto(url)
        return page

    yield visit
    for page in pages:
        page.context.close()
    assert [problem for page in pages for problem in page.problems] == []
