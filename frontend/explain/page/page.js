// Compares the two graphs, and ties their panes to the lists and the search.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);

function append(parent, tag, text = "", className = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text, className }));
}

// Turns the places of values into references, and gives each node its neighbours.
function connect({ nodes, values }) {
  for (const node of nodes) {
    node.reads = node.reads.map((place) => values[place]);
    node.writes = node.writes.map((place) => values[place]);
    node.sources = [...new Set(node.reads.map((value) => value.writer).filter(Boolean))];
    node.readers = [];
    node.label = node.name || (node.writes[0]?.name ?? "");
    node.isSmall = node.writes.every((value) => value.type === "int64" && /^\[\d?\]$/.test(value.shape));
    for (const source of node.sources) source.readers.push(node);
    for (const value of node.writes) value.writer = node;
  }
  return nodes;
}

// A node's counterpart in the other graph has its operator, and its result or else its name.
function compare(before, after) {
  for (const identify of [(node) => node.writes[0]?.name, (node) => node.name]) {
    const keyOf = (node) => !node.counterpart && identify(node) && JSON.stringify([node.kind, node.op, identify(node)]);
    const waiting = new Map(before.filter(keyOf).map((node) => [keyOf(node), node]));
    for (const node of after) {
      const counterpart = waiting.get(keyOf(node));
      if (counterpart && !counterpart.counterpart) [node.counterpart, counterpart.counterpart] = [counterpart, node];
    }
  }
  const formOf = (node) => JSON.stringify([node.attributes, [...node.reads, ...node.writes].map((v) => v.shape)]);
  for (const [nodes, alone] of [[before, "removed"], [after, "added"]]) {
    for (const node of nodes) {
      if (!node.counterpart) node.change = alone;
      else if (formOf(node) !== formOf(node.counterpart)) node.change = "changed";
    }
  }
}

const graphs = [connect(data.before), connect(data.after)];
compare(...graphs);
const panes = ["before", "after"].map((id, side) => new Pane(byId(id).lastChild, graphs[side], follow, select));
const [before, after] = panes;
const otherThan = (pane) => (pane === before ? after : before);

// The heights of the nodes that both graphs have. Equal places in the two lists are level with each other.
for (const pane of panes) pane.levels = pane.nodes.filter((node) => node.counterpart).map((node) => node.y).sort((a, b) => a - b);

function levelWith(pane, y) {
  const [from, to] = [pane.levels, otherThan(pane).levels];
  if (from.length === 0) return y;
  const next = from.findIndex((level) => level > y);
  if (next <= 0) return to.at(next) + y - from.at(next);
  return to[next - 1] + ((to[next] - to[next - 1]) * (y - from[next - 1])) / (from[next] - from[next - 1]);
}

// The middle of the nodes that show at this height.
function middleAt(pane, y, scale) {
  const near = pane.nodes.filter((node) => Math.abs(node.y - y) * scale <= pane.svg.clientHeight / 2);
  const xs = near.map((node) => node.x).sort((a, b) => a - b);
  return xs[xs.length >> 1] ?? pane.x;
}

function follow(pane, dx) {
  const other = otherThan(pane);
  if (byId("together").checked) other.look(other.x + dx, levelWith(pane, pane.y), pane.scale);
}

function goTo(node) {
  const scale = Math.max(node.pane.scale, 0.8);
  const other = otherThan(node.pane);
  if (panes.some((pane) => pane.fittingScale < scale)) {
    node.pane.look(node.x, node.y, scale);
    const y = node.counterpart?.y ?? levelWith(node.pane, node.y);
    if (byId("together").checked) other.look(node.counterpart?.x ?? middleAt(other, y, scale), y, scale);
  } else {
    fit();
  }
  select(node);
}

function fit() {
  const scale = Math.min(before.fittingScale, after.fittingScale);
  for (const pane of panes) pane.fit(scale);
}

function mark(className, elements) {
  for (const element of document.querySelectorAll(`.${className}`)) element.classList.remove(className);
  for (const element of elements) element?.classList.add(className);
}

function select(node) {
  const edges = node.pane.edges.filter((edge) => edge.from === node || edge.to === node);
  mark("selected", [node, node.counterpart, node.entry, ...edges].map((item) => item?.element));
  const holders = new Set(node.entry?.holders);
  const holds = (other) => holders.has(other.kind === "output" ? other.name : other.writes[0]?.name) && other !== node;
  mark("holder", after.nodes.filter(holds).map((other) => other.element));
  node.entry?.element.scrollIntoView({ block: "nearest" });

  const panel = byId("selection");
  panel.replaceChildren();
  append(panel, "div", `${node.op} ${node.label}`);
  if (node.kind === "operator") {
    const counterpart = node.change === "changed" ? `; ${node.pane === after ? "before" : "after"}: ${grouped(node.counterpart.cost)}` : "";
    append(panel, "div", `Cost ${grouped(node.cost)}${counterpart}`);
  }
  for (const attribute of node.attributes) append(panel, "div", attribute);
  for (const value of node.reads) {
    const text = `Reads ${value.writer ? "" : "constant "}${value.name}: ${value.type}${value.shape}`;
    append(panel, "div", text, value.writer ? "link" : "").onclick = () => value.writer && goTo(value.writer);
  }
  for (const value of node.writes) append(panel, "div", `Writes ${value.name}: ${value.type}${value.shape}`);
}

function listTransposes(id, pane, heading) {
  const writers = new Map(pane.nodes.filter((node) => node.op === "Transpose").map((n) => [n.writes[0]?.name, n]));
  byId(id).firstChild.textContent = `${heading} (${grouped(data[id].length)})`;
  for (const entry of data[id]) {
    entry.element = append(byId(id), "button", "", "entry");
    append(entry.element, "div", entry.title + (entry.cost === undefined ? "" : `, cost ${grouped(entry.cost)}`));
    for (const reason of entry.reasons) append(entry.element, "div", reason);
    const node = writers.get(entry.value);
    if (node) [node.entry, entry.element.onclick] = [entry, () => goTo(node)];
    else append(entry.element, "div", "It is not in the main graph, so it is not drawn.");
  }
}

function listenToSearch() {
  let matches = [];
  let current = 0;
  const step = (by) => {
    current = (current + by + matches.length) % matches.length || 0;
    byId("matches").textContent = matches.length > 0 ? `${current + 1} of ${matches.length}; Enter for the next` : "No match";
    if (matches.length > 0) goTo(matches[current]);
  };
  byId("search").addEventListener("input", (event) => {
    const query = event.target.value.trim().toLowerCase();
    const texts = (node) => [node.op, node.name, ...node.writes.map((value) => value.name)];
    const isMatch = (node) => query && texts(node).some((text) => text.toLowerCase().includes(query));
    matches = [...after.nodes, ...before.nodes].filter(isMatch);
    current = 0;
    mark("match", matches.map((node) => node.element));
    document.body.classList.toggle("searching", matches.length > 0);
    if (query) step(0);
    else byId("matches").textContent = "";
  });
  byId("search").addEventListener("keydown", (event) => event.key === "Enter" && step(event.shiftKey ? -1 : 1));
}

// All of a small graph. Of a large one, the start at a size that can be read.
function showStart() {
  const scale = 0.8;
  if (panes.every((pane) => pane.fittingScale >= 0.6)) return fit();
  for (const pane of panes) {
    // Arithmetic on constants may fill the rows above the first input.
    const start = pane.nodes.find((node) => node.op === "input") ?? pane.nodes[0] ?? { x: 0, y: 0 };
    pane.look(start.x, start.y + (pane.svg.clientHeight / 2 - 60) / scale, scale);
  }
}

document.title = `${data.title} - untwist`;
byId("title").textContent = data.title;
byId("verdict").textContent = data.verdict;
for (const id of ["totals", "operators"]) {
  for (const cells of data[id]) {
    const row = append(byId(id), "tr");
    for (const cell of cells) append(row, "td", cell);
  }
}
byId("advice").hidden = data.advice.length === 0;
for (const advice of data.advice) append(byId("advice"), "div", advice);
listTransposes("remaining", after, "Transposes that remain, dearest first");
listTransposes("removed", before, "Transposes that went or moved, and by which rules");
listenToSearch();
for (const [id, factor] of [["zoom-in", 1.5], ["zoom-out", 1 / 1.5]]) {
  byId(id).onclick = () => (byId("together").checked ? [after] : panes).forEach((pane) => pane.zoom(factor));
}
byId("fit").onclick = fit;
showStart();
