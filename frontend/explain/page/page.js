// Builds the page from its data, and ties the controls to it.

const ZOOM_STEP = 1.5;

function listenToControls(scopes, comparison, overview) {
  const actions = {
    "zoom-in": () => comparison.zoomBoth(ZOOM_STEP),
    "zoom-out": () => comparison.zoomBoth(1 / ZOOM_STEP),
    fit: () => (overview.isOpen ? overview.close() : comparison.fit() || overview.open()),
    start: () => comparison.goToStart(),
    fold: () => comparison.setFolds(byId("fold").checked),
    together: () => (comparison.movesTogether = byId("together").checked),
  };
  for (const [id, action] of Object.entries(actions)) byId(id).addEventListener("click", action);

  const keys = {
    "+": actions["zoom-in"],
    "=": actions["zoom-in"],
    "-": actions["zoom-out"],
    f: actions.fit,
    "/": () => byId("search").focus(),
    escape: () => (overview.isOpen ? overview.close() : comparison.select(undefined)),
  };
  addEventListener("keydown", (event) => {
    const action = keys[event.key.toLowerCase()];
    if (!action || event.ctrlKey || event.metaKey || event.altKey || event.target.matches("#search, #scope")) return;
    event.preventDefault();
    action();
  });

  const menu = byId("scope");
  menu.hidden = scopes.length === 1;
  for (const { title } of scopes) append(menu, "option", title);
  menu.addEventListener("change", () => comparison.show(scopes[menu.selectedIndex]));
  comparison.addEventListener("move", () => (menu.selectedIndex = scopes.indexOf(comparison.scope)));
}

function buildPage(data) {
  document.title = `${data.title} - untwist`;
  byId("title").textContent = data.title;
  const inPanes = (tag) => ["before", "after"].map((id) => byId(id).querySelector(tag));
  const scopes = readScopes(data.scopes);
  const comparison = new Comparison(inPanes("svg"));
  showFigures(data);
  new Details(byId("details"), comparison);
  new TransposeLists(data, scopes, comparison);
  listenToSearch(byId("search"), byId("matches"), scopes, comparison);
  listenToControls(scopes, comparison, new Overview(inPanes("nav"), comparison));
  comparison.show(scopes[0]);
}

buildPage(JSON.parse(byId("data").textContent));
