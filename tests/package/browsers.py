"""Debian's Chromium and Firefox, headless, behind one small interface. Their input is real, not made by script."""

import base64
import json
import re
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import sync_playwright
from websockets.sync.client import connect

FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]

# WebDriver's codes for the keys that are no characters.
KEYS = {
    "Tab": "\ue004",
    "Enter": "\ue006",
    "Shift": "\ue008",
    "Escape": "\ue00c",
    "PageDown": "\ue00f",
    "End": "\ue010",
    "Home": "\ue011",
    "ArrowLeft": "\ue012",
    "ArrowUp": "\ue013",
    "ArrowRight": "\ue014",
    "ArrowDown": "\ue015",
}


class Chromium:
    def __init__(self, page):
        self.page = page
        self.errors = []
        page.on("pageerror", lambda error: self.errors.append(error))

    def open(self, path, width, height):
        self.page.set_viewport_size({"width": width, "height": height})
        self.page.goto(path.as_uri())

    def evaluate(self, expression):
        return self.page.evaluate(expression)

    def drag(self, start, end):
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*end)
        self.page.mouse.up()

    def wheel(self, at, dy):
        self.page.mouse.move(*at)
        self.page.mouse.wheel(0, dy)

    def press(self, *keys):
        self.page.keyboard.press("+".join(keys))

    def screenshot(self):
        return self.page.screenshot()


class Firefox:
    """Speaks WebDriver BiDi, since Playwright drives only its own build of Firefox."""

    def __init__(self, socket):
        self.socket = socket
        self.errors = []
        self.call("session.new", capabilities={})
        self.call("session.subscribe", events=["log.entryAdded"])
        self.context = self.call("browsingContext.create", type="tab")["context"]

    def call(self, method, **params):
        self.socket.send(json.dumps({"id": 1, "method": method, "params": params}))
        while (message := json.loads(self.socket.recv(timeout=120)))["type"] == "event":
            if message["params"]["type"] == "javascript":
                self.errors.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]

    def perform(self, kind, *actions):
        self.call(
            "input.performActions", context=self.context, actions=[{"type": kind, "id": kind, "actions": actions}]
        )

    def open(self, path, width, height):
        self.call("browsingContext.setViewport", context=self.context, viewport={"width": width, "height": height})
        self.call("browsingContext.navigate", context=self.context, url=path.as_uri(), wait="complete")

    def evaluate(self, expression):
        script = f"Promise.resolve({expression}).then((value) => JSON.stringify(value ?? null))"
        answer = self.call("script.evaluate", expression=script, target={"context": self.context}, awaitPromise=True)
        assert answer["type"] == "success", answer
        return json.loads(answer["result"]["value"])

    def drag(self, start, end):
        first, last = ({"type": "pointerMove", "x": x, "y": y} for x, y in (start, end))
        self.perform("pointer", first, {"type": "pointerDown", "button": 0}, last, {"type": "pointerUp", "button": 0})

    def wheel(self, at, dy):
        self.perform("wheel", {"type": "scroll", "x": at[0], "y": at[1], "deltaX": 0, "deltaY": dy})

    def press(self, *keys):
        strokes = [("keyDown", key) for key in keys] + [("keyUp", key) for key in reversed(keys)]
        self.perform("key", *({"type": kind, "value": KEYS.get(key, key)} for kind, key in strokes))

    def screenshot(self):
        return base64.b64decode(self.call("browsingContext.captureScreenshot", context=self.context)["data"])


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield Chromium(playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS).new_page())


@contextmanager
def firefox():
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        Path(profile, "user.js").write_text('user_pref("network.dns.disabled", true);\n')
        command = ["firefox-esr", "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
            try:
                address = next(found[0] for line in process.stderr if (found := re.search(r"ws://\S+", line)))
                process.stderr.close()  # A full pipe would stop it.
                with connect(f"{address}/session", proxy=None, max_size=None, ping_interval=None) as socket:
                    yield Firefox(socket)
            finally:
                process.terminate()
