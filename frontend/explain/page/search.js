// Finds nodes by their operators, their names, the values that they write and the constants that they read.

// A node and its counterpart are one match. An operator's whole name finds only that operator, since values are often
// named after the operators near them.
function findMatches(scopes, query) {
  const nodes = scopes.flatMap(({ graphs }) => [...graphs[AFTER], ...graphs[BEFORE]]);
  const hasQuery = (text) => text.toLowerCase().includes(query);
  const namesOf = (node) => [...node.writes, ...node.reads.filter((value) => !value.writer)].map(({ name }) => name);
  const operators = nodes.filter((node) => isOperator(node) && node.op.toLowerCase() === query);
  const mentions = () => nodes.filter((node) => [node.op, node.name, ...namesOf(node)].some(hasQuery));
  const found = new Set(operators.length > 0 ? operators : mentions());
  return [...found].filter((node) => node.side === AFTER || !found.has(node.counterpart));
}

function listenToSearch(input, status, scopes, comparison) {
  let matches = [];
  let current = 0;
  const step = (by) => {
    if (matches.length === 0) return;
    current = (current + by + matches.length) % matches.length;
    status.textContent = `${current + 1} of ${matches.length}${matches.length > 1 ? "; Enter for the next" : ""}`;
    comparison.goTo(matches[current]);
  };
  input.addEventListener("input", () => {
    const query = input.value.trim().toLowerCase();
    [matches, current] = [query ? findMatches(scopes, query) : [], 0];
    status.textContent = query ? "No match" : "";
    comparison.mark("match", matches.flatMap((node) => [node, node.counterpart ?? node]));
    document.body.classList.toggle("searching", matches.length > 0);
    step(0);
  });
  input.addEventListener("keydown", (event) => event.key === "Enter" && step(event.shiftKey ? -1 : 1));
}
