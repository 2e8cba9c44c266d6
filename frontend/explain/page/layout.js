// Lays a graph out in rows, from its inputs down.

const NODE_HEIGHT = 36;
const ROW_HEIGHT = 58;
const GAP = 14;

// An edge that passes more rows than this is drawn as two stubs. A mask that every layer reads would else be a wall.
const LONGEST_EDGE = 70;

// Gives each node a `row`, `x` and `y`, and returns the edges. `nodes` are in running order, and have a `width`,
// `sources` and `readers`.
function layOut(nodes) {
  assignRows(nodes);
  const rows = [];
  const add = (item) => (rows[item.row] ??= []).push(Object.assign(item, { x: 0, above: [], below: [] })) && item;
  const link = (upper, lower) => upper.below.push(lower) && lower.above.push(upper);
  nodes.forEach(add);

  // The edges from one node share a point in each row that they pass.
  const edges = [];
  for (const from of nodes) {
    const lane = [from];
    for (const to of from.readers) {
      const span = to.row - from.row;
      if (span > LONGEST_EDGE) {
        edges.push({ from, to });
        continue;
      }
      while (lane.length < span) link(lane.at(-1), lane[lane.push(add({ row: from.row + lane.length, width: 0 })) - 1]);
      link(lane[span - 1], to);
      edges.push({ from, to, through: lane.slice(1, span) });
    }
  }

  const filled = rows.filter(Boolean);
  for (let sweep = 0; sweep < 3; sweep++) {
    filled.forEach((row) => place(row, "above"));
    [...filled].reverse().forEach((row) => place(row, "below"));
  }
  filled.forEach((row) => place(row, "above"));
  filled.forEach((row, index) => row.forEach((item) => (item.y = index * ROW_HEIGHT)));
  return edges;
}

// As early as possible, and then next to its readers if that shortens edges.
function assignRows(nodes) {
  for (const node of nodes) node.row = node.sources.reduce((row, source) => Math.max(row, source.row + 1), 0);
  for (const node of [...nodes].reverse()) {
    if (node.readers.length === 0 || node.sources.length > 1 || node.kind === "input") continue;
    const feedsOnlyIt = (source) => source.readers.length === 1;
    if (node.sources.every(feedsOnlyIt) || node.isSmall) {
      node.row = node.readers.reduce((row, reader) => Math.min(row, reader.row - 1), Infinity);
    }
  }
}

// Puts the items of a row as near to the mean of their neighbours on one side as they can be without overlapping.
function place(row, side) {
  for (const item of row) {
    const near = item[side];
    item.wish = near.length > 0 ? near.reduce((sum, other) => sum + other.x, 0) / near.length : item.x;
  }
  row.sort((a, b) => a.wish - b.wish);
  const blocks = [];
  let offset = 0;
  row.forEach((item, index) => {
    item.offset = offset + item.width / 2;
    offset += item.width + GAP;
    const weight = item.width > 0 ? 1 : 3; // Long edges keep straight.
    const block = { first: index, weight, sum: weight * (item.wish - item.offset) };
    while (blocks.length > 0 && blocks.at(-1).sum / blocks.at(-1).weight > block.sum / block.weight) {
      const last = blocks.pop();
      Object.assign(block, { first: last.first, weight: block.weight + last.weight, sum: block.sum + last.sum });
    }
    blocks.push(block);
  });
  blocks.forEach((block, index) => {
    for (const item of row.slice(block.first, blocks[index + 1]?.first)) item.x = block.sum / block.weight + item.offset;
  });
}

function pathOf({ from, to, through }) {
  const half = NODE_HEIGHT / 2;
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
