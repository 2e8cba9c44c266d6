// Says what became of the selected node, and what it reads and writes.

const MOST_TAKEN_IN = 6;

// The words before the partner's name, and those for a node that has none.
function wordsFor(node) {
  const { partner } = node;
  const its = `this ${partner?.op}`;
  switch (node.fate) {
    case "paired":
      if (node.change === "kept") return [`The same as ${its}`];
      return [`${node.side === BEFORE ? "Changed into" : "Changed from"} ${its}`];
    case "folded":
      return [`${partner?.counterpart ? "Folded into" : "Replaced by"} ${its}`, "Folded into the nodes around it"];
    case "precomputed":
      return [`Its result is constant, and was computed ahead of time for ${its}`, "Computed ahead of time"];
    case "sizes":
      return [`Arithmetic on sizes, which was worked out for ${its}`, "Arithmetic on sizes, which was worked out"];
    case "needless":
      return [`No longer needed beside ${its}`, "No longer needed"];
    case "repeated":
      return [`The graph has its result without it. See ${its}`, "The graph has its result without it"];
    case "added":
      return [`New, ${node.role === "computing" ? "in place of" : "beside"} ${its}`, "New"];
    default:
      return [undefined, "No output needs it"];
  }
}

class Details {
  constructor(element, comparison) {
    Object.assign(this, { element, comparison });
    comparison.addEventListener("select", () => this.show(comparison.selection));
  }

  // A link that is followed by keyboard is gone then, so the focus moves to the node's pane.
  link(parent, text, node) {
    appendLink(parent, text, () => {
      this.comparison.goTo(node);
      this.comparison.panes[node.side].svg.focus();
    });
  }

  show(node) {
    this.element.replaceChildren();
    this.element.scrollTop = 0;
    if (!node) return this.element.append(byId("help").content.cloneNode(true));
    if (node.role === "layers") {
      append(this.element, "h3", linesOf(node)[0]);
      return append(this.element, "p", "They have the same operators in the input. Enter unfolds them.");
    }
    append(this.element, "h3", titleOf(node));
    const columns = append(this.element, "div", "", "columns");
    this.appendFate(append(columns, "div"), node);
    this.appendTensors(append(columns, "div"), node);
  }

  appendFate(column, node) {
    const [withPartner, alone] = wordsFor(node);
    const fate = append(column, "p", node.partner ? `${withPartner}: ` : `${alone}.`, "fate");
    if (node.partner) this.link(fate, node.partner.label, node.partner);

    const { takenIn } = node.side === AFTER ? node : (node.counterpart ?? node);
    if (takenIn.length > 0) {
      const line = append(column, "p", "It took in ");
      takenIn.slice(0, MOST_TAKEN_IN).forEach((other, index) => {
        if (index > 0) line.append(", ");
        this.link(line, other.op, other);
      });
      line.append(takenIn.length > MOST_TAKEN_IN ? ` and ${counted(takenIn.length - MOST_TAKEN_IN, "other")}.` : ".");
    }
    if (node.cause && node.change !== "kept") append(column, "p", node.cause);
    for (const body of node.bodies) {
      appendLink(append(column, "p"), `Open ${body.attribute}`, () => {
        this.comparison.show(body);
        this.comparison.panes[node.side].svg.focus();
      });
    }
    if (node.nanoseconds > 0) {
      const pair = node.side === BEFORE ? [node, node.counterpart] : [node.counterpart, node];
      const times = new Set(pair.filter(Boolean).map((either) => inTime(either.nanoseconds)));
      append(column, "p", `Estimated time: ${[...times].join(" -> ")}`);
    }
    if (node.repeat) append(column, "p", `In layer ${node.layer + 1} of ${node.repeat.count} that are alike.`);
  }

  appendTensors(column, node) {
    for (const difference of node.differences ?? []) append(column, "p", difference, "changed");
    for (const { name, type, shape, writer } of node.reads) {
      const line = append(column, "p", writer ? "Reads " : `Reads constant ${name}`);
      if (writer) this.link(line, name, writer);
      line.append(`: ${type}${shape}`);
    }
    for (const { name, type, shape } of node.writes) append(column, "p", `Writes ${name}: ${type}${shape}`);
    for (const attribute of node.attributes ?? []) append(column, "p", attribute);
  }
}
