// Finds the layers that a network repeats, and folds all but one of them away.
//
// Each node of both graphs has a `place` on one line: that of the input's working nodes in their running order. No edge
// runs backwards on it, so any stretch of it can become one node. A *repeat* is a stretch of `count` layers of `period`
// places each, which have the same operators in the input.

const LONGEST_LAYER = 600;

// Folding must hide this many places to be worth a click.
const FEWEST_HIDDEN = 12;

// A node without a place of its own goes with its first reader.
function spreadPlaces(nodes) {
  const earliest = new Map();
  for (const node of nodes) {
    earliest.set(node, node.sources.reduce((most, source) => Math.max(most, earliest.get(source)), node.place ?? 0));
    if (node.place !== undefined || node.readers.length === 0) node.place = earliest.get(node);
  }
  for (const node of [...nodes].reverse()) node.place ??= leastOf(node.readers, (reader) => reader.place).place;
}

// Returns the nodes at each place.
function assignPlaces([before, after]) {
  const work = before.filter(isWork);
  work.forEach((node, place) => {
    node.place = place;
    if (node.counterpart) node.counterpart.place = place;
  });
  [before, after].forEach(spreadPlaces);
  const places = Array.from({ length: Math.max(1, work.length) }, () => []);
  for (const node of [...before, ...after]) places[node.place].push(node);
  return places;
}

// Equal numbers for places that look alike. Constants and sizes do not count, since the first layer makes them for all.
function tokensOf(places) {
  const tokens = new Map();
  return places.map((nodes) => {
    const shown = nodes.filter((node) => node.side === BEFORE && (isWork(node) || !isOperator(node)));
    const key = shown.map((node) => node.op).sort().join();
    if (!tokens.has(key)) tokens.set(key, tokens.size);
    return tokens.get(key);
  });
}

const endOf = (repeat) => repeat.start + repeat.count * repeat.period;
const hiddenBy = (repeat) => (repeat.count - 1) * repeat.period;
const repeatOver = (start, end, period) => ({ start, period, count: Math.floor((end - start) / period) });

function candidatesIn(tokens) {
  const candidates = [];
  for (let period = 1; period <= Math.min(LONGEST_LAYER, tokens.length / 2); period++) {
    for (let start = 0, next = 0; next + period <= tokens.length; next++) {
      if (tokens[next] === tokens[next + period]) continue;
      if (next - start >= Math.max(period, FEWEST_HIDDEN)) candidates.push(repeatOver(start, next + period, period));
      start = next + 1;
    }
  }
  return candidates;
}

// Those that hide most come first, and each of the others gets the longest stretch that is left of it.
function chooseRepeats(tokens) {
  const chosen = [];
  const isTaken = new Uint8Array(tokens.length);
  for (const candidate of candidatesIn(tokens).sort((a, b) => hiddenBy(b) - hiddenBy(a))) {
    let [first, length] = [0, 0];
    for (let start = candidate.start, next = start; next < endOf(candidate); next++) {
      if (isTaken[next]) start = next + 1;
      if (next + 1 - start > length) [first, length] = [start, next + 1 - start];
    }
    const repeat = repeatOver(first, first + length, candidate.period);
    if (hiddenBy(repeat) < FEWEST_HIDDEN) continue;
    isTaken.fill(1, repeat.start, endOf(repeat));
    chosen.push(repeat);
  }
  return chosen.sort((a, b) => a.start - b.start);
}

// The nodes that stand for the layers above the one that is shown, and for those below, in each graph.
function standInsFor(repeat, scope) {
  return [true, false].map((isAbove) => {
    const pair = [BEFORE, AFTER].map((side) => ({ role: "layers", change: "kept", repeat, isAbove, scope, side }));
    for (const node of pair) node.partner = node.counterpart = pair[1 - node.side];
    return pair;
  });
}

// Gives the scope its `places` and `repeats`, and each node in one of those its `repeat` and `layer`.
function findRepeats(scope) {
  scope.places = assignPlaces(scope.graphs);
  scope.repeats = chooseRepeats(tokensOf(scope.places));
  for (const repeat of scope.repeats) {
    Object.assign(repeat, { shown: 0, isFolded: true, standIns: standInsFor(repeat, scope) });
    for (const node of scope.places.slice(repeat.start, endOf(repeat)).flat()) {
      Object.assign(node, { repeat, layer: Math.floor((node.place - repeat.start) / repeat.period) });
    }
  }
}

const countOfLayers = ({ repeat, isAbove }) => (isAbove ? repeat.shown : repeat.count - 1 - repeat.shown);

// The node itself, or what stands for it.
function shownAs(node) {
  const { repeat, layer } = node;
  if (layer === undefined || !repeat.isFolded || layer === repeat.shown) return node;
  return repeat.standIns[layer < repeat.shown ? 0 : 1][node.side];
}

// Makes the layers of `nodes` the ones that are shown, and returns whether that changed anything.
function uncover(nodes) {
  const isHidden = (node) => shownAs(node) !== node;
  const hidden = nodes.filter(isHidden);
  for (const node of hidden) node.repeat.shown = node.layer;
  for (const node of nodes.filter(isHidden)) node.repeat.isFolded = false;
  return hidden.length > 0;
}

// A box for each node that is shown, in running order, with the boxes that feed it and those that it feeds.
function boxesOf(nodes) {
  const boxes = new Map();
  for (const node of [...nodes].sort((a, b) => a.place - b.place)) {
    const shown = shownAs(node);
    if (!boxes.has(shown)) boxes.set(shown, { node: shown, sources: new Set(), readers: new Set() });
    const box = boxes.get(shown);
    for (const source of node.sources.map((other) => boxes.get(shownAs(other)))) {
      if (source === box) continue;
      box.sources.add(source);
      source.readers.add(box);
    }
  }
  return boxes;
}
