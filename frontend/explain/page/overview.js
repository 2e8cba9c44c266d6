// A graph that is too large to read whole, as a few parts in running order. Both graphs have the same parts.

const MOST_PARTS = 10;

// Stretches of places, as { start, end }. Each repeat lies within one.
function partsOf({ places, repeats }) {
  const length = Math.ceil((places.length - sumOf(repeats, hiddenBy)) / MOST_PARTS);
  const parts = [];
  const cutUpTo = (end) => {
    for (let start = parts.at(-1)?.end ?? 0; start < end; start += length) {
      parts.push({ start, end: Math.min(end, start + length) });
    }
  };
  for (const repeat of repeats) {
    cutUpTo(repeat.start);
    parts.push({ start: repeat.start, end: endOf(repeat) });
  }
  cutUpTo(places.length);
  while (parts.length > MOST_PARTS) {
    const first = leastOf([...parts.keys()].slice(0, -1), (index) => parts[index + 1].end - parts[index].start);
    parts.splice(first, 2, { start: parts[first].start, end: parts[first + 1].end });
  }
  return parts;
}

// The operators that take most time.
function mainOperatorsOf(nodes) {
  const times = new Map();
  for (const { op, nanoseconds } of nodes) times.set(op, (times.get(op) ?? 0) + nanoseconds);
  return [...times.keys()].sort((a, b) => times.get(b) - times.get(a)).slice(0, 3);
}

function appendPart(nav, nodes, repeats) {
  const button = append(nav, "button", "", "part");
  const [top, bottom] = [append(button, "div"), append(button, "div")];
  const layers = repeats.length > 0 ? `${counted(sumOf(repeats, ({ count }) => count), "layer")}: ` : "";
  append(top, "b", layers + (mainOperatorsOf(nodes).join(", ") || "Nothing"));
  append(top, "span", `${counted(nodes.length, "node")}, ${inTime(sumOf(nodes, (node) => node.nanoseconds))}`);
  append(bottom, "span", nodes.some(isWork) ? `from ${nodes.find(isWork).label}` : "");
  const bar = append(bottom, "span", "", "bar");
  for (const change of Object.keys(SIGNS)) {
    append(bar, "span", "", change).style.flexGrow = nodes.filter((node) => node.change === change).length;
  }
  return button;
}

class Overview {
  // It covers each pane with one of `navs`.
  constructor(navs, comparison) {
    Object.assign(this, { navs, comparison });
    comparison.addEventListener("move", () => this.close());
    for (const nav of navs) {
      nav.addEventListener("keydown", (event) => {
        const next = { ArrowUp: event.target.previousSibling, ArrowDown: event.target.nextSibling }[event.key];
        if (next) event.preventDefault();
        next?.focus();
      });
    }
  }

  get isOpen() {
    return !this.navs[BEFORE].hidden;
  }

  open() {
    const { scope, panes } = this.comparison;
    const here = panes[BEFORE].middleNode(isWork)?.place;
    for (const nav of this.navs) Object.assign(nav, { hidden: false }).replaceChildren();
    for (const { start, end } of partsOf(scope)) {
      const nodes = scope.places.slice(start, end).flat().filter(isOperator);
      const repeats = scope.repeats.filter((repeat) => repeat.start >= start && repeat.start < end);
      this.navs.forEach((nav, side) => {
        const own = nodes.filter((node) => node.side === side);
        const button = appendPart(nav, own, repeats);
        button.classList.toggle("here", here >= start && here < end);
        button.addEventListener("click", () => this.comparison.goTo(own.find(isWork) ?? nodes[0]));
      });
    }
    this.navs[BEFORE].querySelector(".here")?.focus();
  }

  // If it had the focus, that goes to the pane beneath.
  close() {
    this.navs.forEach((nav, side) => {
      if (nav.contains(document.activeElement)) this.comparison.panes[side].svg.focus();
      nav.hidden = true;
    });
  }
}
