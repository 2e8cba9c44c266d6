// One graph, drawn, with pan and zoom. Names only ever become text nodes.

const LARGEST_SCALE = 2.5;
const MARKS = { removed: "\u2212 ", added: "+ ", changed: "~ " };

const grouped = (number) => Math.round(number).toLocaleString("en-US");
const shortened = (text) => (text.length > 34 ? `${text.slice(0, 16)}\u2026${text.slice(-17)}` : text);

function draw(parent, tag, attributes, text) {
  const element = parent.appendChild(document.createElementNS("http://www.w3.org/2000/svg", tag));
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  if (text !== undefined) element.textContent = text;
  return element;
}

class Pane {
  // `onMove` hears of each pan or zoom by the user, and `onSelect` of each click on a node.
  constructor(svg, nodes, onMove, onSelect) {
    Object.assign(this, { svg, nodes, onMove, x: 0, y: 0, scale: 1 });
    for (const node of nodes) {
      const tensor = node.writes[0] ?? node.reads[0];
      const title = node.kind === "operator" ? node.op : `${node.op} ${node.name}`;
      const price = node.op === "Transpose" ? `, cost ${grouped(node.cost)}` : "";
      node.lines = [(MARKS[node.change] ?? "") + shortened(title), shortened(tensor?.shape ?? "") + price];
      node.width = 18 + Math.max(7.6 * node.lines[0].length, 6 * node.lines[1].length);
      node.pane = this;
    }
    this.edges = layOut(nodes);
    const extreme = (choose, of) => nodes.reduce((best, node) => choose(best, of(node)), nodes[0] ? of(nodes[0]) : 0);
    this.left = extreme(Math.min, (node) => node.x - node.width / 2);
    this.right = extreme(Math.max, (node) => node.x + node.width / 2);
    this.bottom = extreme(Math.max, (node) => node.y);

    this.scene = draw(svg, "g", {});
    for (const edge of this.edges) {
      edge.element = draw(this.scene, "path", { class: edge.through ? "edge" : "edge stub", d: pathOf(edge) });
    }
    for (const node of nodes) this.drawNode(node, onSelect);
    this.listen();
  }

  drawNode(node, onSelect) {
    const classes = ["node", node.kind, node.change ?? "", node.op === "Transpose" ? "transpose" : ""];
    const { x, y, width } = node;
    node.element = draw(this.scene, "g", { class: classes.join(" ") });
    const rx = node.kind === "operator" ? 5 : NODE_HEIGHT / 2;
    draw(node.element, "rect", { x: x - width / 2, y: y - NODE_HEIGHT / 2, width, height: NODE_HEIGHT, rx });
    draw(node.element, "text", { x, y: y - 2 }, node.lines[0]);
    draw(node.element, "text", { x, y: y + 12 }, node.lines[1]);
    draw(node.element, "title", {}, node.label);
    node.element.addEventListener("click", () => this.dragged < 5 && onSelect(node));
  }

  // Puts the point (x, y) of the graph in the middle.
  look(x, y, scale) {
    Object.assign(this, { x, y, scale });
    const [left, top] = [this.svg.clientWidth / 2 - x * scale, this.svg.clientHeight / 2 - y * scale];
    this.scene.setAttribute("transform", `translate(${left},${top}) scale(${scale})`);
    this.scene.classList.toggle("far", scale < 0.3);
  }

  // The scale at which all of it shows.
  get fittingScale() {
    const { clientWidth, clientHeight } = this.svg;
    return Math.min(1.2, clientWidth / (this.right - this.left + 40), clientHeight / (this.bottom + 130));
  }

  fit(scale) {
    this.look((this.left + this.right) / 2, this.bottom / 2, scale);
  }

  // Keeps the point that is (dx, dy) pixels from the middle where it is.
  zoom(factor, dx = 0, dy = 0) {
    const scale = Math.min(LARGEST_SCALE, Math.max(Math.min(this.scale, this.fittingScale / 2), this.scale * factor));
    const shift = 1 / this.scale - 1 / scale;
    this.look(this.x + dx * shift, this.y + dy * shift, scale);
    this.onMove(this, 0);
  }

  pan(dx, dy) {
    this.look(this.x + dx / this.scale, this.y + dy / this.scale, this.scale);
    this.onMove(this, dx / this.scale);
  }

  listen() {
    let last = null;
    this.dragged = 0;
    this.svg.addEventListener("pointerdown", (event) => ([last, this.dragged] = [event, 0]));
    for (const end of ["pointerup", "pointercancel"]) addEventListener(end, () => (last = null));
    addEventListener("pointermove", (event) => {
      if (event.pointerId !== last?.pointerId) return;
      const [dx, dy] = [last.clientX - event.clientX, last.clientY - event.clientY];
      this.dragged += Math.hypot(dx, dy);
      last = event;
      this.pan(dx, dy);
    });
    const onWheel = (event) => {
      event.preventDefault();
      const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 20;
      if (!event.ctrlKey && !event.metaKey) return this.pan(event.deltaX * pixels, event.deltaY * pixels);
      const box = this.svg.getBoundingClientRect();
      const steps = Math.max(-30, Math.min(30, event.deltaY * pixels));
      this.zoom(Math.exp(-steps / 100), event.clientX - box.x - box.width / 2, event.clientY - box.y - box.height / 2);
    };
    this.svg.addEventListener("wheel", onWheel, { passive: false });
    addEventListener("resize", () => this.look(this.x, this.y, this.scale));
  }
}
