"""Headless Chromium, and `salientshape serve` in a process of its own."""

import re
import shutil
import signal
import subprocess
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.support.commands import COMMAND, heed_ctrl_c

FLAGS = (
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
)
DESKTOP = {"viewport": {"width": 1280, "height": 800}}
PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}
MISSING = "needs Chromium on PATH"


def program():
    return next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program(), args=FLAGS)


@contextmanager
def served(results):
    """The app's address. Ctrl-C must stop it, quietly."""
    arguments = [*COMMAND, "serve", str(results), "--port", "0"]
    with subprocess.Popen(
        arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, preexec_fn=heed_ctrl_c
    ) as server:
        try:
            address = re.search(r"http://\S+", server.stdout.readline())
            assert address, server.stderr.read()
            yield address[0]
        finally:
            server.send_signal(signal.SIGINT)
            errors = server.communicate(timeout=60)[1]
        assert server.returncode == 130, errors
        assert "Traceback" not in errors, errors


def trace(page, points):
    """Move the pressed mouse along `points`, given in shares of the pad. It stays pressed."""
    box = page.locator("#pad").bounding_box()
    for index, (x, y) in enumerate(points):
        page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"])
        if not index:
            page.mouse.down()


def settle(page):
    """Wait for the latest answer, and for the pictures on the screen."""
    page.wait_for_selector("#gallery[aria-busy=false]", state="attached")
    page.evaluate(
        """Promise.all([...document.images]
            .filter(image => image.checkVisibility())
            .filter(image => image.getBoundingClientRect().top < innerHeight)
            .map(image => image.decode()))"""
    )
