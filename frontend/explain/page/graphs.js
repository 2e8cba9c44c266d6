// Turns the page's data into nodes that refer to each other.
//
// A *scope* is the main graph or a body, and has two `graphs`: the nodes before, and those after. A node's `partner` is
// the node of the other graph that its fate speaks of. That is its `counterpart` if the two are one node.

const BEFORE = 0;
const AFTER = 1;

const isOperator = (node) => node.id !== undefined;
const isWork = (node) => node.role === "computing" || node.role === "view";
const titleOf = (node) => `${node.op} ${node.label}`;

function connect({ nodes, values }, scope, side) {
  for (const node of nodes) {
    Object.assign(node, { scope, side, readers: [], takenIn: [], bodies: [] });
    node.reads = node.reads.map((place) => values[place]);
    node.writes = node.writes.map((place) => values[place]);
    node.sources = [...new Set(node.reads.map((value) => value.writer).filter(Boolean))];
    node.label = node.name || (node.writes[0]?.name ?? "");
    for (const source of node.sources) source.readers.push(node);
    for (const value of node.writes) value.writer = node;
  }
  return nodes;
}

function linkPartners(graphs) {
  const keyOf = (node) => node.id ?? `${node.role} ${node.name}`;
  for (const side of [BEFORE, AFTER]) {
    const others = new Map(graphs[1 - side].map((node) => [keyOf(node), node]));
    for (const node of graphs[side]) {
      node.partner = others.get(node.other ?? keyOf(node));
      if (!isOperator(node)) node.fate = node.partner ? "paired" : ["unused", "added"][side];
      if (node.fate === "paired") node.counterpart = node.partner;
      if (node.fate === "folded") node.partner?.takenIn.push(node);
    }
  }
}

function changeOf(node) {
  if (!node.counterpart) return ["removed", "added"][node.side];
  const tookIn = node.takenIn.length + node.counterpart.takenIn.length > 0;
  return node.differences || tookIn ? "changed" : "kept";
}

function readScopes(data) {
  const scopes = [];
  for (const { before, after, parent, owner, attribute } of data) {
    const scope = { title: "Main graph", attribute };
    scope.graphs = [connect(before, scope, BEFORE), connect(after, scope, AFTER)];
    linkPartners(scope.graphs);
    for (const node of scope.graphs.flat()) node.change = changeOf(node);
    scope.owner = scopes[parent]?.graphs[AFTER].find((node) => node.id === owner);
    if (scope.owner) {
      scope.title = `${attribute} of ${titleOf(scope.owner)}`;
      for (const node of [scope.owner, scope.owner.counterpart]) node.bodies.push(scope);
    }
    scopes.push(scope);
  }
  return scopes;
}

// The node that a mention in an explanation names, if it is drawn.
function nodeOf({ value, isOutput }, scope, side) {
  if (!scope || value === undefined) return undefined;
  scope.ends ??= scope.graphs.map((nodes) => ({
    outputs: new Map(nodes.filter((node) => node.role === "output").map((node) => [node.name, node])),
    writers: new Map(nodes.flatMap((node) => node.writes.map(({ name }) => [name, node]))),
  }));
  return scope.ends[side][isOutput ? "outputs" : "writers"].get(value);
}
