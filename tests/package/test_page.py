"""The page of --html, in Chromium and in Firefox. UNTWIST_SCREENSHOTS names a folder for how each test ends."""

import json
import os
import subprocess
import sys
from pathlib import Path

import browsers
import page_models
import pytest
from page_driver import Page

CHANNELS_LAST = (Path(__file__).resolve().parents[2] / "examples/channels-last.json").read_text()
HOSTILE = '</script><img src=x onerror="document.title=1"><!--'
GRAPHS = {
    "channels-last": lambda: CHANNELS_LAST,
    "hostile": lambda: CHANNELS_LAST.replace('"image"', json.dumps(HOSTILE)),
    "empty": lambda: '{"inputs": [{"name": "x", "type": "float32", "shape": [2]}], "nodes": [], "outputs": ["x"]}',
}


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request):
    with getattr(browsers, request.param)() as running:
        yield running


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    return tmp_path_factory.mktemp("pages")


@pytest.fixture
def show(browser, pages, request):
    def open_page(name, width=1300, height=760):
        graph, page = pages / f"{name}.json", pages / f"{name}.html"
        if not page.exists():
            graph.write_text(GRAPHS[name]() if name in GRAPHS else json.dumps(getattr(page_models, name)()))
            subprocess.run(["untwist", "explain", graph, "--html", page], check=True, stdout=sys.stderr)
        browser.open(page, width, height)
        return Page(browser)

    browser.errors.clear()
    yield open_page
    if folder := os.environ.get("UNTWIST_SCREENSHOTS"):
        Path(folder, f"{request.node.name}.png").write_bytes(browser.screenshot())
    assert browser.errors == []


def test_names_stay_text(show):
    page = show("hostile")
    page.click("#after .input")
    assert page.text("title:not(svg *)") == "hostile.json - untwist"
    assert page.count("img") == 0
    assert "</script><img" in page.text("#remaining") and HOSTILE in page.text("#details")
    assert (page.count("#remaining .entry"), page.count("#removed .entry")) == (1, 3)


def test_it_leads_with_what_was_saved(show):
    page = show("channels-last")
    labels = ["Estimated time", "Multiply-adds", "Bytes moved", "Nodes", "File size"]
    assert page.seen("#totals td:first-child") == labels
    assert page.texts("#totals tr:nth-child(5) td") == ["Nodes", "9", "5", "-44.4%"]
    assert "folded into weights" in page.text("#savings")


def test_a_node_in_another_layout_or_with_other_weights_is_changed(show):
    page = show("channels-last")
    for side in ["before", "after"]:
        assert page.operators(f"#{side} .node.changed") == ["Conv", "Relu", "ReduceMax"]
    assert page.operators("#before .node.removed") == ["Transpose", "Add", "Transpose", "Transpose"]
    assert page.count(".node.added") == 0


def test_each_conv_of_a_mobilenet_is_changed(show):
    page = show("mobilenet")
    page.click("#fold")
    for side in ["before", "after"]:
        assert page.operators(f"#{side} .node").count("Conv") == 19
        assert page.operators(f"#{side} .node.changed").count("Conv") == 19


def test_a_folded_add_shows_its_conv(show):
    page = show("channels-last")
    page.click("#before .node", "Add")
    assert page.text("#details .fate").startswith("Folded into this Conv")
    assert page.operators("#after .node.selected") == ["Conv"]
    assert page.seen("#after .node.selected.changed")
    page.click("#details .fate .link")
    assert "It took in Add." in page.texts("#details p")


def test_a_matmul_and_its_bias_show_their_gemm(show):
    page = show("bert")
    for op, words in [("MatMul", "Changed into this Gemm"), ("Add", "Folded into this Gemm")]:
        page.search(f"layer2.up.{'weight' if op == 'MatMul' else 'bias'}")
        page.click("#before .node.selected" if op == "MatMul" else "#before .node.removed.match")
        assert page.text("#details h3").startswith(f"{op} layer2/")
        assert page.text("#details .fate").startswith(words)
        assert page.operators("#after .node.selected") == ["Gemm"] and page.seen("#after .node.selected")
        page.click("#details .fate .link")
        assert "Reads constant layer2.up.weight" in page.text("#details")


def test_a_counterpart_comes_into_view_with_what_changed(show):
    page = show("mobilenet")
    page.click("#fold")
    page.click("#together")
    page.scroll("after", 2000)
    page.click("#before .node", "Relu")
    assert page.operators("#after .node.selected") == ["Relu"] and page.seen("#after .node.selected")
    assert "Result: float32[1,30,30,8] -> float32[1,8,30,30]" in page.seen("#details p")


@pytest.mark.parametrize("side", ["before", "after"])
def test_both_graphs_stay_in_view_from_top_to_bottom(show, side):
    page = show("swin")
    page.click("#fold")
    assert page.count("#before .node") > 350
    for _ in range(200):
        assert len(page.seen("#before .node")) >= 5 and len(page.seen("#after .node")) >= 5
        if page.seen(f"#{side} .output"):
            break
        page.scroll(side, 450)
    page.scroll(side, 450)
    assert len(page.seen(".node.output")) == 2


def test_fit_gives_an_overview_and_start_leads_home(show):
    page = show("swin")
    home = page.nodes_seen(".node")
    page.click("#fit")
    for side in ["before", "after"]:
        parts = page.seen(f"#{side} .part")
        assert 5 <= len(parts) == page.count(f"#{side} .part")
        assert any("layers: " in part for part in parts)
    assert page.seen(".node") == []
    page.click("#after .part", index=len(parts) - 1)
    assert page.seen(".part") == [] and len(page.seen(".node.selected")) == 2
    assert page.seen(".node.input") == []
    page.click("#start")
    assert page.nodes_seen(".node") == home and home.count("image") == 2


def test_fit_shows_all_of_a_small_graph(show):
    page = show("channels-last")
    for _ in range(2):
        page.click("#zoom-in")
    assert len(page.seen(".node")) < page.count(".node")
    page.click("#fit")
    assert len(page.seen(".node")) == page.count(".node")


def test_the_reason_of_an_entry_stays_visible(show):
    page = show("swin")
    page.click("#remaining .group > .entry .title .link", index=2)
    lines = page.texts(".entry.selected p")
    assert len(lines) >= 3 and page.seen(".entry.selected p") == lines
    assert page.operators("#after .node.selected") == ["Transpose"] and page.seen("#details h3")


def test_each_node_in_a_reason_is_a_link_on_the_side_that_is_said(show):
    page = show("swin")
    page.click("#fold")
    places = set()
    for group in range(page.count("#remaining .group")):
        entry = f"#remaining .group:nth-of-type({group + 1}) > .entry"
        page.click(f"{entry} .title .link")
        name = page.nodes_seen("#after .node.selected")[0]
        reasons = f"{entry} p:not(.title)"
        assert "".join(page.texts(reasons)).count('"') == 2 * page.count(f"{reasons} .link")
        for line, reason in enumerate(page.texts(reasons)):
            place = reason.split(":")[0]
            if place not in ("Above", "Below"):
                continue
            page.click(f"{entry} p:nth-child({line + 2}) .link")
            (holder,) = page.nodes_seen("#after .node.selected")
            assert f'"{holder}"' in reason
            tops = "return all.find((e) => e.textContent === {}).parentNode.getBoundingClientRect().top"
            rise = (
                page.query("#after title", "", tops.format(json.dumps(name))) - page.box("#after .node.selected")["top"]
            )
            assert (rise > 0) == (place == "Above"), reason
            places.add(place)
    assert places == {"Above", "Below"}


def test_search_counts_a_node_once_and_finds_weights(show):
    page = show("bert")
    page.search("Softmax")
    layers = []
    for number in range(1, 5):
        assert page.text("#matches").startswith(f"{number} of 4")
        assert page.operators(".node.selected") == ["Softmax"] * 2 and len(page.seen(".node.selected")) == 2
        layers += [line for line in page.texts("#details p") if line.startswith("Writes")]
        page.press("Enter")
    assert len(set(layers)) == 4
    page.search("layer3.down.weight")
    assert page.text("#matches") == "1 of 1"
    assert "Reads constant layer3.down.weight" in page.text("#details")
    page.search("nothing")
    assert page.text("#matches") == "No match"


def test_repeated_layers_fold_into_one(show):
    page = show("mobilenet")
    assert page.texts(".node.layers text:first-of-type") == ["5 more layers like the one above"] * 2
    assert page.operators("#after .node").count("Conv") == 4
    page.search("block3.depthwise")
    counts = [text.split()[0] for text in page.texts("#after .node.layers text:first-of-type")]
    assert counts == ["3", "2"]
    page.click("#start")
    page.scroll_to("after", ".node.layers")
    page.click("#after .node.layers")
    assert page.count(".node.layers") == 0 and page.operators("#after .node").count("Conv") == 19


def test_the_keyboard_does_what_the_mouse_does(show):
    page = show("mobilenet")
    page.press("/")
    for _ in range(7):
        page.press("Tab")
    assert page.count("#before svg:focus") == 1
    page.press("ArrowDown")
    for _ in range(12):
        page.press("ArrowUp")
    assert page.text("#details h3") == "input image"
    for _ in range(4):
        page.press("ArrowDown")
    assert page.text("#details .fate").startswith("Folded into this Conv")
    page.press("Enter")
    assert page.count("#after svg:focus") == 1 and page.text("#details h3").startswith("Conv")

    width = page.box("#after .node.selected")["width"]
    page.press("=")
    assert page.box("#after .node.selected")["width"] > 1.4 * width
    for keys in [("Shift", "ArrowDown"), ("PageDown",)]:
        top = page.box("#after .input")["top"]
        page.press(*keys)
        assert page.box("#after .input")["top"] < top
    page.press("End")
    assert len(page.seen(".node.output")) == 2
    page.press("Home")
    assert len(page.seen(".node.input")) == 2
    page.press("f")
    page.press("ArrowDown")
    page.press("Enter")
    assert page.seen(".part") == [] and page.seen("#before .node.selected")
    page.press("Escape")
    assert page.count(".node.selected") == 0


def test_a_drag_pans_and_selects_nothing(show):
    page = show("swin")
    x, y = page.middle("#before .node", "Transpose")
    top = page.box("#before .input")["top"]
    page.browser.drag((x, y), (x, y - 60))
    assert page.box("#before .input")["top"] == pytest.approx(top - 60, abs=1)
    assert page.count(".node.selected") == 0


def test_a_narrow_screen_stacks_the_panes(show):
    page = show("bert", width=500, height=900)
    before, after, details = (page.box(part) for part in ["#before", "#after", "#details"])
    assert before["bottom"] <= after["top"] and after["bottom"] <= details["top"]
    assert before["width"] == after["width"] > 470
    assert page.query("html", "", "return all[0].scrollWidth") <= 500
    page.click("#before .node", "Tanh")
    assert len(page.seen(".node.selected")) == 2


def test_the_bodies_of_an_if_are_drawn(show):
    page = show("branches")
    assert page.texts("#totals tr:nth-child(5) td")[1:3] == ["9", "5"]
    page.click("#before .node", "If")
    page.click("#details .link", "Open else_branch")
    assert page.operators("#before .node.removed") == ["Transpose"] * 2
    assert page.operators("#after .node.computing") == ["Relu", "Sigmoid"] and page.count(".node.added") == 0
    page.click("#removed .entry .link", "then/")
    assert page.text("#scope option:checked").startswith("then_branch of If")
    assert page.operators("#before .node.selected") == ["Transpose"]


def test_a_graph_without_nodes(show):
    page = show("empty")
    page.click("#fit")
    assert len(page.seen(".node.kept")) == 4


def test_search_and_zoom_on_2000_nodes(show):
    page = show("chain")
    page.click("#fold")
    page.search("Transpose_1997")
    assert page.text("#details h3") == "Transpose /Transpose_1997"
    width = page.box("#before .selected.match")["width"]
    page.click("#zoom-in")
    assert page.seen("#before .selected.match") and page.box("#before .selected.match")["width"] > 1.4 * width
