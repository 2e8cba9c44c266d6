// Lays a graph out in rows, from its inputs down. Every row has a box near x = 0, so scrolling down loses none.

const BOX_HEIGHT = 36;
const ROW_HEIGHT = 58;
const GAP = 12;

// How far from x = 0 the nearest box of a row may be, and how much of its neighbours' distance from there a box keeps.
const LEEWAY = 90;
const PULL = 0.8;

// An edge that passes more rows than this is drawn as two stubs. A mask that every layer reads would else be a wall.
const LONGEST_EDGE = 70;

// Gives each box an `x` and `y`, and returns the edges. `boxes` are in running order, and have a `width`, `sources` and
// `readers`.
function layOut(boxes) {
  assignRows(boxes);
  const rows = [];
  const add = (item) => {
    (rows[item.row] ??= []).push(Object.assign(item, { x: 0, above: [], below: [] }));
    return item;
  };
  boxes.forEach(add);
  const edges = boxes.flatMap((box) => routeEdges(box, add));
  const filled = rows.filter(Boolean);
  for (let sweep = 0; sweep < 3; sweep++) {
    filled.forEach((row) => place(row, "above"));
    [...filled].reverse().forEach((row) => place(row, "below"));
  }
  filled.forEach((row) => place(row, "above"));
  filled.forEach((row, index) => row.forEach((item) => (item.y = index * ROW_HEIGHT)));
  return edges;
}

// A box that nothing reads comes as early as it can, and any other just above its first reader.
function assignRows(boxes) {
  for (const box of boxes) box.row = [...box.sources].reduce((row, source) => Math.max(row, source.row + 1), 0);
  for (const box of [...boxes].reverse()) {
    if (box.readers.size > 0) box.row = leastOf([...box.readers], (reader) => reader.row).row - 1;
  }
}

// The edges from one box share a point in each row that they pass. `add` puts such a point in its row.
function routeEdges(from, add) {
  const link = (upper, lower) => {
    upper.below.push(lower);
    lower.above.push(upper);
    return lower;
  };
  const lane = [from];
  return [...from.readers].map((to) => {
    const span = to.row - from.row;
    if (span > LONGEST_EDGE) return { from, to };
    while (lane.length < span) lane.push(link(lane.at(-1), add({ row: from.row + lane.length, width: 0 })));
    link(lane[span - 1], to);
    return { from, to, through: lane.slice(1, span) };
  });
}

// Puts the items of a row as near to the mean of their neighbours on one side as they can be without overlapping.
function place(row, side) {
  for (const item of row) {
    const mean = item[side].length > 0 ? sumOf(item[side], (other) => other.x) / item[side].length : item.x;
    item.wish = item.width > 0 ? PULL * mean : mean;
  }
  row.sort((a, b) => a.wish - b.wish);
  const blocks = [];
  let offset = 0;
  row.forEach((item, index) => {
    item.offset = offset + item.width / 2;
    offset += item.width + GAP;
    const block = { first: index, count: 1, sum: item.wish - item.offset };
    while (blocks.length > 0 && blocks.at(-1).sum / blocks.at(-1).count > block.sum / block.count) {
      const last = blocks.pop();
      Object.assign(block, { first: last.first, count: block.count + last.count, sum: block.sum + last.sum });
    }
    blocks.push(block);
  });
  blocks.forEach((block, index) => {
    for (const item of row.slice(block.first, blocks[index + 1]?.first)) item.x = block.sum / block.count + item.offset;
  });

  const nearest = leastOf(row.filter((item) => item.width > 0), (box) => Math.abs(box.x))?.x ?? 0;
  for (const item of row) item.x += clamp(nearest, -LEEWAY, LEEWAY) - nearest;
}
