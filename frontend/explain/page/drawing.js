// Draws the boxes and edges of one graph.

const SIGNS = { removed: "\u2212 ", added: "+ ", changed: "~ ", kept: "" };

const shortened = (text) => (text.length > 30 ? `${text.slice(0, 14)}\u2026${text.slice(-15)}` : text);

function linesOf(node) {
  if (node.role === "layers") {
    const shown = `layer ${node.repeat.shown + 1} of ${node.repeat.count} is shown`;
    return [`${counted(countOfLayers(node), "more layer")} like the one ${node.isAbove ? "below" : "above"}`, shown];
  }
  const shape = shortened((node.writes[0] ?? node.reads[0])?.shape ?? "");
  const time = node.op === "Transpose" && node.nanoseconds > 0 ? `, ${inTime(node.nanoseconds)}` : "";
  return [SIGNS[node.change] + shortened(isOperator(node) ? node.op : titleOf(node)), shape + time];
}

function pathOf({ from, to, through }) {
  const half = BOX_HEIGHT / 2;
  if (!through) return `M${from.x},${from.y + half}l22,16M${to.x},${to.y - half}l22,-16`;
  let [x, y] = [from.x, from.y + half];
  let path = `M${x.toFixed()},${y}`;
  for (const next of [...through, to]) {
    const middle = (y + next.y - half) / 2;
    path += `C${x.toFixed()},${middle} ${next.x.toFixed()},${middle} ${next.x.toFixed()},${next.y - half}`;
    [x, y] = [next.x, next.y + half];
    if (next !== to) path += `V${y}`;
  }
  return path;
}

function drawBox(scene, box) {
  const { node, x, y, width, lines } = box;
  const classes = `node ${node.role} ${node.change}${node.op === "Transpose" ? " transpose" : ""}`;
  box.element = Object.assign(draw(scene, "g", { class: classes }), { node });
  const rx = node.role === "input" || node.role === "output" ? BOX_HEIGHT / 2 : 5;
  draw(box.element, "rect", { x: x - width / 2, y: y - BOX_HEIGHT / 2, width, height: BOX_HEIGHT, rx });
  draw(box.element, "text", { x, y: y - 2 }, lines[0]);
  draw(box.element, "text", { x, y: y + 12 }, lines[1]);
  draw(box.element, "title", {}, node.role === "layers" ? "Unfold" : node.label);
}

// Shades the layer that stands for the others of each folded repeat.
function drawBands(scene, boxes) {
  const WIDTH = 1e5;
  const bands = new Map();
  for (const { node, y } of boxes) {
    if (!node.repeat?.isFolded || !isWork(node)) continue;
    const [top, bottom] = bands.get(node.repeat) ?? [y, y];
    bands.set(node.repeat, [Math.min(top, y), Math.max(bottom, y)]);
  }
  for (const [top, bottom] of bands.values()) {
    const height = bottom - top + ROW_HEIGHT - 8;
    draw(scene, "rect", { class: "band", x: -WIDTH / 2, y: (top + bottom - height) / 2, width: WIDTH, height });
  }
}

// Lays `boxes` out and puts them in `scene`, in place of what it had. Each box and edge gets its `element`.
function drawGraph(scene, boxes) {
  for (const box of boxes) {
    box.lines = linesOf(box.node);
    box.width = 18 + Math.max(7.6 * box.lines[0].length, 6 * box.lines[1].length);
  }
  const edges = layOut(boxes);
  scene.replaceChildren();
  drawBands(scene, boxes);
  for (const edge of edges) {
    edge.element = draw(scene, "path", { class: edge.through ? "edge" : "edge stub", d: pathOf(edge) });
  }
  for (const box of boxes) drawBox(scene, box);
  return edges;
}
