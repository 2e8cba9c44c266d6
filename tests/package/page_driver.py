"""What a user does with the page of --html, and what they then see."""

import json

# `find` gives the elements that match a selector and have the text. `seen` is whether one can be seen whole: nothing
# clips or covers it.
HELPERS = """
const find = (selector, text) => [...document.querySelectorAll(selector)].filter((e) => e.textContent.includes(text));
const seen = (element) => [...element.getClientRects()].length > 0 && [...element.getClientRects()].every((box) =>
  [[box.left + 6, box.top + box.height / 2], [box.right - 6, box.top + box.height / 2],
   [box.left + box.width / 2, box.top + 2], [box.left + box.width / 2, box.bottom - 2]]
    .every(([x, y]) => element.contains(document.elementFromPoint(x, y))));
const middle = (element) => {
  const box = element.getClientRects()[0];
  return [Math.round(box.left + box.width / 2), Math.round(box.top + box.height / 2)];
};
"""


class Page:
    def __init__(self, browser):
        self.browser = browser

    def query(self, selector, text, script):
        """Runs `script` on the list `all`, once the browser has drawn what came before."""
        frame = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"
        found = f"const all = find({json.dumps(selector)}, {json.dumps(text)});"
        return self.browser.evaluate(f"{frame}.then(() => {{ {HELPERS} {found} {script} }})")

    def count(self, selector, text=""):
        return self.query(selector, text, "return all.length")

    def texts(self, selector, text=""):
        return self.query(selector, text, "return all.map((e) => e.textContent)")

    def text(self, selector):
        (only,) = self.texts(selector)
        return only

    def seen(self, selector, text=""):
        """The texts of the elements that can be seen whole."""
        return self.query(selector, text, "return all.filter(seen).map((e) => e.textContent)")

    def nodes_seen(self, selector):
        """The names of the nodes that can be seen whole."""
        return self.query(selector, "", "return all.filter(seen).map((e) => e.querySelector('title').textContent)")

    def operators(self, selector):
        return [text.split()[-1] for text in self.texts(f"{selector} text:first-of-type")]

    def box(self, selector, text=""):
        return self.query(selector, text, "return all[0].getBoundingClientRect().toJSON()")

    def middle(self, selector, text="", index=0):
        """Lists are scrolled to show the element. A graph is not."""
        scroll = f"if (!all[{index}].closest('svg')) all[{index}].scrollIntoView({{block: 'nearest'}});"
        return self.query(selector, text, f"{scroll} return middle(all[{index}])")

    def click(self, selector, text="", index=0):
        point = self.middle(selector, text, index)
        self.browser.drag(point, point)

    def scroll(self, side, pixels):
        self.browser.wheel(self.middle(f"#{side} svg"), pixels)

    def scroll_to(self, side, selector, text=""):
        """Scrolls down until the first such node is in view."""
        for _ in range(100):
            if self.query(f"#{side} {selector}", text, "return seen(all[0])"):
                return
            self.scroll(side, 300)
        raise AssertionError(f"{selector} {text} never came into view")

    def press(self, *keys):
        self.browser.press(*keys)

    def search(self, query):
        self.query("#search", "", "all[0].select(); all[0].focus()")
        for character in query:
            self.press(character)
