"""The page of --html, in headless Chromium."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

HOSTILE = '</script><img src=x onerror="document.title=1"><!--'
FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture
def show():
    errors = []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS).new_page()
        page.on("pageerror", errors.append)

        def open_page(graph):
            Path("g.json").write_text(graph)
            subprocess.run(["untwist", "explain", "g.json", "--html", "g.html"], check=True, capture_output=True)
            page.goto(Path("g.html").resolve().as_uri())
            return page

        yield open_page
    assert errors == []


def test_names_stay_text(show):
    page = show(Path("examples/channels-last.json").read_text().replace('"image"', json.dumps(HOSTILE)))
    assert page.title() == "g.json - untwist"
    assert page.locator("img").count() == 0
    assert "</script><img" in page.locator("#remaining").inner_text()
    assert page.locator("#remaining .entry").count() == 1
    assert page.locator("#removed .entry").count() == 3


def test_search_and_zoom_on_2000_nodes(show):
    swap = {"op": "Transpose", "attrs": {"perm": [1, 0]}}
    nodes = [
        {**(swap if i % 2 else {"op": "Tanh"}), "inputs": [f"v{i}"], "outputs": [f"v{i + 1}"]} for i in range(2000)
    ]
    inputs = [{"name": "v0", "type": "float32", "shape": [3, 5]}]
    page = show(json.dumps({"inputs": inputs, "nodes": nodes, "outputs": ["v2000"]}))
    page.fill("#search", "v1998")
    assert "Transpose v1998" in page.locator("#selection").inner_text()
    box = page.locator("#before .selected.match").bounding_box()
    assert 0 < box["y"] < page.viewport_size["height"]
    page.click("#zoom-in")
    assert page.locator("#before .selected.match").bounding_box()["width"] > box["width"] * 1.4
