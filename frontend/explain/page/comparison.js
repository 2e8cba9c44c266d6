// The two panes as one view: which scope they show, where they look, and what is selected.
//
// It sends "select" when the selection changes, and "move" when it is sent somewhere.

const READING_SCALE = 0.85;

// Below this, the text of a node cannot be read.
const LEGIBLE_SCALE = 0.55;

// The most of `pairs` that rise in both numbers.
function longestRise(pairs) {
  const tails = [];
  for (const pair of [...pairs].sort((a, b) => a[0] - b[0] || b[1] - a[1])) {
    let [low, high] = [0, tails.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (tails[middle].pair[1] < pair[1]) low = middle + 1;
      else high = middle;
    }
    tails[low] = { pair, previous: tails[low - 1] };
  }
  const rise = [];
  for (let link = tails.at(-1); link; link = link.previous) rise.push(link.pair);
  return rise.reverse();
}

class Comparison extends EventTarget {
  constructor(svgs) {
    super();
    this.panes = svgs.map((svg) => new Pane(svg));
    Object.assign(this, { marks: new Map(), movesTogether: true, folds: true });
    for (const pane of this.panes) listenToGestures(pane, this);
    addEventListener("resize", () => this.panes.forEach((pane) => pane.look(pane.x, pane.y)));
  }

  show(scope) {
    if (!scope.repeats) findRepeats(scope);
    if (!this.folds) for (const repeat of scope.repeats) repeat.isFolded = false;
    this.scope = scope;
    this.redraw();
    this.select(undefined);
    this.goToStart();
  }

  redraw() {
    this.panes.forEach((pane, side) => pane.show(this.scope.graphs[side]));
    const [before, after] = this.panes;
    const paired = before.list.filter(({ node }) => node.counterpart && after.boxes.has(node.counterpart));
    this.levels = longestRise(paired.map(({ node, y }) => [y, after.boxOf(node.counterpart).y]));
    for (const [className, nodes] of this.marks) this.mark(className, nodes);
  }

  // Gives the class to these nodes alone, or to what stands for them.
  mark(className, nodes) {
    this.marks.set(className, nodes);
    for (const pane of this.panes) {
      for (const element of pane.scene.querySelectorAll(`.${className}`)) element.classList.remove(className);
    }
    for (const node of nodes) this.panes[node.side].boxOf(node)?.element.classList.add(className);
  }

  // All of a small graph, and the top of a large one.
  goToStart() {
    if (!this.fit()) for (const pane of this.panes) pane.look(0, 0, READING_SCALE);
    this.dispatchEvent(new Event("move"));
  }

  // Shows all of both graphs if they can then be read, and returns whether they can.
  fit() {
    const scale = Math.min(1.2, ...this.panes.map((pane) => pane.fittingScale));
    if (scale >= LEGIBLE_SCALE) for (const pane of this.panes) pane.look(0, 0, scale);
    return scale >= LEGIBLE_SCALE;
  }

  pan(pane, dx, dy) {
    const was = pane.x;
    pane.look(pane.x + dx / pane.scale, pane.y + dy / pane.scale);
    if (this.movesTogether) this.follow(pane, pane.x - was);
  }

  // Keeps the point that is (dx, dy) pixels from the middle where it is.
  zoom(pane, factor, dx = 0, dy = 0) {
    const scale = clamp(pane.scale * factor, SMALLEST_SCALE, LARGEST_SCALE);
    const shift = 1 / pane.scale - 1 / scale;
    pane.look(pane.x + dx * shift, pane.y + dy * shift, scale);
    if (this.movesTogether) this.follow(pane, 0);
  }

  // Zooms both panes, and keeps the selection in view if it was.
  zoomBoth(factor) {
    for (const pane of this.panes) {
      const node = this.selectionIn(pane);
      const scale = clamp(pane.scale * factor, SMALLEST_SCALE, LARGEST_SCALE);
      if (node) pane.bring(node, pane.heightOf(node), scale);
      else pane.look(pane.x, pane.y, scale);
    }
  }

  // Moves the other pane so that counterparts are level, and both reach their ends together.
  follow(pane, dx) {
    const side = this.panes.indexOf(pane);
    const other = this.panes[1 - side];
    other.scale = pane.scale;
    const [[top, bottom], [otherTop, otherBottom]] = [pane.range, other.range];
    const isInside = ([y, otherY]) => y > top && y < bottom && otherY > otherTop && otherY < otherBottom;
    const inner = this.levels.map((level) => [level[side], level[1 - side]]).filter(isInside);
    const stops = [[top, otherTop], ...inner, [bottom, otherBottom]];
    const next = Math.max(1, stops.findIndex(([y]) => y >= pane.y));
    const [[y0, otherY0], [y1, otherY1]] = stops.slice(next - 1);
    other.look(other.x + dx, y1 > y0 ? otherY0 + ((otherY1 - otherY0) * (pane.y - y0)) / (y1 - y0) : other.y);
  }

  // Keeps `node` at `height` in its pane, and brings its partner level with it. No node clears the selection.
  select(node, height = node && this.panes[node.side].heightOf(node), scale = node && this.panes[node.side].scale) {
    this.selection = node;
    const nodes = [node, node?.partner].filter(Boolean);
    if (uncover(nodes)) this.redraw();
    this.mark("selected", nodes);
    if (node) {
      const [pane, other] = [this.panes[node.side], this.panes[1 - node.side]];
      pane.bring(node, height, scale);
      if (other.boxes.has(node.partner)) other.bring(node.partner, pane.heightOf(node), scale);
      else this.follow(pane, 0);
      const isItsOwn = ({ from, to }) => from.node === node || to.node === node;
      for (const edge of pane.edges.filter(isItsOwn)) edge.element.classList.add("selected");
    }
    this.dispatchEvent(new Event("select"));
  }

  // Selects a node that may be anywhere.
  goTo(node) {
    if (node.scope !== this.scope) this.show(node.scope);
    const { scale } = this.panes[node.side];
    this.select(node, 0, scale < LEGIBLE_SCALE ? READING_SCALE : scale);
    this.dispatchEvent(new Event("move"));
  }

  // The selected node or its partner, whichever is in `pane`, unless that is out of view.
  selectionIn(pane) {
    const node = [this.selection, this.selection?.partner].find((either) => pane.boxes.has(either));
    return node && Math.abs(pane.heightOf(node)) <= pane.sight.y * pane.scale ? node : undefined;
  }

  step(pane, dx, dy) {
    const from = this.selectionIn(pane);
    const node = from ? pane.neighbourOf(from, dx, dy) : pane.middleNode();
    if (node) this.select(node);
  }

  enter(pane) {
    const node = this.selectionIn(pane);
    if (node?.role === "layers") return this.unfold(node);
    if (!node?.partner) return;
    this.select(node.partner);
    this.panes[1 - node.side].svg.focus();
  }

  unfold({ repeat, side }) {
    this.refold(this.panes[side], () => (repeat.isFolded = false));
  }

  setFolds(folds) {
    this.folds = folds;
    this.refold(this.panes[BEFORE], () => this.scope.repeats.forEach((repeat) => (repeat.isFolded = folds)));
  }

  // Keeps what is in the middle of `pane` there, while `change` folds or unfolds layers.
  refold(pane, change) {
    const node = pane.middleNode(({ role }) => role !== "layers");
    const height = node && pane.heightOf(node);
    change();
    uncover(node ? [node] : []);
    this.redraw();
    this.select(undefined);
    if (node) pane.bring(node, height);
    this.follow(pane, 0);
  }
}
