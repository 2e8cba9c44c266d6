// Makes elements, and words for numbers. Names from the model only ever become text nodes.

const byId = (id) => document.getElementById(id);

function append(parent, tag, text = "", className = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text, className }));
}

// Unlike a button, it breaks across lines with the sentence around it.
function appendLink(parent, text, action) {
  const link = Object.assign(append(parent, "a", text, "link"), { tabIndex: 0, role: "link" });
  link.addEventListener("click", (event) => {
    event.stopPropagation();
    action();
  });
  link.addEventListener("keydown", (event) => event.key === "Enter" && link.click());
  return link;
}

function draw(parent, tag, attributes, text = "") {
  const element = parent.appendChild(document.createElementNS("http://www.w3.org/2000/svg", tag));
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return element;
}

const clamp = (value, least, most) => Math.min(most, Math.max(least, value));
const sumOf = (items, amountOf) => items.reduce((sum, item) => sum + amountOf(item), 0);

// The first of `items` whose score is lowest.
function leastOf(items, scoreOf) {
  return items.reduce((best, item) => (scoreOf(item) < scoreOf(best) ? item : best), items[0]);
}

const counted = (count, noun) => `${count.toLocaleString("en-US")} ${noun}${count === 1 ? "" : "s"}`;

function inTime(nanoseconds) {
  const [unit, size] = [["s", 1e9], ["ms", 1e6], ["us", 1e3]].find(([, size]) => nanoseconds >= size) ?? ["ns", 1];
  return `${(nanoseconds / size).toFixed(size > 1 ? 1 : 0)} ${unit}`;
}
