// A window on one graph. It looks at the point (x, y), and cannot be moved off the graph.

const SMALLEST_SCALE = 0.15;
const LARGEST_SCALE = 2.5;
const MARGIN = 40;

class Pane {
  constructor(svg) {
    Object.assign(this, { svg, scene: draw(svg, "g", {}), x: 0, y: 0, scale: 1 });
  }

  show(nodes) {
    this.boxes = boxesOf(nodes);
    this.list = [...this.boxes.values()];
    this.edges = drawGraph(this.scene, this.list);
    this.bottom = leastOf(this.list, (box) => -box.y)?.y ?? 0;
    this.reach = this.list.reduce((most, box) => Math.max(most, Math.abs(box.x) + box.width / 2), 0);
  }

  boxOf(node) {
    return this.boxes.get(shownAs(node));
  }

  // How far it sees to each side, and up and down.
  get sight() {
    const { width, height } = this.svg.getBoundingClientRect();
    return { x: width / 2 / this.scale, y: height / 2 / this.scale };
  }

  // The least and the most that `y` can be.
  get range() {
    const top = Math.min(this.sight.y - MARGIN, this.bottom / 2);
    return [top, this.bottom - top];
  }

  // The scale at which all of the graph shows.
  get fittingScale() {
    const { x, y } = this.sight;
    return this.scale * Math.min(x / (this.reach + GAP), y / (this.bottom / 2 + MARGIN));
  }

  look(x, y, scale = this.scale) {
    this.scale = clamp(scale, SMALLEST_SCALE, LARGEST_SCALE);
    this.y = clamp(y, ...this.range);
    const sight = this.sight;
    const xs = this.list.filter((box) => Math.abs(box.y - this.y) <= sight.y).map((box) => box.x);
    this.x = clamp(x, leastOf([0, ...xs], (other) => other), leastOf([0, ...xs], (other) => -other));
    this.scene.setAttribute("transform", `scale(${this.scale}) translate(${sight.x - this.x},${sight.y - this.y})`);
    this.scene.classList.toggle("far", this.scale < 0.3);
  }

  // How many pixels below the middle the node is.
  heightOf(node) {
    return (this.boxOf(node).y - this.y) * this.scale;
  }

  // Puts the node wholly in view, as near to that height as can be, and moves sideways no further than that takes.
  bring(node, height, scale = this.scale) {
    this.scale = scale;
    const box = this.boxOf(node);
    const roomX = Math.max(0, this.sight.x - box.width / 2 - GAP);
    const roomY = Math.max(0, this.sight.y - MARGIN);
    const x = Math.abs(box.x - this.x) <= roomX ? this.x : clamp(0, box.x - roomX, box.x + roomX);
    this.look(x, box.y - clamp(height / scale, -roomY, roomY));
  }

  // The node nearest to the middle, of those that `accepts`.
  middleNode(accepts = () => true) {
    const boxes = this.list.filter((box) => accepts(box.node));
    return leastOf(boxes, (box) => Math.hypot(box.x - this.x, box.y - this.y))?.node;
  }

  // The next node in its row, or the nearest in the next row.
  neighbourOf(node, dx, dy) {
    const from = this.boxOf(node);
    const isAhead = (box) => (dy === 0 ? box.y === from.y && dx * (box.x - from.x) > 0 : dy * (box.y - from.y) > 0);
    return leastOf(this.list.filter(isAhead), (box) => 1e6 * Math.abs(box.y - from.y) + Math.abs(box.x - from.x))?.node;
  }
}
