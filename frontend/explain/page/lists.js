// The figures, and the lists of Transposes, whose names lead to their nodes.

function showFigures(data) {
  for (const id of ["totals", "operators"]) {
    for (const cells of data[id]) {
      const row = append(byId(id), "tr");
      for (const cell of cells) append(row, "td", cell);
    }
  }
  for (const id of ["assumptions", "verdict"]) byId(id).textContent = data[id];
  for (const id of ["savings", "advice"]) {
    byId(id).hidden = data[id].length === 0;
    for (const line of data[id]) append(byId(id), "p", line);
  }
}

class TransposeLists {
  constructor(data, scopes, comparison) {
    Object.assign(this, { scopes, comparison, entries: new Map() });
    this.appendGroups(byId("remaining"), data.remaining, AFTER);
    this.appendGroups(byId("removed"), data.removed, BEFORE);
    comparison.addEventListener("select", () => this.highlight(comparison.selection));
  }

  appendGroups(list, groups, side) {
    list.firstChild.append(` (${sumOf(groups, ({ entries }) => entries.length).toLocaleString("en-US")})`);
    for (const { heading, entries } of groups) {
      const group = append(list, "div", "", "group");
      if (heading) append(group, "p", heading);
      this.appendEntry(group, entries[0], side);
      if (entries.length === 1) continue;
      const others = append(group, "details");
      append(others, "summary", `${(entries.length - 1).toLocaleString("en-US")} more like it`);
      for (const entry of entries.slice(1)) this.appendEntry(others, entry, side);
    }
  }

  appendEntry(parent, { subject, details, reasons, scope: place }, side) {
    const scope = this.scopes[place];
    const element = append(parent, "div", "", "entry");
    const holders = [];
    const title = append(element, "p", "", "title");
    const node = this.appendMention(title, subject, scope, side);
    title.append(details);
    for (const sentence of reasons) {
      const line = append(element, "p");
      holders.push(...sentence.map((mention) => this.appendMention(line, mention, scope, side)).filter(Boolean));
    }
    if (!node) return append(element, "p", "It is in a function or body that is not drawn.");
    element.addEventListener("click", () => this.comparison.goTo(node));
    this.entries.set(node, { element, holders });
  }

  // Returns the node that it names, if any.
  appendMention(line, mention, scope, side) {
    const node = nodeOf(mention, scope, side);
    if (node) appendLink(line, mention.text, () => this.comparison.goTo(node));
    else line.append(mention.text);
    return node;
  }

  // An entry stays marked while one of its holders is selected.
  highlight(node) {
    if (this.current?.holders.includes(node) && !this.entries.has(node)) return;
    this.current?.element.classList.remove("selected");
    this.current = this.entries.get(node) ?? this.entries.get(node?.counterpart);
    this.comparison.mark("holder", this.current?.holders ?? []);
    if (!this.current) return;
    const { element } = this.current;
    element.classList.add("selected");
    for (let list = element.closest("details"); list; list = list.parentElement.closest("details")) list.open = true;

    // On a narrow screen that would scroll the graphs away.
    const aside = element.closest("aside");
    if (aside.scrollHeight > aside.clientHeight) element.scrollIntoView({ block: "nearest" });
  }
}
